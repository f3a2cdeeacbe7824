# The spec sets $dir, as for the crash points that must be in force.
none_held() { ! ls "$dir"/held-* >/dev/null 2>&1; }
inject() {
	touch "$dir/fail"
	await "the calls have failed" none_held
	prove callsFailed "$(wc -l <"$dir/reached")"
}
undo() { rm -f "$dir/fail"; }
