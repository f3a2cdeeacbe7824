# The spec sets $points, as JSON, and $dir, the folder in which the proxy looks for them.
inject() {
	mkdir "$dir.new"
	printf %s "$points" >"$dir.new/points"
	touch "$dir.new/reached"
	mv -T "$dir.new" "$dir"
}
undo() {
	[ -e "$dir" ] || return 0
	mv -T "$dir" "$dir.old" # A call that comes now finds no point.
	prove callsHeld "$(wc -l <"$dir.old/reached")"
	rm -rf "$dir.old"
}
