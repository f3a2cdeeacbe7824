// Package cluster makes and removes kind clusters, and remembers which ones
// are podproof's.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"golang.org/x/sync/errgroup"
	kind "sigs.k8s.io/kind/pkg/cluster"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/mask"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/harness/machine"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision/engine"
)

// clusterLabel and a name make the label by which kind knows a cluster's containers.
const clusterLabel = "io.x-k8s.kind.cluster="

// Cluster is a kind cluster of podproof's.
type Cluster struct {
	Record
	Engine *engine.Engine
}

// Path returns a path in the folder that lives as long as the cluster.
func (r Record) Path(name string) string {
	return filepath.Join(r.dir, name)
}

// Kubeconfig returns the cluster's own kubeconfig file.
func (r Record) Kubeconfig() string {
	return r.Path("kubeconfig")
}

// ControlPlane returns the name of the control-plane node.
func (r Record) ControlPlane() string {
	return r.Name + "-control-plane"
}

func (c *Cluster) provider() *kind.Provider {
	if c.Engine.Kind == engine.Podman {
		return kind.NewProvider(kind.ProviderWithPodman())
	}
	return kind.NewProvider(kind.ProviderWithDocker())
}

func (c *Cluster) kubectl(ctx context.Context, args ...string) (string, error) {
	return c.Engine.Run(ctx, append([]string{"exec", c.ControlPlane(), "kubectl"}, args...)...)
}

// Nodes returns the names of all nodes.
func (c *Cluster) Nodes(ctx context.Context) ([]string, error) {
	out, err := c.Engine.Run(ctx, "ps", "--all", "--filter", "label="+clusterLabel+c.Name, "--format", "{{.Names}}")
	return slices.Sorted(strings.FieldsSeq(out)), err
}

// Workers returns the names of the worker nodes.
func (c *Cluster) Workers(ctx context.Context) ([]string, error) {
	nodes, err := c.Nodes(ctx)
	return slices.DeleteFunc(nodes, func(name string) bool { return name == c.ControlPlane() }), err
}

// Install copies a program to a path on each worker.
func (c *Cluster) Install(ctx context.Context, program, path string) error {
	return c.onWorkers(ctx, program, "sh", "-ec", `cat >"$1.$$"; chmod +x "$1.$$"; mv "$1.$$" "$1"`, "sh", path)
}

// ReplaceKubelet makes each worker run another kubelet, and waits until it is healthy.
func (c *Cluster) ReplaceKubelet(ctx context.Context, program string) error {
	if err := c.Install(ctx, program, "/usr/bin/kubelet"); err != nil {
		return err
	}
	return c.onWorkers(ctx, os.DevNull, "bash", "-c", `
		systemctl restart kubelet
		for _ in $(seq 300); do (: </dev/tcp/127.0.0.1/10248) 2>/dev/null && exit; sleep 0.1; done
		echo "the kubelet does not stay up:"; journalctl --no-pager -o cat -n 8 -u kubelet; exit 1`)
}

// Holds reports whether the control plane's kubelet has told of an image.
func (c *Cluster) Holds(ctx context.Context, ref string) bool {
	held, err := c.kubectl(ctx, "get", "node", c.ControlPlane(), "-o", "jsonpath={.status.images[*].names[*]}")
	return err == nil && slices.Contains(strings.Fields(held), ref)
}

// LoadImage gives each node an image, pulling it to the host if need be.
func (c *Cluster) LoadImage(ctx context.Context, ref string) error {
	if err := c.Engine.Fetch(ctx, ref); err != nil {
		return err
	}
	archive := c.Path("image-" + rand.Text() + ".tar") // Runs may share the cluster.
	defer func() { _ = os.Remove(archive) }()
	if _, err := c.Engine.Run(ctx, "save", "--output", archive, ref); err != nil {
		return err
	}
	nodes, err := c.Nodes(ctx)
	return errors.Join(err, c.onEach(ctx, nodes, archive, "sh", "-c", nodeimage.LoadScript()))
}

// LoadUserImage gives each worker an image of the user's engine, under the name that a kubelet will ask for.
func (c *Cluster) LoadUserImage(ctx context.Context, image engine.UserImage) error {
	archive := c.Path("image-" + rand.Text() + ".tar")
	defer func() { _ = os.Remove(archive) }()
	saved, savedErr := reference.ParseDockerRef(image.Tag)
	wanted, wantedErr := reference.ParseDockerRef(image.Wanted)
	if err := errors.Join(savedErr, wantedErr, image.Save(ctx, archive)); err != nil {
		return err
	}
	if err := c.LoadArchive(ctx, archive); err != nil || saved.String() == wanted.String() {
		return err
	}
	return c.Tag(ctx, saved.String(), wanted.String())
}

