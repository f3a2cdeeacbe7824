announce() { busctl emit /org/freedesktop/login1 org.freedesktop.login1.Manager PrepareForShutdown b "$1"; }
released() { ! systemd-inhibit --list --no-legend | grep -q '^kubelet '; }

inject() {
	announce true
	await "the kubelet has finished shutting its pods down" released
	prove inhibitor released
}
undo() { announce false; }
