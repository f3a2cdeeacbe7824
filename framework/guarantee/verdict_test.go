package guarantee

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/judge"
)

const (
	unready = "restart.unready-stays-unready"
	ports   = "ports.conflict-rules"
)

// The suites are not linked in, so these tests give two real IDs a judge that
// makes a case of each mark, with the symptom that the mark names.
func init() {
	for _, id := range []string{unready, ports} {
		Register(Entry{Guarantee: Guarantee{ID: id}, Specs: []Spec{{Name: "scripted", Judge: func(j *judge.Judge, h *history.History) {
			for _, mark := range h.Marks {
				j.Case(mark.Name, func(c *judge.Case) {
					if symptom, tested := mark.Facts["symptom"]; tested {
						c.Expect(symptom == "", symptom, judge.At(mark.At), "it broke")
					}
				})
			}
		}}}})
	}
}

func scripted(id, subCase, symptom string, kubelets ...string) *history.History {
	h := &history.History{
		Header: history.Header{Guarantee: id, Spec: "scripted"}, End: &history.End{},
		Marks: []history.Mark{{Name: subCase, Facts: map[string]string{"symptom": symptom}}},
	}
	for _, version := range kubelets {
		h.Kubelets = append(h.Kubelets, history.Kubelet{Component: history.Component{Version: version}})
	}
	return h
}

func TestAKnownBugNeedsItsVersionCaseAndSymptom(t *testing.T) {
	for _, test := range []struct {
		h   *history.History
		bug string
	}{
		{scripted(unready, "readiness-tcp", "ready-flaps", "v1.33.9-vendor"), "135795"},
		{scripted(ports, "sidecar-holds", "loser-admitted", "v1.33.5-vendor"), "132037"},
		{scripted(ports, "sidecar-holds", "loser-admitted", "v1.33.6"), ""},
		{scripted(ports, "sidecar-holds", "loser-admitted", "v1.34.0-alpha.1"), ""},
		{scripted(ports, "sidecar-holds", "winner-rejected", "v1.33.4"), ""},
		{scripted(ports, "other-case", "loser-admitted", "v1.33.4"), ""},
		{scripted(unready, "sidecar-holds", "loser-admitted", "v1.33.4"), ""},
		{scripted(ports, "sidecar-holds", "loser-admitted", "v1.37.2", "v1.33.4"), ""},
		{scripted(ports, "sidecar-holds", "loser-admitted", "unknown"), ""},
		{scripted(ports, "sidecar-holds", "loser-admitted"), ""},
	} {
		v := Judge(test.h)
		bug := v.Cases[0].Findings[0].Bug
		if test.bug == "" && (v.Result != Violated || bug != nil) || test.bug != "" && (v.Result != KnownBug || bug.ID != test.bug) {
			t.Errorf("%v on %v is %s with the bug %v, want %q", test.h.Marks, test.h.Kubelets, v.Result, bug, test.bug)
		}
	}
}

func TestAViolationOutranksAKnownBugBesideIt(t *testing.T) {
	h := scripted(ports, "sidecar-holds", "loser-admitted", "v1.33.4")
	h.Marks = append(h.Marks, scripted(ports, "other-case", "loser-admitted").Marks...)
	if v := Judge(h); v.Result != Violated {
		t.Errorf("got %s", v.Result)
	}
}

func TestABugThatDoesNotShowIsReportedUnlessRacy(t *testing.T) {
	if v := Judge(scripted(unready, "startup", "", "v1.37.2")); v.Result != Held || len(v.Cases[0].BugsNotSeen) != 1 {
		t.Errorf("got %+v", v)
	}
	if v := Judge(scripted(unready, "readiness", "", "v1.33.4")); v.Result != Held || len(v.Cases[0].BugsNotSeen) != 0 {
		t.Errorf("got %+v", v)
	}
}

func TestADoubtfulHistoryIsInconclusive(t *testing.T) {
	silent := []history.Node{{At: history.Moment{Seq: 5}, Name: "worker", Ready: v1.ConditionUnknown}}
	for want, spoil := range map[string]func(*history.History){
		"cut short":          func(h *history.History) { h.End = nil },
		"interrupted":        func(h *history.History) { h.End.Aborted = "interrupted" },
		"pods has a gap":     func(h *history.History) { h.Gaps = []history.Gap{{Source: "pods"}} },
		"has no spec":        func(h *history.History) { h.Spec = "from-the-future" },
		"nothing was tested": func(h *history.History) { h.Marks[0].Facts = nil },
		"did not intend":     func(h *history.History) { h.Nodes = silent },
	} {
		h := scripted(ports, "case", "")
		spoil(h)
		if v := Judge(h); v.Result != Inconclusive || !strings.Contains(v.Reason, want) {
			t.Errorf("got %s (%s), want it inconclusive with %q", v.Result, v.Reason, want)
		}
	}
	h := scripted(ports, "case", "")
	h.Nodes, h.Faults = silent, []history.Fault{{FaultStep: history.FaultStep{Node: "worker", Outage: true}}}
	if v := Judge(h); v.Result != Held {
		t.Errorf("an intended outage gave %s (%s)", v.Result, v.Reason)
	}
}

