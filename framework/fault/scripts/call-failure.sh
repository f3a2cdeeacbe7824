# The spec sets $dir, as for the crash points that must be in force.
none_held() { ! ls "$dir" | grep -q ^held-; }
inject() {
	prove callsFailed "$(ls "$dir" | grep -c ^held- || true)"
	touch "$dir/fail"
	await "the calls have failed" none_held
}
undo() { rm -f "$dir/fail"; }
