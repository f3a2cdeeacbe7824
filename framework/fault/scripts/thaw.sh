# On cgroup v1 a frozen process does not die, and runc may be killed before it has thawed one.
thaw_pods() {
	for state in $(find /sys/fs/cgroup/freezer/ -path '*kubepods*' -name freezer.state -exec grep -lsx 'FROZEN\|FREEZING' {} + 2>/dev/null); do echo THAWED >"$state" || true; done
}
