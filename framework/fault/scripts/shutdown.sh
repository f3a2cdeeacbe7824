announce() { busctl emit /org/freedesktop/login1 org.freedesktop.login1.Manager PrepareForShutdown b "$1"; }
inhibits() { systemd-inhibit --list --no-legend | grep -q '^kubelet '; }
released() { ! inhibits; }

inject() {
	await "the kubelet holds a shutdown inhibitor" inhibits
	announce true
	await "the kubelet has finished shutting its pods down" released
	prove inhibitor released
}
undo() { announce false; }
