# Undoes every change that the run still holds on this node, and removes its files.
. ./settings
status=0
systemctl stop "${prefix}hold-*" || status=1
for hold in "/var/lib/podproof/${prefix}hold-"*; do
	# A reboot takes the unit away, and leaves its undo.
	if [ -e "$hold/undo" ] && [ ! -e "$hold/undoing" ]; then (cd "$hold" && sh undo) || status=1; fi
done
rm -rf "/var/lib/podproof/$prefix"* || status=1
rmdir /var/lib/podproof 2>/dev/null || true
exit "$status"
