# The spec sets these, and leaves empty what is to stay as it is: $program, another kubelet; $config, the
# content of its --config; $dropin, that of one more file in the folder $dropins; and $start, its command.
# more_dropins is a function that writes any further files to the folder dropins.
# $inhibit is 0, or the seconds that logind is to wait for a shutdown. A kubelet that finds fewer writes the file $raised.
# $policy is set if the managers of CPUs and memory may get others, which they cannot start with beside their checkpoints.
last="~podproof-$(date +%s%N).conf"
this_boot() { cat /proc/sys/kernel/random/boot_id; cut -d " " -f 22 /proc/1/stat; }
# Each step leaves a note, so that only what was done is undone.
cover() {
	mount --bind "$1" "$2"
	echo "$2" >>covered
}
logind=/run/systemd/logind.conf.d/~${PWD##*/}.conf
raised=/etc/systemd/logind.conf.d/99-kubelet.conf
inhibit_delay() { busctl get-property org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager InhibitDelayMaxUSec | cut -d " " -f 2; }
waits_enough() { [ "$(inhibit_delay)" -ge "${inhibit}000000" ]; }
forget_policies() { rm -f "$KUBELET_ROOT/cpu_manager_state" "$KUBELET_ROOT/memory_manager_state"; }
inject() {
	this_boot >boot
	touch covered made
	[ -e "$raised" ] || touch unraised
	[ -z "$program" ] || cover "$program" "$KUBELET_PROGRAM"
	if [ -n "$config" ]; then
		printf %s "$config" >config
		cover config "$KUBELET_CONFIG"
	fi
	if [ -n "$dropin" ]; then
		mkdir -p "$dropins"
		cp -RL "$dropins" dropins
		printf %s "$dropin" >"dropins/$last"
		more_dropins
		cover dropins "$dropins"
	fi
	if [ -n "$start" ]; then
		override=/run/systemd/system/$KUBELET_UNIT.service.d/$last
		mkdir -p "${override%/*}"
		echo "$override" >>made
		printf '%s\n' '[Service]' Environment=KUBELET_CONFIG_DROPIN_DIR_ALPHA=1 ExecStart= "ExecStart=$start" >"$override"
		systemctl daemon-reload
	fi
	if [ "$inhibit" -gt 0 ] && ! waits_enough; then
		mkdir -p "${logind%/*}"
		printf '%s\n' '[Login]' "InhibitDelayMaxSec=$inhibit" >"$logind"
		systemctl kill --kill-who=main --signal=HUP systemd-logind
		await "logind waits for $inhibit s" waits_enough
	fi
	stop_unit "$KUBELET_UNIT" TERM
	[ -z "$policy" ] || forget_policies
	start_unit "$KUBELET_UNIT"
}
undo() {
	# A real boot has undone it all.
	[ "$(cat boot)" = "$(this_boot)" ] || return 0
	trap 'systemctl restart "$KUBELET_UNIT"' EXIT
	if [ -n "$policy" ]; then
		systemctl stop "$KUBELET_UNIT"
		forget_policies
	fi
	if [ -s made ]; then
		rm -f "$(cat made)"
		systemctl daemon-reload
	fi
	if [ -e "$logind" ] || { [ -e unraised ] && [ -e "$raised" ]; }; then
		rm -f "$logind"
		[ ! -e unraised ] || rm -f "$raised"
		systemctl kill --kill-who=main --signal=HUP systemd-logind
	fi
	# A scratch disk that has gone has taken its own with it.
	while read -r path; do ! mountpoint -q "$path" || umount --lazy "$path"; done <covered
}
