# The spec sets $mebibytes.
inject() {
	mkdir ballast
	mount -t tmpfs -o "size=${mebibytes}m" ballast ballast
	fallocate -l "${mebibytes}MiB" ballast/file
	prove bytesTaken "$(stat -c %s ballast/file)"
}
undo() { umount ballast; }
