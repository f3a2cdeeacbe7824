announce() { busctl emit /org/freedesktop/login1 org.freedesktop.login1.Manager PrepareForShutdown b "$1"; }
released() { ! systemd-inhibit --list --no-legend | grep -q '^kubelet '; }

inject() {
	announce true
	if (await "the kubelet has finished shutting its pods down" released); then prove inhibitor released; else prove inhibitor held; fi
}
undo() { announce false; }
