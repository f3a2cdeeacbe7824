package guarantee

import (
	"fmt"
	"slices"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
)

// breach is a way in which a known bug breaks a rule for any pod: an invariant,
// or Tried. The symptom stands for the bug's whole course in one pod, its trigger
// included, so it tells the bug in any history, and in one that was cut short.
type breach struct{ rule, symptom string }

// Tried is the ID of the guarantee that `podproof try` judges.
const Tried = "try.workload"

func unstarted(symptom string) []breach {
	return []breach{{"invariant.ready-is-earned", symptom}, {"invariant.startup-gates-probes", symptom}, {Tried, symptom}}
}

var youngReady = breach{"invariant.ready-is-earned", invariant.YoungReadyByRestart}

// breaches holds them by the bug's ID.
var breaches = map[string][]breach{
	"142305":               unstarted(invariant.StartedByRestart),
	"142305-flap":          unstarted(invariant.StartedByRestart),
	"141155":               unstarted(invariant.StartedAsReplacement),
	"135795":               {{"invariant.ready-is-earned", invariant.ReadyByRestart}, {Tried, invariant.ReadyByRestart}, youngReady},
	"ends-with-old-status": {{"invariant.phase-matches-containers", invariant.EndedWithOldStatus}},
	"132826":               unstarted(invariant.SidecarUnprobed),
	"135795-young":         {youngReady},
	"126341":               {{"invariant.terminal-is-final", invariant.ReadmittedAfterEnd}, {Tried, invariant.ReadmittedAfterEnd}},
	"132037":               {{"invariant.host-port-exclusive", invariant.SidecarPortShared}},

	"100277":                  {{Tried, "ready-flapped"}},
	"118321":                  {{Tried, "never-pod-pending-after-power-cut"}},
	"init-rerun-unreported":   {{Tried, "init-rerun-unreported"}},
	"own-policy-lost":         {{Tried, "own-policy-lost-in-power-cut"}},
	"124586":                  {{Tried, "rejected-for-node-affinity"}},
	"133733":                  {{Tried, "container-state-appeared"}},
	"rejected-pod-readmitted": {{Tried, "container-state-appeared"}, {Tried, "rejected-again"}},
	"126650":                  {{Tried, "not-pending"}},
	"phase-flap-init":         {{Tried, "phase-flaps"}},
	"140881":                  {{Tried, "probes-stopped"}},
}

// Invariants returns the IDs of the invariants that the bug also breaks.
func (b Bug) Invariants() []string {
	var ids []string
	for _, breach := range breaches[b.ID] {
		if breach.rule != Tried {
			ids = append(ids, breach.rule)
		}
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
		finding := Finding{Symptom: f.Symptom, Message: f.Message, Pod: f.Pod, Line: f.At.Seq, Bug: bugBehind(breach{o.ID, f.Symptom}, history.Component{Version: f.Kubelet})}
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

// bugBehind returns the known bug that predicts a breach on a kubelet, or nil.
func bugBehind(b breach, kubelet history.Component) *Bug {
	for _, bug := range Bugs() {
		if slices.Contains(breaches[bug.ID], b) && bug.Affects(kubelet) {
			return &bug
		}
	}
	return nil
}
