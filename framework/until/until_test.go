package until_test

import (
	"io"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/until"
)

type change = func(*history.PodVersion)

func pod(name string, changes ...change) history.Record {
	version := &history.PodVersion{Metadata: metav1.ObjectMeta{Name: name}, Spec: &v1.PodSpec{}}
	for _, apply := range changes {
		apply(version)
	}
	return history.Record{Pod: version}
}

func ready(p *history.PodVersion) {
	p.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
}

func deleted(p *history.PodVersion) { p.Deleted = true }

func terminating(p *history.PodVersion) { p.Metadata.DeletionTimestamp = new(metav1.Now()) }

func phase(phase v1.PodPhase) change {
	return func(p *history.PodVersion) { p.Status.Phase = phase }
}

func generation(latest, observed int64) change {
	return func(p *history.PodVersion) { p.Metadata.Generation, p.Status.ObservedGeneration = latest, observed }
}

func running(restarts int32) change {
	return func(p *history.PodVersion) {
		p.Status.ContainerStatuses = []v1.ContainerStatus{{Name: "main", RestartCount: restarts, State: v1.ContainerState{Running: &v1.ContainerStateRunning{}}}}
	}
}

// did is a line that container main of pod a wrote.
func did(action history.Action, uptime float64) history.Record {
	return history.Record{Journal: &history.Entry{Pod: "a", Container: "main", Deed: action, Uptime: uptime}}
}

func node(name string, status v1.ConditionStatus) history.Record {
	return history.Record{Node: &history.Node{Name: name, Ready: status}}
}

// Each condition must hold after the last of its records, and not before.
func TestConditionsAreMetNoSoonerThanTheySay(t *testing.T) {
	type records = []history.Record
	start := did(history.Start, 0)
	for _, tc := range []struct {
		name      string
		condition until.Condition
		records   records
	}{
		{"Ready waits for the API", until.Ready("a"), records{start, pod("a", running(0)), pod("a", running(0), ready)}},
		{"Ready waits for the journal", until.Ready("a"), records{pod("a", running(1), ready), start, start}},
		{"Ready is of all the pods at once", until.Ready("a", "b"), records{pod("a", ready), pod("a"), pod("b", ready), pod("a", ready)}},
		{"Terminal", until.Terminal("a", "b"), records{pod("a", phase(v1.PodFailed)), pod("b", phase(v1.PodRunning)), pod("b", phase(v1.PodSucceeded))}},
		{"Decided", until.Decided("a", "b"), records{pod("b", phase(v1.PodFailed)), pod("a", phase(v1.PodPending)), pod("a", running(0), ready), start}},
		{"Gone is neither unborn nor terminating", until.Gone("a"), records{pod("a"), pod("a", terminating), pod("a", deleted)}},
		{"Running waits for the restart", until.Running("a", "main", 1), records{start, pod("a", running(0)), start, pod("a", running(1))}},
		{"Running allows more restarts", until.Running("a", "main", 1), records{pod("a", running(2)), start, start, start}},
		{"Observed", until.Observed("a"), records{pod("a", generation(3, 0)), pod("a", generation(3, 2)), pod("a", generation(3, 3))}},
		{"Did counts one action after the moment", until.Did("a", "main", history.Start, 2, history.Moment{Seq: 2}), records{start, start, did(history.Exit, 0), start}},
		{"Aged goes by the node's clock", until.Aged("a", 5*time.Second), records{did(history.Start, 100), did(history.LivenessProbe, 104.5), did(history.LivenessProbe, 105)}},
		{
			"Node", until.Node("worker", "lost", func(n history.Node) bool { return n.Ready != v1.ConditionTrue }),
			records{node("worker", v1.ConditionTrue), node("other", v1.ConditionUnknown), node("worker", v1.ConditionUnknown)},
		},
		{"All", until.All(until.Gone("a"), until.Ready("b")), records{pod("a", deleted), pod("b"), pod("b", ready)}},
		{"Any", until.Any(until.Gone("a"), until.Ready("b")), records{pod("a"), pod("b"), pod("b", ready)}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w, err := history.NewWriter(io.Discard, history.Header{})
			if err != nil {
				t.Fatal(err)
			}
			for i, record := range tc.records {
				if tc.condition.Met(w.History) {
					t.Errorf("it is met after only %d records", i)
				}
				if err := w.Write(record); err != nil {
					t.Fatal(err)
				}
			}
			if !tc.condition.Met(w.History) {
				t.Error("it is never met")
			}
		})
	}
}

func TestConditionsSayWhatWasAwaited(t *testing.T) {
	got := until.Any(until.Gone("a", "b"), until.Terminal("c")).What
	if want := "a, b: gone, or c: Succeeded or Failed"; got != want {
		t.Errorf("What = %q, want %q", got, want)
	}
}
