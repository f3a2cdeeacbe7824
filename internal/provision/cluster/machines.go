package cluster

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/podproof/podproof/internal/harness/machine"
)

// patientPatch keeps the control plane from giving up on a node that is only slow, or is booting.
const patientPatch = "kind: ClusterConfiguration\ncontrollerManager: {extraArgs: {node-monitor-grace-period: 2m}}\n"

// prepareForMachines leaves kind only the control plane to make.
func prepareForMachines(config *v1alpha4.Cluster) {
	config.Nodes = slices.DeleteFunc(config.Nodes, func(n v1alpha4.Node) bool { return n.Role == v1alpha4.WorkerRole })
	config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, patientPatch)
}

// addMachines boots the workers, and joins them.
func (c *Cluster) addMachines(ctx context.Context) error {
	// kind takes this off a cluster's only node.
	if _, err := c.kubectl(ctx, "taint", "node", c.ControlPlane(), "node-role.kubernetes.io/control-plane:NoSchedule"); err != nil {
		return err
	}
	// A machine cannot ask the engine's DNS server, so it is told the control plane's address.
	join, err := c.output(ctx, c.ControlPlane(), nil, "sh", "-ec", `echo "echo $(ip -4 -o address show dev eth0 | awk '{ sub("/.*", "", $4); print $4 }') $(uname -n) >>/etc/hosts"
		kubeadm token create --print-join-command`)
	if err != nil {
		return err
	}
	var running errgroup.Group
	for i := range c.Record.Workers {
		running.Go(func() error { return c.addMachine(ctx, c.workerName(i), join) })
	}
	if err := running.Wait(); err != nil {
		return err
	}
	worker, err := c.Reach(ctx, c.workerName(0))
	if err != nil {
		return err
	}
	accelerator, err := worker.Machine.Do(ctx, machine.Accelerator)
	c.Emulated = accelerator != "kvm"
	return err
}

// workerName is kind's.
func (c *Cluster) workerName(index int) string {
	if index == 0 {
		return c.Name + "-worker"
	}
	return c.Name + "-worker" + strconv.Itoa(index+1)
}

// addMachine runs QEMU in a container on kind's network, so that it needs nothing of the host, and goes with the cluster.
func (c *Cluster) addMachine(ctx context.Context, name, join string) error {
	_, err := c.Engine.Run(ctx, "run", "--detach", "--name", name, "--hostname", name, "--label", clusterLabel+c.Name, "--label", "io.x-k8s.kind.role=worker",
		"--network", "kind", "--privileged", "--volume", "/var", "--entrypoint", "sleep", c.NodeImage, "infinity")
	if err != nil {
		return err
	}
	worker, err := c.Reach(ctx, name)
	if err != nil {
		return err
	}
	if _, err := worker.Machine.Do(ctx, machine.Create); err != nil {
		return fmt.Errorf("booting %s: %w", name, err)
	}
	if err := c.on(ctx, name, nil, "sh", "-ec", join+" --skip-phases=preflight"); err != nil {
		return fmt.Errorf("joining %s: %w", name, err)
	}
	// kubeadm may be done before the kubelet has registered.
	err = wait.PollUntilContextTimeout(ctx, time.Second, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		_, absent := c.kubectl(ctx, "get", "node", name)
		return absent == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to register: %w", name, err)
	}
	return nil
}
