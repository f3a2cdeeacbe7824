package bundle

import (
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/report"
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

const unstartedSymptoms = "startup-not-passed started-by-kubelet-restart started-as-replacement sidecar-unprobed-after-exit"

// rules is how a bundle's histories are held against its statement.
type rules interface {
	// limit takes out of a report what the bundle's maker could not have found.
	limit(*report.Report)
	// agrees reports whether a stated result is borne out by the derived one.
	agrees(id string, stated, derived guarantee.Result) bool
}

// present is today's rules, which must give just what is stated.
type present struct{}

func (present) limit(*report.Report) {}

func (present) agrees(_ string, stated, derived guarantee.Result) bool { return stated == derived }

// formatOne is the rules that format 1 was judged by, as near as the model comes to them.
type formatOne struct {
	// newer is what was taken out, in words.
	newer []string
}

func (f *formatOne) limit(rep *report.Report) {
	for i := range rep.Guarantees {
		if e := &rep.Guarantees[i]; e.Invariant {
			f.limitInvariant(e)
		}
	}
	rep.Guarantees = slices.DeleteFunc(rep.Guarantees, func(e report.Entry) bool { return e.Invariant && formatOneSymptoms[invariant.Rule(e.ID)] == "" })
}

func (f *formatOne) limitInvariant(e *report.Entry) {
	if e.KnownBugs = nil; e.Result != guarantee.NotApplicable {
		e.Result = guarantee.Held
	}
	for _, spec := range e.Specs {
		for _, c := range spec.Cases {
			for _, found := range c.Findings {
				result := guarantee.Violated
				if found.Bug != nil {
					result = guarantee.KnownBug
				}
				if !slices.Contains(strings.Fields(formatOneSymptoms[invariant.Rule(e.ID)]), found.Symptom) {
					f.note(result, e.ID, spec.Spec, found)
				} else if e.Result = guarantee.Worse(e.Result, result); found.Bug != nil {
					e.KnownBugs = append(e.KnownBugs, *found.Bug)
				}
			}
		}
	}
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
func (*formatOne) agrees(id string, stated, derived guarantee.Result) bool {
	clean := func(r guarantee.Result) bool { return r == guarantee.Held || r == guarantee.NotApplicable }
	if stated == "" || derived == "" {
		return stated == derived
	}
	return stated == derived || !clean(stated) && guarantee.Worse(stated, derived) == stated || isInvariant(id) && clean(stated) && clean(derived)
}

func isInvariant(id string) bool { return id == invariant.ID(invariant.Rule(id)) }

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
