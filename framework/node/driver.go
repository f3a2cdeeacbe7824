package node

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// Driver is the witness as a CSI driver, a device plugin or a DRA driver, for one namespace.
type Driver struct {
	// Name is the one that it registers.
	Name string

	workloads Workloads
	kind      string
}

// Driver returns the namespace's driver of a kind. It needs Prepare, and a node with a Description.
func (w Workloads) Driver(kind string) Driver {
	// The path of a socket has no room for the namespace.
	return Driver{Name: fmt.Sprintf("%s-%.4x.podproof.io", kind, sha256.Sum256([]byte(w.dir))), workloads: w, kind: kind}
}

func (d Driver) unit() string { return d.workloads.node.Prefix + d.Name + ".service" }

// stopDriver needs $unit and $name.
const stopDriver = `
! systemctl --quiet is-active "$unit" || systemctl stop "$unit"
rm -f "$KUBELET_ROOT/plugins_registry/$name.sock" "/var/lib/kubelet/device-plugins/$name.sock"`

// removeDriver first lets the kubelet unstage what the last pods have used. Only a restart makes it forget what it has not.
const removeDriver = `
mounts() { grep -F "$name/" /proc/self/mountinfo | cut -d " " -f 5 | sort -r; }
for _ in $(seq 25); do [ -n "$(mounts)" ] || break; sleep 0.2; done` + stopDriver + `
left=$(mounts)
detach_loops "$name"
for mount in $left; do umount --lazy "$mount" || true; done # One may take its peers with it.
[ -z "$(mounts)" ]
for data in $(grep -lF "\"$name\"" "$KUBELET_ROOT"/pods/*/volumes/kubernetes.io~csi/*/vol_data.json 2>/dev/null); do rm -rf "${data%/*}"; done
rm -rf "$KUBELET_ROOT/plugins/kubernetes.io/csi/$name" "$KUBELET_ROOT/plugins/kubernetes.io/csi/volumeDevices/"*".$name" "$KUBELET_ROOT/plugins/kubernetes.io/csi/volumeDevices/"*/*".$name" "/run/cdi/$name"-*
[ -z "$left" ] || systemctl restart "$KUBELET_UNIT"`

func (d Driver) variables() string {
	return fmt.Sprintf("unit=%s name=%s", command.Quote(d.unit()), command.Quote(d.Name))
}

// Change returns the change whose undoing removes the driver, and all that it has made. Hold it before Start.
func (d Driver) Change() Change {
	return Change{Name: "driver", Undo: d.variables() + removeDriver, Limit: changeLimit}
}

// Start runs the driver, unless it is running.
func (d Driver) Start(ctx context.Context) error {
	w := d.workloads
	_, err := w.node.Run(ctx, `systemctl --quiet is-active "$1" || systemd-run --quiet --collect --unit "$@"`,
		d.unit(), path.Join(w.dir, protocol.Program), protocol.Driver, d.kind, d.Name, w.node.Name, w.node.Description.KubeletRoot)
	return err
}

// Check fails unless the driver is running.
func (d Driver) Check(ctx context.Context) error {
	_, err := d.workloads.node.Run(ctx, `systemctl --quiet is-active "$1" || { echo "$1 has ended"; exit 1; }`, d.unit())
	return err
}

// Stop ends the driver, and removes its socket.
func (d Driver) Stop(ctx context.Context) error {
	_, err := d.workloads.node.Run(ctx, d.workloads.node.Description.variables()+d.variables()+stopDriver)
	return err
}

// Refuse has the driver fail the calls of these methods from now on, and no others. METHOD:OBJECT stands for those about one object.
func (d Driver) Refuse(ctx context.Context, methods ...string) error {
	return d.workloads.write(ctx, d.Name+protocol.RefusalsFile, methods)
}

// Hang has the driver give no answer at all to the calls about these objects that it refuses.
func (d Driver) Hang(ctx context.Context, objects ...string) error {
	return d.workloads.write(ctx, d.Name+protocol.HangsFile, objects)
}

// MakeFinal has a CSI driver say, of the calls about these objects that it refuses, that it has done nothing.
func (d Driver) MakeFinal(ctx context.Context, objects ...string) error {
	return d.workloads.write(ctx, d.Name+protocol.FinalFile, objects)
}

// SetUnhealthy has a device plugin or a DRA driver report these devices as unhealthy, and the others as healthy.
func (d Driver) SetUnhealthy(ctx context.Context, devices ...string) error {
	return d.workloads.write(ctx, d.Name+protocol.UnhealthyFile, devices)
}

// LocalFolder makes a folder for a local volume, and returns its path.
func (w Workloads) LocalFolder(ctx context.Context, name string) (string, error) {
	folder := path.Join(w.dir, "local-volumes", name)
	_, err := w.node.Run(ctx, `mkdir -p "$1"`, folder)
	return folder, err
}

// PodResources returns the CPUs and devices that the kubelet's pod-resources API has for each pod of a namespace, with commas between them.
// Bytes of memory are under POD/memory.
func (w Workloads) PodResources(ctx context.Context, namespace string) (held map[string]string, err error) {
	out, err := w.node.Run(ctx, `exec "$@"`, path.Join(w.dir, protocol.Program), protocol.PodResources, w.node.Description.KubeletRoot, namespace)
	if err == nil {
		err = json.Unmarshal([]byte(out), &held)
	}
	return held, err
}
