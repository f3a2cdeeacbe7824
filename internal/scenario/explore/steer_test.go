package explore

import (
	"io"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/scenario"
)

var plain = &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: v1.PodSpec{NodeName: "node", Containers: []v1.Container{{Name: "main"}}}}

// stoppedBy returns a history in which a fault meets a pod with no running container, which then waits for a reason.
func stoppedBy(t *testing.T, f fault.Fault, reason string) *history.History {
	t.Helper()
	waiting := func(reason string) history.Record {
		status := v1.ContainerStatus{Name: "main", State: v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: reason}}}
		return history.Record{Pod: &history.PodVersion{Metadata: plain.ObjectMeta, Spec: &plain.Spec, Status: v1.PodStatus{Phase: v1.PodPending, ContainerStatuses: []v1.ContainerStatus{status}}}}
	}
	w, err := history.NewWriter(io.Discard, history.Header{})
	for _, r := range []history.Record{
		waiting("ContainerCreating"), {Fault: &history.FaultStep{Name: f.Name, Node: "node"}}, {Fault: &history.FaultStep{Name: f.Name, Node: "node", Ended: true}}, waiting(reason),
	} {
		if err == nil {
			err = w.Write(r)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return w.History
}

func TestTheSearchPrefersWhatKeepsShowingNewTransitions(t *testing.T) {
	c := newCoverage(fault.InScenarios())
	for _, reason := range []string{"A", "B", "C"} {
		c.add(stoppedBy(t, fault.KubeletKill, "Same"))
		c.add(stoppedBy(t, fault.PowerCut, reason))
	}
	novelty := func(f fault.Fault) float64 {
		return c.novelty(scenario.New(scenario.Step{Create: &scenario.Object{Manifest: plain}}, scenario.Step{Fault: f.Name}))
	}
	if spent, fruitful, untried := novelty(fault.KubeletKill), novelty(fault.PowerCut), novelty(fault.RuntimeRestart); spent >= fruitful || spent >= untried {
		t.Errorf("a fault that repeats itself scores %v, one that does not %v, and one that is untried %v", spent, fruitful, untried)
	}
	if want := 2 + 4; len(c.transitions) != want {
		t.Errorf("got the transitions %v; want %d", c.transitions, want)
	}
}
