package framework

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/internal/recorder"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/testbed"
)

// Node is a worker that a spec has to itself.
type Node struct {
	Name string

	run       *Run
	inside    node.Node
	workloads node.Workloads
	// object is the node as the spec found it, and neighbours what others have of it.
	object       *v1.Node
	neighbours   neighbours
	kubelet      history.Kubelet
	activeFaults int
}

func newNode(r *Run, name string) *Node {
	inside := node.Node{Name: name, Prefix: target.Prefix, Shell: node.Exec(target.Workers[name].Exec)}
	if target.Loan != nil {
		inside.Shell = r.agentOn(name)
	}
	return &Node{Name: name, run: r, inside: inside, workloads: inside.Workloads(r.Namespace)}
}

// prepare gives the node the spec's kubelet, and starts recording it.
func (n *Node) prepare(ctx context.Context, spec Spec) {
	Must(n.awaitFit(ctx))
	Must(n.meetNeighbours(ctx))
	Must(n.workloads.Prepare(ctx))
	n.run.onCleanUp(restoreNodes, n.workloads.Remove)
	if spec.Gates != nil {
		n.configure(ctx, node.KubeletSettings{Program: target.Candidate, FeatureGates: spec.Gates})
		Must(n.awaitFit(ctx))
	} else {
		n.identifyKubelet(ctx, false)
	}
	Must(n.run.recorder.WatchNode(ctx, n.run.Client, n.Name, n.neighbours.requests))
	journal, err := n.workloads.Follow(context.WithoutCancel(ctx))
	Must(err)
	n.run.recorder.FollowJournal(n.Name, journal)
}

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

// Exit tells a running container to exit, and returns once it has journaled that.
func (n *Node) Exit(ctx context.Context, pod, container string, code int) {
	ginkgo.GinkgoHelper()
	n.tell(ctx, pod, container, history.Exit, code)
}

// Fill has a running container take memory, up to 64 MiB, and keep it.
func (n *Node) Fill(ctx context.Context, pod, container string, mebibytes int) {
	ginkgo.GinkgoHelper()
	n.tell(ctx, pod, container, history.Fill, mebibytes)
}

func (n *Node) tell(ctx context.Context, pod, container string, deed history.Deed, argument int) {
	ginkgo.GinkgoHelper()
	var before history.Moment
	n.run.View(func(h *history.History) { before = h.Last })
	Must(n.workloads.Tell(ctx, pod, container, deed, argument))
	n.run.Need(ctx, until.Did(pod, container, deed, 1, before))
}

// AwaitDeath waits for a container to die, however it does, and notes whether
// it did: the mark has the pod's name, and the fact "alive".
func (n *Node) AwaitDeath(ctx context.Context, pod, container string) {
	ginkgo.GinkgoHelper()
	alive := true
	err := wait.PollUntilContextTimeout(ctx, pollInterval, outcomeTimeout, true, func(context.Context) (_ bool, err error) {
		alive, err = n.workloads.Alive(ctx, pod, container)
		return !alive, err
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		Must(err)
	}
	n.run.Note(ctx, pod, map[string]string{"alive": strconv.FormatBool(alive)})
}

// SetProbes changes what a container's probes answer, one kind after the other.
func (n *Node) SetProbes(ctx context.Context, pod, container string, answer workload.Answer, kinds ...history.Deed) {
	ginkgo.GinkgoHelper()
	Must(n.workloads.SetProbes(ctx, pod, container, answer, kinds...))
}

func (n *Node) hold(ctx context.Context, undoAt stage, change node.Change) *node.Held {
	ginkgo.GinkgoHelper()
	n.run.risk(change.Hazard)
	held, err := n.inside.Hold(ctx, change)
	Must(err)
	n.run.onCleanUp(undoAt, func(ctx context.Context) error {
		_, err := held.Release(ctx)
		return err
	})
	return held
}

// Label gives the node a label that only this spec uses, and returns it.
func (n *Node) Label(ctx context.Context) (key, value string) {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.WholeNode)
	n.run.onCleanUp(restoreNodes, n.unlabel)
	Must(n.edit(ctx, func(node *v1.Node) { node.Labels[n.specKey()] = "yes" }))
	n.Flush(ctx) // Until the kubelet has seen the label, it rejects pods that select it.
	return n.specKey(), "yes"
}

// Unlabel takes away the label of Label.
func (n *Node) Unlabel(ctx context.Context) {
	ginkgo.GinkgoHelper()
	Must(n.unlabel(ctx))
}

func (n *Node) unlabel(ctx context.Context) error {
	return n.edit(ctx, func(node *v1.Node) { delete(node.Labels, n.specKey()) })
}

// Taint gives the node a taint that no pod tolerates.
func (n *Node) Taint(ctx context.Context, effect v1.TaintEffect) {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.WholeNode)
	if effect == v1.TaintEffectNoExecute {
		n.run.risk(guarantee.Eviction)
	}
	n.run.onCleanUp(restoreNodes, func(ctx context.Context) error {
		return n.edit(ctx, func(node *v1.Node) {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == n.specKey() })
		})
	})
	Must(n.edit(ctx, func(node *v1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: n.specKey(), Effect: effect})
	}))
}

// specKey is the key of the spec's label and taint.
func (n *Node) specKey() string {
	return testbed.NodeKeyPrefix + n.run.Namespace
}

func (n *Node) edit(ctx context.Context, change func(*v1.Node)) error {
	nodes := n.run.Client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := nodes.Get(ctx, n.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(object)
		_, err = nodes.Update(ctx, object, metav1.UpdateOptions{})
		return err
	})
}
