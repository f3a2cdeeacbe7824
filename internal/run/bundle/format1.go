package bundle

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/reference/lifecycle"
)

// formatOneSymptoms are all that the invariants could find when bundles had format 1.
var formatOneSymptoms = map[lifecycle.RuleID]string{
	lifecycle.TerminalIsFinal: "phase-changed readmitted-after-end started-after-end",
	lifecycle.ContainerEnd:    "running-again exit-code-changed",
	lifecycle.RestartCount:    "count-fell count-not-raised count-raised-alone count-differs",
	lifecycle.Generation:      "ahead fell condition-ahead condition-fell",
	lifecycle.ReadyIsEarned: "ready-before-done not-running ready-before-started readiness-not-passed ready-by-kubelet-restart " +
		"young-ready-by-kubelet-restart " + unstartedSymptoms,
	lifecycle.StartupGates:  unstartedSymptoms,
	lifecycle.ReadyNeeds:    "ready-without-containers container-unready",
	lifecycle.InitOrder:     "before-init before-sidecar without-sidecar",
	lifecycle.HostPorts:     "port-shared sidecar-port-shared",
	lifecycle.NoUnexplained: "stopped killed",
	lifecycle.EndPhase:      "still-running ended-with-old-status succeeded-in-failure failed-in-success",
	lifecycle.StartTime:     "start-time-changed",
	lifecycle.QOSClass:      "qos-class-changed",
	lifecycle.WellFormed:    "malformed",
}

// formatOneSpecSymptoms are what else the specs' own judges could find then, by the rules that have it now.
var formatOneSpecSymptoms = map[lifecycle.RuleID]string{
	lifecycle.ContainersKept:   "rejected rejected-for-node-affinity ip-changed container-state-changed",
	lifecycle.ReadinessKept:    "ready-flapped young-ready-flapped ready-flapped-unprobed pod-ready-flapped",
	lifecycle.EndedStaysEnded:  "outcome-changed readmitted-after-end container-state-appeared container-state-changed rejected-again",
	lifecycle.PhaseFollowsInit: "not-pending phase-flaps phase-flaps-before-sidecar",
	lifecycle.ProbesToTheEnd:   "probes-stopped stayed-ready",
	lifecycle.ProbesTakeEffect: "stays-started stays-ready",
	lifecycle.StatusIsTrue:     "wrong-exit-code exit-lost exit-made-up",
	lifecycle.RestartPolicy:    "ran-again",
}

const unstartedSymptoms = "startup-not-passed started-by-kubelet-restart started-as-replacement sidecar-unprobed-after-exit"

// formatOne is the rules that format 1 was judged by, as near as the model comes to them.
// A nil one stands for today's rules, which must give just what is stated.
type formatOne struct {
	// newer is what was taken out, in words.
	newer []string
}

// limit takes out of a report what the bundle's maker could not have found.
func (f *formatOne) limit(rep *report.Report) {
	if f == nil {
		return
	}
	for i := range rep.Guarantees {
		f.limitEntry(&rep.Guarantees[i])
	}
	rep.Guarantees = slices.DeleteFunc(rep.Guarantees, func(e report.Entry) bool { return e.Invariant && formatOneSymptoms[invariant.Rule(e.ID)] == "" })
}

func (f *formatOne) limitEntry(e *report.Entry) {
	if e.Result != guarantee.Violated && e.Result != guarantee.KnownBug {
		return
	}
	e.KnownBugs, e.Result = nil, guarantee.Held
	for _, spec := range e.Specs {
		if spec.Result == guarantee.Inconclusive || slices.ContainsFunc(spec.Cases, func(c guarantee.CaseVerdict) bool { return c.Result == guarantee.Inconclusive }) {
			e.Result = guarantee.Worse(e.Result, guarantee.Inconclusive)
		}
		for _, found := range spec.Findings() {
			result := guarantee.Violated
			if found.Bug != nil {
				result = guarantee.KnownBug
			}
			if isNewer(found, e.Invariant) {
				f.note(result, e.ID, spec.Spec, found)
			} else if e.Result = guarantee.Worse(e.Result, result); found.Bug != nil {
				e.KnownBugs = append(e.KnownBugs, *found.Bug)
			}
		}
	}
}

func isNewer(found guarantee.Finding, ofInvariant bool) bool {
	older := formatOneSymptoms[found.Rule]
	if !ofInvariant {
		older += " " + formatOneSpecSymptoms[found.Rule]
	}
	return found.Rule != "" && !slices.Contains(strings.Fields(older), found.Symptom)
}

// newerHistory returns a history in the bundle that no maker of format 1 can have written, if there is one.
func newerHistory(dir artifacts.Dir, s *Statement) (name string, has bool) {
	for _, name := range keysOf(s.Files) {
		if !strings.HasPrefix(name, report.HistoryDir+"/") || !filepath.IsLocal(name) {
			continue
		}
		h, _ := history.ReadFile(dir.Path(name)) // What is wrong with it is found later.
		for r := range h.Records() {
			if r.FormatVersion > 1 {
				return name, true
			}
		}
	}
	return "", false
}

func (f *formatOne) note(result guarantee.Result, id, spec string, found guarantee.Finding) {
	line := string(result) + ": " + id + " in " + spec + ": " + found.Message
	if found.Bug != nil {
		line = string(result) + ": " + id + ": " + found.Bug.Title + ": " + found.Bug.Link
	}
	if !slices.Contains(f.newer, line) {
		f.newer = append(f.newer, line)
	}
}

// agrees lets the old rules have been the harsher, since no one forges a failure, and have counted an invariant's exercise otherwise.
func (f *formatOne) agrees(id string, stated, derived guarantee.Result) bool {
	clean := func(r guarantee.Result) bool { return r == guarantee.Held || r == guarantee.NotApplicable }
	if f == nil || stated == "" || derived == "" {
		return stated == derived
	}
	return stated == derived || !clean(stated) && guarantee.Worse(stated, derived) == stated || id == invariant.ID(invariant.Rule(id)) && clean(stated) && clean(derived)
}

// forgiveRenamedBugs leaves out of the exceptions the bugs of each guarantee that is stated as not
// held. Which bug explains a finding goes by its range, and the ranges have been corrected since.
func forgiveRenamedBugs(stated, derived Node, exceptions ...map[string]string) {
	for _, bug := range slices.Concat(stated.KnownBugs, derived.KnownBugs) {
		listed := slices.ContainsFunc(stated.KnownBugs, func(b KnownBug) bool { return b.Guarantee == bug.Guarantee })
		for _, all := range exceptions {
			if listed || stated.Guarantees[bug.Guarantee] == guarantee.Violated {
				delete(all, bug.String())
			}
		}
	}
}
