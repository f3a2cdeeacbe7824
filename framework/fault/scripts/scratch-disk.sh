# It follows power-cut.sh and scratch.sh.
inject() {
	cut_power
	if findmnt -rn -o TARGET | grep "^$KUBELET_ROOT/"; then fail "those are still mounted"; fi
	mkdir "$disks"
	for disk in kubelet runtime; do
		mkdir "$disks/$disk"
		truncate --size 4G "$disks/$disk.img"
		mkfs.ext4 -q -m 0 -E nodiscard,lazy_itable_init=1,lazy_journal_init=1 "$disks/$disk.img"
		mount_disk "$disk"
		for folder in $(folders_of "$disk"); do
			mkdir -p "$folder" "$disks/$disk$folder"
			cp -a "$folder/." "$disks/$disk$folder"
		done
		sync -f "$disks/$disk"
		cover_folders "$disk"
		prove "$disk.device" "$(findmnt -n -o SOURCE "$disks/$disk")"
	done
	restore_power
}
undo() {
	trap 'systemctl start "$RUNTIME_UNIT" "$KUBELET_UNIT"' EXIT
	[ -e "$disks" ] || return 0
	systemctl stop "$KUBELET_UNIT" "$RUNTIME_UNIT"
	end_pods
	for disk in kubelet runtime; do unmount_disk "$disk"; done
	rm -rf "$disks"
}
