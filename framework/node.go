package framework

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/internal/harness/recorder"
)

// Node is a worker that a spec has to itself.
type Node struct {
	Name string

	run       *Run
	inside    node.Node
	workloads node.Workloads
	// object is the node as the spec found it, and neighbours what others have of it.
	object     *v1.Node
	neighbours neighbours
	kubelet    history.Kubelet
	// configUnread says why the kubelet did not show its configuration, as it need not.
	configUnread error
	// backOff is what the spec has configured.
	backOff      node.BackOff
	activeFaults int
	// cutOff is set during a partition.
	cutOff bool
	// drivers are those that the spec has added.
	drivers []node.Driver
	// toggled holds, by the fault's name, the changes that the next such fault takes back.
	toggled map[string]*node.Held
	// counting guards lastProbes, which is the latest reading that was recorded.
	counting   sync.Mutex
	lastProbes history.Probes
	// probesRead is when the counters were last read, recorded or not.
	probesRead time.Time
}

func newNode(r *Run, name string) *Node {
	inside := node.Node{Name: name, Prefix: target.Prefix, Shell: node.Exec(target.Workers[name].Exec)}
	if target.Existing != nil {
		inside.Shell = r.agentOn(name)
	}
	return &Node{Name: name, run: r, inside: inside, workloads: inside.Workloads(r.Namespace), toggled: map[string]*node.Held{}}
}

// prepare gives the node the spec's kubelet, and starts recording it.
func (n *Node) prepare(ctx context.Context, spec Spec) {
	Must(n.awaitFit(ctx))
	Must(n.measureNeighbours(ctx))
	Must(n.workloads.Prepare(ctx))
	n.run.onCleanUp(restoreNodes, n.workloads.Remove)
	if spec.Gates != nil {
		n.configure(ctx, fault.KubeletSettings, node.KubeletSettings{Program: target.Candidate, FeatureGates: spec.Gates})
		Must(n.awaitFit(ctx))
	} else {
		n.identifyKubelet(ctx, false)
	}
	Must(n.run.recorder.WatchNode(ctx, n.run.Client, n.Name, n.run.Namespace, n.neighbours.requests))
	journal, err := n.followJournal(context.WithoutCancel(ctx))
	Must(err)
	n.run.recorder.FollowJournal(n.Name, journal)
	n.run.recorder.Poll(overdueInterval, n.pollProbeCounts)
}

// surveyed has the description of each node. In a cluster that is made for one run, only specs change a node, and they put it back.
var surveyed = map[string]node.Description{}

// survey describes the node, before any fault.
func (n *Node) survey(ctx context.Context) {
	Must(n.awaitKubelet(ctx))
	config, unread := n.config(ctx)
	if _, known := surveyed[n.Name]; !known || !target.Disposable {
		description, err := n.inside.Describe(ctx, config.KubeletConfiguration)
		Must(err)
		surveyed[n.Name] = description
	}
	n.inside.Description, n.configUnread = surveyed[n.Name], unread
	n.workloads = n.inside.Workloads(n.run.Namespace)
}

// Description returns how the node was set up when the spec got it.
func (n *Node) Description() node.Description { return n.inside.Description }

// awaitFit waits until the node shows no trace of an earlier spec's fault.
func (n *Node) awaitFit(ctx context.Context) error {
	return poll(ctx, "node "+n.Name+" is Ready and untainted", func(ctx context.Context) error {
		object, err := n.run.Client.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		n.object = object
		if s := recorder.Summarize(object, nil); !n.Fit(s) {
			return fmt.Errorf("it has Ready=%s, pressure %v and taints %v", s.Ready, s.Pressure, s.Taints)
		}
		return nil
	})
}

// Fit reports whether a version of the node is Ready, with no pressure and no
// taint but those that it had before the run.
func (n *Node) Fit(s history.Node) bool {
	isNew := func(t v1.Taint) bool {
		return !slices.ContainsFunc(target.Workers[n.Name].Taints, func(old v1.Taint) bool { return old.MatchTaint(&t) })
	}
	return s.Ready == v1.ConditionTrue && len(s.Pressure) == 0 && !slices.ContainsFunc(s.Taints, isNew)
}

// RuntimeVersion returns the node's runtime as its status names it, as in containerd://2.1.0.
func (n *Node) RuntimeVersion(ctx context.Context) string {
	ginkgo.GinkgoHelper()
	Must(n.awaitFit(ctx))
	return n.object.Status.NodeInfo.ContainerRuntimeVersion
}

// Has reports whether a path exists on the node.
func (n *Node) Has(ctx context.Context, path string) bool {
	ginkgo.GinkgoHelper()
	found, err := n.inside.Run(ctx, `[ ! -e "$1" ] || echo yes`, path)
	Must(err)
	return found != ""
}

// Most returns a Share of 60%: one pod that asks for
// it fits, and two do not.
func (n *Node) Most(names ...v1.ResourceName) v1.ResourceList {
	return n.Share(60, names...)
}

// Share returns a percentage of what other people's pods leave of the node.
func (n *Node) Share(percent int64, names ...v1.ResourceName) v1.ResourceList {
	share := v1.ResourceList{}
	for _, name := range names {
		all := recorder.Summarize(n.object, n.neighbours.requests).Allocatable[name]
		if name == v1.ResourceCPU {
			share[name] = *resource.NewMilliQuantity(all.MilliValue()*percent/100, all.Format)
		} else {
			share[name] = *resource.NewQuantity(all.Value()*percent/100, all.Format)
		}
	}
	return share
}

func (n *Node) hold(ctx context.Context, undoAt cleanUpPhase, change node.Change) *node.Held {
	ginkgo.GinkgoHelper()
	n.run.risk(change.Hazard)
	Must(n.stillUnoccupied(ctx))
	held, err := n.inside.Hold(ctx, change)
	n.run.onCleanUp(undoAt, held.Undo)
	Must(err)
	return held
}
