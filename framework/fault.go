package framework

import (
	"context"
	"fmt"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Inject injects a fault and lets it go at once. It returns the moment the
// fault ended.
func (n *Node) Inject(ctx context.Context, fault node.Fault) history.Moment {
	ginkgo.GinkgoHelper()
	if fault.Hazard == guarantee.PowerCut && target.Existing != nil && target.Existing.RebootCommand != "" {
		n.run.require(guarantee.WholeNode)
		return n.reboot(ctx, fault)
	}
	if n.powersOff(fault) {
		return n.powerCycle(ctx, fault, nil)
	}
	return n.During(ctx, fault, func() {})
}

// During holds a fault while meanwhile runs. It returns the moment the fault
// ended, once the kubelet answers again.
func (n *Node) During(ctx context.Context, fault node.Fault, meanwhile func()) history.Moment {
	ginkgo.GinkgoHelper()
	if n.powersOff(fault) {
		return n.powerCycle(ctx, fault, meanwhile)
	}
	at := n.inPlace(ctx, fault, meanwhile)
	if fault.Hazard == guarantee.Shutdown {
		n.finishShutdown(ctx)
	}
	return at
}

func (n *Node) awaitReady(ctx context.Context) {
	ginkgo.GinkgoHelper()
	n.run.Need(ctx, n.ready())
}

func (n *Node) ready() until.Condition {
	return until.Node(n.Name, "Ready again", func(s history.Node) bool { return s.Ready == v1.ConditionTrue })
}

// inPlace holds a fault by its script, on a node that stays up.
func (n *Node) inPlace(ctx context.Context, fault node.Fault, meanwhile func()) history.Moment {
	ginkgo.GinkgoHelper()
	release := n.begin(ctx, fault)
	meanwhile()
	at := release()
	if !n.cutOff { // A kubelet asks the API server who its caller is.
		n.awaitKubeletBack(ctx)
	}
	return at
}

// begin holds a fault until release, which returns the moment that it ended.
func (n *Node) begin(ctx context.Context, fault node.Fault) (release func() history.Moment) {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.WholeNode)
	if fault.Hazard == guarantee.Shutdown {
		n.needInhibitor(ctx)
	}
	if fault.Hazard == guarantee.Pressure && n.activeFaults == 0 {
		n.Flush(ctx) // A kubelet that has only just started would reject its pods, and not evict them.
	}
	end := n.recordFault(ctx, fault)
	held := n.hold(ctx, endFaults, fault.Change)
	n.activeFaults, n.cutOff = n.activeFaults+1, n.cutOff || fault.Hazard == guarantee.Partition
	if fault.Hazard == guarantee.Shutdown {
		n.needInhibitorReleased(ctx, held)
	}
	return func() history.Moment {
		ginkgo.GinkgoHelper()
		proof, err := held.Release(ctx)
		Must(err)
		n.activeFaults, n.cutOff = n.activeFaults-1, n.cutOff && fault.Hazard != guarantee.Partition
		return end(proof)
	}
}

// endFault records the end of a fault.
type endFault func(proof map[string]string) history.Moment

// recordFault records that a fault begins, and returns the way to record its end.
func (n *Node) recordFault(ctx context.Context, fault node.Fault) endFault {
	ginkgo.By("Injecting " + fault.Name + " on " + n.Name)
	if !n.cutOff {
		n.recordProbeCounts(ctx) // A kubelet's counters die with it.
	}
	step := history.FaultStep{Name: fault.Name, Node: n.Name, Simulated: fault.Simulated, Outage: fault.Outage}
	n.run.recordInOrder(ctx, history.Record{Fault: new(step)})
	return func(proof map[string]string) history.Moment {
		step.Ended, step.Proof = true, proof
		return n.run.recordInOrder(ctx, history.Record{Fault: &step})
	}
}

// Settle returns once the kubelet has acted on every pod of the node and has
// reported what it did. It is the barrier behind "this did not happen".
//
// A sentinel pod runs from start to finish, which the kubelet reaches only
// after the pods it already had, and reports in two later status writes. Resync follows.
func (n *Node) Settle(ctx context.Context) {
	ginkgo.GinkgoHelper()
	n.Flush(ctx)
	n.Resync(ctx)
}

// Resync is the second half of Settle. Where generations are tracked, each live pod's is raised:
// a pod's syncs do not overlap, so when the kubelet reports the new one, the earlier are over.
//
// A new sync, like the next fault, would help a kubelet that is stuck. So it first waits for
// what the model has as due already, and it raises nothing once an Await has run out.
func (n *Node) Resync(ctx context.Context) {
	ginkgo.GinkgoHelper()
	n.run.waitOut(ctx, func(p lifecycle.Pending) bool { return p.Node == n.Name && !p.Unexplained && dueAlready(p) })
	if n.run.gaveUp() || !n.kubelet.TracksGeneration() || !n.run.apiServer.TracksGeneration() {
		return
	}
	var live history.States
	n.run.View(func(h *history.History) {
		live = h.PodsAt(h.Last).Where(func(s history.State) bool { return s.Spec.NodeName == n.Name && followsGeneration(s) })
	})
	var names []string
	for _, s := range live {
		if err := n.run.bump(ctx, s.Name); !apierrors.IsNotFound(err) {
			Must(err)
			names = append(names, s.Name)
		}
	}
	n.run.sync(ctx)
	for _, name := range names {
		n.run.Need(ctx, until.That(name+": synced again", func(h *history.History) bool { return synced(h.Pod(name)) }))
	}
}

func synced(pod *history.Pod) bool {
	s, _ := pod.States.Last()
	// The API server refuses the status of a Never pod that runs again, so its
	// generation would never follow. The journal has shown the judge enough.
	ranAgain := s.Spec.RestartPolicy == v1.RestartPolicyNever && pod.Journal.Starts(workload.Main) > 1
	return ranAgain || !followsGeneration(s) || s.Status.ObservedGeneration == s.Generation
}

func followsGeneration(s history.State) bool {
	return !s.Terminal() && !s.Deleted && s.DeletionTimestamp == nil && !s.Mirror()
}

// Flush is the first half of Settle, and leaves the generations of pods alone.
func (n *Node) Flush(ctx context.Context) {
	ginkgo.GinkgoHelper()
	sentinel := n.sentinel()
	n.run.Start(ctx, sentinel)
	n.Exit(ctx, sentinel.Name(), workload.Main, 0)
	n.run.Need(ctx, until.Terminal(sentinel.Name()))
}

func (n *Node) sentinel(options ...workload.Option) *workload.Pod {
	n.run.barriers++
	return workload.New(fmt.Sprint(invariant.SentinelPrefix, n.run.barriers), options...).On(n.Name).Once().
		With(func(p *v1.Pod) { p.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}} })
}
