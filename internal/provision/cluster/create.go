package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kind "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/nodeimage"
)

// offlinePatches leave out kubeadm's add-ons, whose images come from a registry,
// and let a kubelet start on cgroup v1. Releases that lack
// that setting only warn of it.
var offlinePatches = []string{
	"kind: InitConfiguration\nskipPhases: [preflight, addon/coredns, addon/kube-proxy]\n",
	"kind: KubeletConfiguration\nfailCgroupV1: false\n",
}

// controlPlanePatch comes first, so that a kind file may name a folder of its own.
const controlPlanePatch = "kind: InitConfiguration\npatches: {directory: " + nodeimage.KubeadmPatches + "}\n"

// kubeletPatch has the kubelet say what it does to each pod, which a finding then quotes.
// It also spares each start the firewall chains that only kube-proxy needs.
const kubeletPatch = "kind: KubeletConfiguration\nlogging: {verbosity: 2}\nmakeIPTablesUtilChains: false\n"

// cniConfig is all the network that the specs need: an address for each pod,
// and host ports.
const cniConfig = `{"cniVersion": "1.0.0", "name": "podproof", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "ranges": [[{"subnet": %q}]], "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}
]}`

// Create makes the cluster of the record's image, and waits until every node is Ready.
func (c *Cluster) Create(ctx context.Context, from *Config, gates map[string]bool) error {
	config, err := c.kindConfig(from, gates)
	if err != nil {
		return err
	}
	if err := c.createWithKind(ctx, config); err != nil {
		return err
	}
	if c.Version, err = c.Engine.Run(ctx, "exec", c.ControlPlane(), "cat", "/kind/version"); err != nil {
		return err
	}
	if c.VM {
		if err := c.addMachines(ctx); err != nil {
			return err
		}
	}
	if err := c.connectPods(ctx); err != nil {
		return err
	}
	_, err = c.kubectl(ctx, "wait", "--for=condition=Ready", "--timeout=3m", "nodes", "--all")
	return err
}

func (c *Cluster) kindConfig(from *Config, gates map[string]bool) (*v1alpha4.Cluster, error) {
	config := from.DeepCopy()
	config.Networking.DisableDefaultCNI = true
	config.Networking.KubeProxyMode = "none"
	config.KubeadmConfigPatches = slices.Concat([]string{controlPlanePatch, kubeletPatch}, config.KubeadmConfigPatches, offlinePatches)
	config.FeatureGates = maps.Clone(gates)
	if c.VM {
		prepareForMachines(config)
	}
	if c.OwnSystem {
		return config, nil
	}
	mounts, err := nodeimage.WriteMounts(c.dir)
	for path, file := range mounts {
		for i := range config.Nodes {
			config.Nodes[i].ExtraMounts = append(config.Nodes[i].ExtraMounts, v1alpha4.Mount{HostPath: file, ContainerPath: path, Readonly: true})
		}
	}
	return config, err
}

func (c *Cluster) createWithKind(ctx context.Context, config *v1alpha4.Cluster) error {
	// kind takes no context. Keeping the nodes down makes its next step fail.
	created := make(chan struct{})
	defer close(created)
	defer context.AfterFunc(ctx, func() {
		wait.Until(func() { c.killNodes(context.WithoutCancel(ctx)) }, time.Second, created)
	})()

	err := c.Engine.WithPath(func() error {
		return c.provider().Create(c.Name,
			kind.CreateWithV1Alpha4Config(config), kind.CreateWithNodeImage(c.NodeImage),
			kind.CreateWithKubeconfigPath(c.Kubeconfig()), kind.CreateWithRetain(true))
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return withOutput(err)
}

// stackFrame matches a frame of the Go stack that kubeadm, as kind runs it, prints after its error.
var stackFrame = regexp.MustCompile(`(?m)^\S+\n\t\S+\.(go|s):\d+$\n?`)

// withOutput adds what a failed command of kind's printed last.
func withOutput(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil {
		return errors.Join(err, errors.New(command.Tail(stackFrame.ReplaceAllString(string(failed.Output), ""))))
	}
	return err
}

// connectPods gives each node a network for the pod addresses it was assigned.
func (c *Cluster) connectPods(ctx context.Context) error {
	if _, err := c.kubectl(ctx, "wait", "--for=jsonpath={.spec.podCIDR}", "--timeout=2m", "nodes", "--all"); err != nil {
		return err
	}
	out, err := c.kubectl(ctx, "get", "nodes", "-o", `jsonpath={range .items[*]}{.metadata.name} {.spec.podCIDR}{"\n"}{end}`)
	if err != nil {
		return err
	}
	var running errgroup.Group
	for line := range strings.Lines(out) {
		running.Go(func() error {
			node, subnet, _ := strings.Cut(strings.TrimSpace(line), " ")
			script := `cd /etc/cni/net.d && printf %s "$1" >podproof.new && mv podproof.new 10-podproof.conflist`
			return c.on(ctx, node, nil, "sh", "-c", script, "sh", fmt.Sprintf(cniConfig, subnet))
		})
	}
	return running.Wait()
}