// LoadArchive gives each worker the images of an archive.
func (c *Cluster) LoadArchive(ctx context.Context, archive string) error {
	return c.onWorkers(ctx, archive, "sh", "-c", nodeimage.LoadScript())
}

// Tag gives an image that the workers hold further names.
func (c *Cluster) Tag(ctx context.Context, image string, names ...string) error {
	return c.onWorkers(ctx, os.DevNull, append([]string{"ctr", "--namespace", "k8s.io", "images", "tag", "--force", image}, names...)...)
}

// onWorkers runs a command on each worker, with a file as its standard input.
func (c *Cluster) onWorkers(ctx context.Context, input string, args ...string) error {
	workers, err := c.Workers(ctx)
	if err != nil {
		return err
	}
	return c.onEach(ctx, workers, input, args...)
}

func (c *Cluster) onEach(ctx context.Context, nodes []string, input string, args ...string) error {
	var running errgroup.Group
	for _, node := range nodes {
		running.Go(func() error {
			file, err := os.Open(input)
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			return c.on(ctx, node, file, args...)
		})
	}
	return running.Wait()
}

func (c *Cluster) on(ctx context.Context, node string, input io.Reader, args ...string) error {
	_, err := c.output(ctx, node, input, args...)
	return err
}

func (c *Cluster) output(ctx context.Context, node string, input io.Reader, args ...string) (string, error) {
	way, err := c.Reach(ctx, node)
	if err != nil {
		return "", err
	}
	cmd := command.New(ctx, way.Exec[0], append(way.Exec[1:], args...)...)
	cmd.Stdin = input
	return command.Output(cmd)
}

// Reach returns the way into a node.
func (c *Cluster) Reach(ctx context.Context, node string) (testbed.Worker, error) {
	container, err := c.Engine.Exec(ctx, node)
	if !c.VM || node == c.ControlPlane() {
		return testbed.Worker{Exec: container}, err
	}
	m := machine.In(container)
	return testbed.Worker{Exec: m.Exec(), Machine: m}, err
}

// Undo ends what is left of an interrupted run whose names begin with prefix:
// its faults, its leases and its namespaces.
func (c *Cluster) Undo(ctx context.Context, prefix string) error {
	if c.WorkloadImage == "" {
		return nil // No spec has run.
	}
	if err := c.onWorkers(ctx, os.DevNull, "systemctl", "stop", prefix+"hold-*"); err != nil {
		return err
	}
	const script = `
		kubectl get namespaces -o name | grep "/$1" | xargs -r kubectl delete --wait=false
		kubectl get leases -o custom-columns=:.spec.holderIdentity,:.metadata.name | sed -n "s/^$1.* //p" | xargs -r kubectl delete lease`
	_, err := c.Engine.Run(ctx, "exec", c.ControlPlane(), "sh", "-ec", script, "sh", prefix)
	return err
}

// SaveLogs writes each node's system journal and the control plane's logs to dir.
func (c *Cluster) SaveLogs(ctx context.Context, dir string, secrets mask.Values) error {
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	const script = `journalctl --no-pager -o short-iso-precise; tail -v -n +1 /var/log/pods/kube-system_*/*/*.log 2>/dev/null; true`
	for _, node := range nodes {
		logs, err := c.output(ctx, node, nil, "sh", "-c", script)
		if err != nil {
			// A node that is not running has only what it printed while it was.
			console, _ := command.New(ctx, c.Engine.Program, "logs", node).CombinedOutput()
			logs = err.Error() + "\n" + string(console)
		}
		if err := os.WriteFile(filepath.Join(dir, node+".log"), []byte(secrets.Text(logs)+"\n"), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Delete removes the cluster and podproof's record of it.
func (c *Cluster) Delete(ctx context.Context) error {
	if !c.VM && c.WorkloadImage != "" {
		_ = c.onWorkers(ctx, os.DevNull, "sh", "-c", fault.Loops+fault.Thaw+"detach_loops; thaw_pods") // It fails for a node that is down.
	}
	c.killNodes(ctx)
	if err := c.Engine.WithPath(func() error { return c.provider().Delete(c.Name, c.Kubeconfig()) }); err != nil {
		return err
	}
	return os.RemoveAll(c.dir)
}

// killNodes spares the wait for each node to shut down cleanly. It fails for
// nodes that are already down, which is as good.
func (c *Cluster) killNodes(ctx context.Context) {
	if nodes, _ := c.Nodes(ctx); len(nodes) > 0 {
		_, _ = c.Engine.Run(ctx, append([]string{"kill"}, nodes...)...)
	}
}
