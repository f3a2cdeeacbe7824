// Package contest judges pods that contend for a place on a node, against the
// reference's admission.
package contest

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/internal/harness/startorder"
	"github.com/podproof/podproof/reference/admission"
)

// The candidate kubelet's feature gates, for a spec's Gates. With GatesOff it
// runs on its defaults.
var (
	GatesOff = map[string]bool{}
	GateOn   = map[string]bool{startorder.Gate: true}
	StrictOn = map[string]bool{startorder.StrictGate: true}
)

// Contest is pods that reach a kubelet together.
type Contest struct {
	// Holders were admitted earlier.
	Holders history.States
	// Batch is the pods to admit, as they stood before the kubelet saw them.
	Batch history.States
	Order admission.Order
}

// AtRestart returns the contest among the named pods as the restarted kubelet
// found them: as they were when it went down, or were created while it was.
func AtRestart(c *judge.Case, order admission.Order, names ...string) Contest {
	k := Contest{Order: order}
	fault := c.Fault()
	for _, name := range names {
		pod := c.Pod(name)
		c.Given(pod.States[0].At.Before(fault.End), "pod %q came after the kubelet was back", name)
		k.Batch = append(k.Batch, pod.States.From(fault.Begin)[0])
	}
	return k
}

// Judge expects each pod of the batch to end as the reference says, by both
// witnesses, and returns that outcome.
func (k Contest) Judge(c *judge.Case) admission.Outcome {
	first := k.Batch[0]
	node := admission.Node{Allocatable: c.Node(first.Spec.NodeName, first.At).Allocatable, Pods: k.Holders.Objects()}
	outcomes, err := admission.Batch(node, k.Batch.Objects(), k.Order)
	c.Given(err == nil, "the reference has no answer: %v", err)
	c.Given(len(outcomes) == 1, "equal creation times allow %d outcomes, so none shows the order", len(outcomes))

	for _, admitted := range outcomes[0].Admitted {
		pod := c.Pod(admitted.Name)
		final := c.Final(pod)
		if c.Expect(!final.Terminal(), "winner-rejected", final,
			"Pod %q should have been admitted, but is %s: %s", pod.Name, final.Status.Phase, final.Status.Message) {
			c.Expect(len(pod.Journal.Did(history.Start)) > 0, "winner-not-started", final, "Pod %q was admitted but never started.", pod.Name)
		}
	}
	for _, rejection := range outcomes[0].Rejected {
		k.judgeLoser(c, rejection, slices.Concat(k.Holders.Objects(), outcomes[0].Admitted))
	}
	return outcomes[0]
}

func (k Contest) judgeLoser(c *judge.Case, rejection admission.Rejection, holders []*v1.Pod) {
	pod := c.Pod(rejection.Pod.Name)
	final := c.Final(pod)
	if !c.Expect(final.Status.Phase == v1.PodFailed, "loser-admitted", final,
		"Pod %q should have been rejected with %s (%s), but is %s.", pod.Name, rejection.Reason, particulars(rejection, holders), final.Status.Phase) {
		return
	}
	c.Expect(final.Status.Reason == rejection.Reason, "wrong-reason", final,
		"Pod %q failed with reason %q; expected %q.", pod.Name, final.Status.Reason, rejection.Reason)
	before, _ := k.Batch.First(func(s history.State) bool { return s.Name == pod.Name })
	c.ExpectNone(pod.Journal.Did(history.Start).After(before.At), "loser-started", "Pod %q was rejected, yet it started", pod.Name)
}

func particulars(rejection admission.Rejection, holders []*v1.Pod) string {
	for _, holder := range holders {
		if port := admission.SharedPort(rejection.Pod, holder); port != "" {
			return fmt.Sprintf("pod %q holds the host port %s", holder.Name, port)
		}
	}
	return rejection.Message
}
