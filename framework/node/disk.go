package node

import (
	"context"
	"fmt"
	"path"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/internal/base/command"
)

// ScratchDisks moves the folders of the kubelet and the runtime to loop devices, for as long as it is held.
func (w Workloads) ScratchDisks() Fault {
	f := faultWith(fault.ScratchDisks, "may_be_idle=yes "+w.disks())
	f.Limit = changeLimit
	return f
}

// UnsyncedPowerCut is a power cut that loses what has not been synced to the ScratchDisks. It needs Prepare.
func (w Workloads) UnsyncedPowerCut() Fault {
	return faultWith(fault.UnsyncedPowerCut, w.disks()+" "+w.witness())
}

// DiskPressure takes room on the kubelet's scratch disk.
func (w Workloads) DiskPressure(mebibytes int) Fault {
	return faultWith(fault.DiskPressure, fmt.Sprint(w.disks(), " disk=kubelet mebibytes=", mebibytes))
}

// ImageDiskPressure takes room on the runtime's scratch disk.
func (w Workloads) ImageDiskPressure(mebibytes int) Fault {
	return faultWith(fault.DiskPressure, fmt.Sprint(w.disks(), " disk=runtime mebibytes=", mebibytes))
}

// PIDPressure takes process IDs. It needs Prepare.
func (w Workloads) PIDPressure(threads int) Fault {
	return faultWith(fault.PIDPressure, fmt.Sprint(w.witness(), " threads=", threads))
}

// disks is beside the namespace's folder, which containers mount.
func (w Workloads) disks() string { return "disks=" + command.Quote(path.Clean(w.dir)+".disks") }

// loopDevices prints why there are none to be had. A node that is a container has a /dev of its own, with only those that its host had at its start.
const loopDevices = `
command -v losetup >/dev/null || { echo "the node has no losetup"; exit; }
[ -w /dev/loop-control ] || { echo "the node may not make loop devices"; exit; }
[ "$(findmnt -n -o FSTYPE /dev)" = tmpfs ] || exit 0
for i in $(seq 0 63); do [ -e "/dev/loop$i" ] || mknod "/dev/loop$i" b 7 "$i" || { echo "the node may not make device nodes"; exit; }; done`

// LacksBlockVolumes says why the node cannot give a container a loop device, or "".
func (n Node) LacksBlockVolumes(ctx context.Context) (string, error) {
	const crun = `if [ ! -e /sys/fs/cgroup/cgroup.controllers ] && command -v crun >/dev/null && systemd-detect-virt --quiet --container; then
	echo "the node's crun cannot allow a device, in a container on cgroup v1"; exit
fi`
	return n.Run(ctx, crun+loopDevices)
}

// LacksScratchDisks says why the node cannot have them, or "". It needs a Description.
func (n Node) LacksScratchDisks(ctx context.Context) (string, error) {
	const script = `
[ "$RUNTIME" = containerd ] && [ -d /var/lib/containerd/io.containerd.metadata.v1.bolt ] || { echo "the node's runtime is not a containerd in /var/lib/containerd"; exit; }
command -v mkfs.ext4 >/dev/null || { echo "the node has no mkfs.ext4"; exit; }
[ "$(du -sxmc /var/lib/containerd "$KUBELET_ROOT" 2>/dev/null | tail -n 1 | cut -f 1)" -lt 2048 ] || { echo "the node's images and pods take over 2 GiB"; exit; }
! findmnt -rn -o TARGET | grep -q "^$KUBELET_ROOT/plugins/" || { echo "the node has volumes mounted"; exit; }`
	return n.Run(ctx, n.Description.variables()+script+loopDevices)
}
