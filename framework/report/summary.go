package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/invariant"
)

// Explain tells why a spec did not hold, with the evidence. It is empty for one that did.
func Explain(v guarantee.Verdict) string {
	return explain(v, true)
}

func explain(v guarantee.Verdict, withKnownBugs bool) string {
	var t text
	if v.Reason != "" {
		t.line("  %s: %s", v.Spec, v.Reason)
	}
	for _, c := range v.Cases {
		first := true
		for _, f := range c.Findings {
			if f.Bug != nil && !withKnownBugs {
				continue
			}
			t.line("  %s, case %s: %s", v.Spec, c.Name, f.Message)
			// Later findings of a case mostly follow from its first.
			for i := 0; first && i < len(f.Evidence); i++ {
				t.line("    %s", f.Evidence[i])
			}
			for i := 0; first && i < len(f.KubeletLog); i++ {
				t.line("    kubelet %s", f.KubeletLog[i])
			}
			first = false
			if f.Bug != nil {
				t.line("    Known bug: %s", f.Bug.Link)
			}
		}
	}
	return t.String()
}

// Summary returns the end of the terminal output. artifacts is the folder that
// the paths of histories are relative to.
func (r *Report) Summary(artifacts string) string {
	var t text
	if r.describeTimeline(&t); t.Len() > 0 {
		t.line("")
	}
	for _, result := range []guarantee.Result{guarantee.NotApplicable, guarantee.KnownBug, guarantee.Inconclusive, guarantee.Violated} {
		for _, e := range r.Guarantees {
			if e.Result == result && e.needsDetail() && !r.toldElsewhere(e) {
				r.describe(&t, e, artifacts)
			}
		}
	}
	r.observations(&t)
	r.notJudged(&t)
	r.describeCoverage(&t)
	r.changes(&t)
	r.problems(&t)
	if a := r.Application; a != nil && len(a.Outcomes)+len(a.Notices) > 0 {
		t.line("")
		r.describeApplication(&t)
	}
	t.line("")
	r.tallies(&t)
	word, why := r.Conclusion()
	t.line("%s (exit %d). %s", strings.ToUpper(word), r.ExitCode(), why)
	return t.String()
}

// needsDetail is false for what is only tallied: what held, and an invariant that a narrow run did not exercise.
func (e Entry) needsDetail() bool {
	return e.Result != guarantee.Held && (!e.Invariant || e.Result != guarantee.NotApplicable)
}

// toldElsewhere reports whether an entry is that of `podproof try`, and has only findings that the invariants have too.
func (r *Report) toldElsewhere(e Entry) bool {
	return e.ID == guarantee.Tried && r.has(func(other Entry) bool { return other.Invariant && other.Result == e.Result }) &&
		!slices.ContainsFunc(e.Specs, func(s Spec) bool {
			return s.Result == guarantee.Inconclusive || slices.ContainsFunc(s.Findings(), func(f guarantee.Finding) bool { return f.Rule == "" })
		})
}

// Again returns the command that runs some guarantees alone. It leaves out an
// ID that a shell would interpret: IDs come from files, and people paste the command.
func (r *Report) Again(ids ...string) string {
	ids = slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id string) bool { return !plainID.MatchString(id) })
	if len(ids) == 0 {
		return ""
	}
	if known, _ := guarantee.Find(ids[0]); known.Unlisted {
		return r.Command
	}
	return cmp.Or(r.Command, "podproof run") + " --focus " + strings.Join(slices.Compact(ids), " --focus ")
}

var plainID = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)

func (r *Report) changes(t *text) {
	if r.Baseline == nil {
		return
	}
	for _, c := range r.Baseline.Worse {
		t.line("%-14s  %s", "worse", c)
	}
	for _, c := range r.Baseline.Better {
		t.line("%-14s  %s", "better", c)
	}
}

func (r *Report) problems(t *text) {
	for _, problem := range r.Problems {
		t.line("")
		t.line("No verdict: %s", problem)
	}
}

func (r *Report) tallies(t *text) {
	for _, caveat := range r.Caveats() {
		t.line("%s", caveat)
	}
	r.tally(t, "Kubernetes "+r.Kubernetes, func(e Entry) bool { return !e.CandidateOnly && !e.Invariant })
	r.tally(t, "Priority gates, on the candidate kubelet", func(e Entry) bool { return e.CandidateOnly })
	r.tally(t, "Invariants", func(e Entry) bool { return e.Invariant })
	if count := r.NotJudged(); count > 0 {
		t.line("Not judged: %d (one for each pod, rule and reason)", count)
	}
	if c := r.Baseline; c != nil {
		t.line("Against the baseline: %d worse, %d better", len(c.Worse), len(c.Better))
	}
}

// NotJudged counts the times that a history could not tell whether a pod kept a rule.
func (r *Report) NotJudged() (count int) {
	for _, e := range r.Guarantees {
		for _, pods := range e.NotJudged {
			count += pods
		}
	}
	return count
}