func TestAnInvariantsFindingNeedsTheBugsSymptomAndVersion(t *testing.T) {
	const ready = "invariant.ready-is-earned"
	for _, test := range []struct{ id, symptom, kubelet, bug string }{
		{ready, invariant.StartedByRestart, "v1.38.0-alpha.1", "142305"},
		{ready, invariant.StartedByRestart, "v1.33.9-vendor", "142305-flap"},
		{ready, invariant.StartedAsReplacement, "v1.37.2", "141155"},
		{ready, invariant.StartedAsReplacement, "v1.34.3", ""},
		{ready, invariant.ReadyByRestart, "v1.37.2", ""},
		{ready, invariant.StartedByRestart, "", ""},
		{ready, "startup-not-passed", "v1.37.2", ""},
		{"invariant.init-order", invariant.StartedByRestart, "v1.37.2", ""},
	} {
		v := JudgeInvariant(&history.History{}, invariant.Outcome{
			ID: test.id, Exercised: 1, Findings: []invariant.Finding{{Symptom: test.symptom, Kubelet: test.kubelet}},
		})
		bug := v.Cases[0].Findings[0].Bug
		if test.bug == "" && v.Result != Violated || test.bug != "" && (v.Result != KnownBug || bug.ID != test.bug) {
			t.Errorf("%+v is %s with the bug %v", test, v.Result, bug)
		}
	}
}

func TestACertificationDoesNotFailOnWhatOnlyTheCodePromises(t *testing.T) {
	o := invariant.Outcome{ID: "invariant.restart-count", Exercised: 1, Findings: []invariant.Finding{{Symptom: "wrong-count-after-power-cut", Pod: "web"}}}
	if v := JudgeInvariant(&history.History{}, o); v.Result != Violated {
		t.Errorf("in a plain run it is %s", v.Result)
	}
	if v := JudgeInvariant(&history.History{Header: history.Header{OnNode: "worker"}}, o); v.Result != Held || len(v.Cases[0].Notes) != 1 {
		t.Errorf("in a certification it is %+v", v)
	}
}

func TestAWaitThatRanOutIsJudgedAndNamesItsCondition(t *testing.T) {
	for observed, want := range map[int64]Result{0: Inconclusive, 2: Violated} {
		h := &history.History{}
		for i, r := range []history.Record{
			{Header: &history.Header{Guarantee: ports, Spec: "scripted"}},
			{Pod: &history.PodVersion{Metadata: metav1.ObjectMeta{Name: "web", Generation: 1}, Spec: &v1.PodSpec{}, Status: v1.PodStatus{ObservedGeneration: observed}}},
			{End: &history.End{Aborted: "waited in vain until web: Ready", Unmet: "web: Ready"}},
		} {
			r.Seq = i + 1
			if err := h.Add(r); err != nil {
				t.Fatal(err)
			}
		}
		if v := Judge(h); v.Result != want || !strings.Contains(fmt.Sprint(v), "until web: Ready") {
			t.Errorf("got %+v, want it %s", v, want)
		}
	}
}

func TestProfiles(t *testing.T) {
	stock, candidate := []Spec{{}}, []Spec{{Candidate: true}}
	for _, test := range []struct {
		entry Entry
		want  []Profile
	}{
		{Entry{Specs: stock}, []Profile{Default, Gate, Node}},
		{Entry{Guarantee{ControlPlane: true}, stock}, []Profile{Default, Gate}},
		{Entry{Specs: candidate}, []Profile{Default}},
		{Entry{Guarantee{Disputed: true}, stock}, nil},
	} {
		if got := slices.DeleteFunc([]Profile{Default, Gate, Node}, func(p Profile) bool { return !p.Requires(test.entry) }); !slices.Equal(got, test.want) {
			t.Errorf("%+v is required by %v", test.entry, got)
		}
	}
}

func TestASpecThatWaitedInVainDoesNotHold(t *testing.T) {
	h := scripted(ports, history.GaveUp, "")
	h.Marks[0].Facts["until"] = "web: Ready"
	if v := Judge(h); v.Result != Inconclusive || !strings.Contains(v.Reason, "until web: Ready") {
		t.Errorf("got %+v", v)
	}
}
