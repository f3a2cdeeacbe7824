# What scratch-disk.sh and unsynced-power-cut.sh share. The spec sets $disks, a folder for the images, and $witness.
# The runtime has a disk of its own, since it syncs that each time that it unmounts an overlay.
folders_of() {
	case $1 in
	kubelet) echo "$KUBELET_ROOT" /var/lib/cni /var/log/pods $(ls -d /var/lib/podproof-volumes 2>/dev/null) ;;
	runtime) echo /var/lib/containerd ;;
	esac
}
# With these options ext4 keeps no more than POSIX promises, as XFS does. The loop device goes with the last mount.
mount_disk() { mount -o loop,noauto_da_alloc,noinit_itable "$disks/$1.img" "$disks/$1"; }
cover_folders() { for folder in $(folders_of "$1"); do mount --bind --make-private "$disks/$1$folder" "$folder" && mount --make-shared "$folder"; done; }
detached() { [ -z "$(losetup --associated "$disks/$1.img")" ]; }
unmount_disk() {
	device=$(findmnt -n -o SOURCE "$disks/$1") || return 0
	findmnt -rn -o TARGET --source "$device" | sort -r | xargs -r umount --lazy
	await "nothing holds the disk of the $1" detached "$1"
}
