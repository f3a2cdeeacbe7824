package guarantee

import (
	"fmt"
	"slices"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
)

// breach is a way in which a known bug breaks an invariant. The symptom stands
// for the bug's whole course in one pod, its trigger included, so it tells the
// bug in any spec's history, and in one that was cut short.
type breach struct{ invariant, symptom string }

func unstarted(symptom string) []breach {
	return []breach{{"invariant.ready-is-earned", symptom}, {"invariant.startup-gates-probes", symptom}}
}

// breaches holds them by the bug's ID. The other bugs break no invariant.
var breaches = map[string][]breach{
	"142305":      unstarted(invariant.StartedByRestart),
	"142305-flap": unstarted(invariant.StartedByRestart),
	"141155":      unstarted(invariant.StartedAsReplacement),
	"135795":      {{"invariant.ready-is-earned", invariant.ReadyByRestart}},
	"126341":      {{"invariant.terminal-is-final", invariant.ReadmittedAfterEnd}},
	"132037":      {{"invariant.host-port-exclusive", invariant.SidecarPortShared}},
}

// Invariants returns the IDs of the invariants that the bug also breaks.
func (b Bug) Invariants() []string {
	var ids []string
	for _, breach := range breaches[b.ID] {
		ids = append(ids, breach.invariant)
	}
	return slices.Compact(ids)
}

// JudgeInvariant returns the verdict on what came of an invariant in a history,
// with a case for each pod that broke it. If the history was too large to keep,
// h has only its header, and findings have no timeline.
func JudgeInvariant(h *history.History, o invariant.Outcome) Verdict {
	v := Verdict{Spec: Text(h.Guarantee, h.Name()), Result: NotApplicable}
	if o.Exercised > 0 {
		v.Result = Held
	}
	for _, f := range o.Findings {
		finding := Finding{Symptom: f.Symptom, Message: f.Message, Pod: f.Pod, Line: f.At.Seq, Bug: bugBehind(o.ID, f)}
		if !h.Last.Before(f.At) {
			finding.Evidence = evidence(h, f.Pod, f.At)
		}
		result := Violated
		if finding.Bug != nil {
			result = KnownBug
		}
		i := slices.IndexFunc(v.Cases, func(c CaseVerdict) bool { return c.Name == f.Pod })
		if i < 0 {
			i, v.Cases = len(v.Cases), append(v.Cases, CaseVerdict{Name: f.Pod})
		}
		c := &v.Cases[i]
		c.Findings, c.Checks = append(c.Findings, finding), c.Checks+1
		c.Result, v.Result = Worse(c.Result, result), Worse(v.Result, result)
	}
	if o.Unlisted > 0 {
		last := &v.Cases[len(v.Cases)-1]
		last.Notes = append(last.Notes, fmt.Sprintf("%d more findings like these are not listed", o.Unlisted))
	}
	return v
}

// bugBehind returns the known bug that predicts a finding on its pod's kubelet, or nil.
func bugBehind(id string, f invariant.Finding) *Bug {
	for _, bug := range Bugs() {
		if slices.Contains(breaches[bug.ID], breach{id, f.Symptom}) && bug.Affects(history.Component{Version: f.Kubelet}) {
			return &bug
		}
	}
	return nil
}
