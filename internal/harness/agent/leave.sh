# Undoes every change that the run still holds on this node, and removes its files.
# The launch sets prefix.
status=0
systemctl stop "${prefix}hold-*"
for undo in $(ls -t "/var/lib/podproof/${prefix}hold-"*/undo 2>/dev/null); do
	hold=${undo%/undo}
	# A reboot takes the unit away, and leaves its undo.
	[ -e "$hold/undoing" ] || (cd "$hold" && sh undo)
	[ -e "$hold/undone" ] || { echo "${hold##*/} could not be undone:" && cat "$hold/log" && status=1; }
done
# What could not be undone may still have the node's own folders mounted among these.
[ "$status" != 0 ] || rm -rf "/var/lib/podproof/$prefix"* || status=1
rmdir /var/lib/podproof 2>/dev/null
exit "$status"