// notJudged has a line for each reason, with its rules and their counts of pods.
func (r *Report) notJudged(t *text) {
	rules := map[string][]string{}
	for _, e := range r.Guarantees {
		for why, pods := range e.NotJudged {
			rules[why] = append(rules[why], fmt.Sprintf("%s (%d)", invariant.Rule(e.ID), pods))
		}
	}
	for _, why := range slices.Sorted(maps.Keys(rules)) {
		t.line("%-14s  %s: %s", "not judged", why, strings.Join(rules[why], ", "))
	}
}

// Caveats says what a reader must know of the run to weigh its verdict.
func (r *Report) Caveats() (caveats []string) {
	if r.Product != "" {
		caveats = append(caveats, fmt.Sprintf("Product %q. %s", r.Product, Notice))
	}
	if r.Shard != nil {
		caveats = append(caveats, fmt.Sprintf("This is shard %d of %d; `podproof report` merges them.", r.Shard.Index, r.Shard.Count))
	}
	if len(r.Repeated) > 0 {
		caveats = append(caveats, "Only these specs were run again, and the other results are an earlier run's: "+strings.Join(r.Repeated, ", "))
	}
	if r.Coverage != nil && r.Coverage.OnlyRelevant {
		caveats = append(caveats, "Only the specs that are most relevant to the changed files were run.")
	}
	if r.Baseline != nil && r.Baseline.NotCompared > 0 {
		caveats = append(caveats, fmt.Sprintf("This run selected only some specs. The baseline's other %d are not compared.", r.Baseline.NotCompared))
	}
	return slices.Concat(caveats, r.kubeletCaveats(), r.nodeCaveats())
}

func (r *Report) describe(t *text, e Entry, artifacts string) {
	if e.Result == guarantee.Inconclusive && !slices.ContainsFunc(e.Specs, func(s Spec) bool { return s.History != "" }) && len(r.Problems) > 0 {
		return // It never ran, and the problem says why.
	}
	t.line("%-14s  %s", e.Result, e.ID)
	var aside string
	if e.Result != guarantee.KnownBug {
		aside = "Also seen, and not the cause of this result: "
	}
	for _, bug := range e.KnownBugs {
		t.line("  %s%s: %s", aside, bug.Title, bug.Link)
	}
	if e.Result == guarantee.NotApplicable {
		t.line("  %s", e.Reason)
		return
	}
	if e.Result == guarantee.KnownBug && !r.Strict {
		return
	}
	t.line("  Must hold: %s", e.Claim)
	focus := e.ID
	for _, spec := range e.Specs {
		if account := explain(spec.Verdict, r.Strict); account != "" && spec.Result != guarantee.NotApplicable {
			t.WriteString(account)
			if e.Invariant {
				focus, _, _ = strings.Cut(spec.Spec, " ") // It has no specs of its own to run.
			}
			if spec.History != "" {
				t.line("    History: %s (%s)", filepath.Join(artifacts, spec.History), strings.Join(append([]string{cmp.Or(spec.kubernetes, r.Kubernetes)}, spec.Nodes...), ", "))
			}
		}
	}
	if again := r.Again(focus); again != "" {
		if r.Command == "" {
			again += "  # Add the run's own flags, such as --kubelet: they are not on record."
		}
		t.line("  Again: %s", again)
	}
}

// observations lists what the specs measured or noted, whatever their result.
func (r *Report) observations(t *text) {
	var simulated []string
	for _, e := range r.Guarantees {
		for _, spec := range e.Specs {
			simulated = append(simulated, spec.SimulatedFaults...)
			if spec.Result == guarantee.NotApplicable && e.Result != spec.Result {
				t.line("%-14s  %s: %s", spec.Result, guarantee.Text(e.ID, spec.Spec), spec.Reason)
			}
			var noted []string
			for _, c := range spec.Cases {
				where := guarantee.Text(e.ID, spec.Spec)
				for _, name := range slices.Sorted(maps.Keys(c.Measurements)) {
					t.line("%-14s  %s: %s = %.2f", "measured", where, name, c.Measurements[name])
				}
				for _, note := range c.Notes {
					if !slices.Contains(noted, note) {
						noted = append(noted, note)
						t.line("%-14s  %s: %s", "noted", where, note)
					}
				}
				for _, bug := range c.BugsNotSeen {
					t.line("%-14s  %s: a known bug did not show, and may be fixed: %s", "noted", where, bug.Link)
				}
			}
		}
	}
	if slices.Sort(simulated); len(simulated) > 0 {
		t.line("%-14s  %s: the node's own boot does not run again", "simulated", strings.Join(slices.Compact(simulated), ", "))
	}
}

func (r *Report) tally(t *text, title string, counted func(Entry) bool) {
	part := Report{Guarantees: slices.DeleteFunc(slices.Clone(r.Guarantees), func(e Entry) bool { return !counted(e) })}
	var counts []string
	for _, result := range guarantee.Results() {
		if n := part.Count(result); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, result))
		}
	}
	if len(counts) > 0 {
		t.line("%s: %s", strings.TrimSpace(title), strings.Join(counts, ", "))
	}
}

type text struct{ strings.Builder }

func (t *text) line(format string, args ...any) {
	t.WriteString(Line(format, args...))
}

// Line formats a line for a terminal, in which words from a cluster stay words:
// no escape sequence gets through, and no new line starts at the margin.
func Line(format string, args ...any) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...))
	return strings.ReplaceAll(plain, "\n", "\n      ") + "\n"
}
