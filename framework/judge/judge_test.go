package judge

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podproof/podproof/framework/history"
)

func TestWhatShowsNothingIsUnexercised(t *testing.T) {
	in := func(check func(*Case)) Func { return func(j *Judge, _ *history.History) { j.Case("case", check) } }
	for want, judge := range map[string]Func{
		"found no case":       func(*Judge, *history.History) {},
		"index out of range":  func(_ *Judge, h *history.History) { _ = h.Faults[0] },
		"nothing was tested":  in(func(c *Case) { c.Note("only a note") }),
		"boom":                in(func(c *Case) { c.Expect(true, "", At{}, ""); panic("boom") }),
		"the premise":         in(func(c *Case) { c.Given(false, "the premise"); c.Expect(false, "unreached", At{}, "") }),
		"never appeared":      in(func(c *Case) { c.Pod("web") }),
		"never reached":       in(func(c *Case) { c.Mark("settled") }),
		"no fault is proven":  in(func(c *Case) { c.Fault() }),
		"was not recorded":    in(func(c *Case) { c.Node("worker", history.Moment{}) }),
		`"web" did not exist`: in(func(c *Case) { c.Final(&history.Pod{Name: "web"}) }),
	} {
		got := Run(judge, &history.History{})
		if len(got) != 1 || !strings.Contains(got[0].Unexercised, want) || len(got[0].Findings) > 0 {
			t.Errorf("got %+v, want it unexercised with %q", got, want)
		}
	}
}

func TestAFaultWithNoProofIsNoPremise(t *testing.T) {
	got := Run(func(j *Judge, _ *history.History) {
		j.Case("case", func(c *Case) { c.Expect(c.Fault().Ended, "", At{}, "") })
	}, &history.History{Faults: []history.Fault{{FaultStep: history.FaultStep{Ended: true}}}})
	if got[0].Unexercised == "" {
		t.Errorf("got %+v", got)
	}
}

func TestCasesAreApartAndRepeatsAreDropped(t *testing.T) {
	entry := func(pod string, seq int) history.Entry { return history.Entry{Pod: pod, At: history.Moment{Seq: seq}} }
	got := Run(func(j *Judge, _ *history.History) {
		j.Case("skipped", func(c *Case) { c.NotApplicable("too old") })
		j.Case("broken", func(c *Case) {
			c.Expect(false, "flap", entry("a", 1), "first %d", 1)
			c.Expect(false, "flap", entry("a", 2), "again")
			c.Expect(false, "flap", entry("b", 3), "other pod")
			c.ExpectNone(nil, "ran", "")
			c.Measure("tau", 1)
		})
	}, &history.History{})
	want := []Outcome{{Name: "skipped", NotApplicable: "too old"}, {
		Name: "broken", Checks: 4, Measurements: map[string]float64{"tau": 1},
		Findings: []Finding{
			{Symptom: "flap", Message: "first 1", Pod: "a", At: history.Moment{Seq: 1}},
			{Symptom: "flap", Message: "other pod", Pod: "b", At: history.Moment{Seq: 3}},
		},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
