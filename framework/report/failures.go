package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
)

// Failure is one reason that a run did not pass, in a line.
type Failure struct {
	Result guarantee.Result
	// ID and Spec say where the report has the rest. They are empty for what is about no one spec.
	ID, Spec string
	Text     string
}

// Failures lists each spec that keeps the run from passing. With a baseline, those are what got worse.
func (r *Report) Failures() (all []Failure) {
	for _, result := range []guarantee.Result{guarantee.Violated, guarantee.KnownBug, guarantee.Inconclusive} {
		for _, e := range r.Guarantees {
			for _, spec := range e.Specs {
				// A spec that never ran is told of by the run's problem.
				if spec.Result == result && r.specFails(e, spec) && !r.toldElsewhere(e) && (spec.History != "" || len(r.Problems) == 0) {
					all = append(all, Failure{result, e.ID, spec.Spec, r.gist(spec)})
				}
			}
		}
	}
	if r.Baseline != nil {
		for _, c := range r.Baseline.Worse {
			if !slices.ContainsFunc(all, func(f Failure) bool { return f.ID == c.ID && withoutNode(f.Spec) == c.Spec }) {
				all = append(all, Failure{Result: guarantee.Violated, Text: c.String()})
			}
		}
	}
	if r.Application != nil {
		for _, o := range r.Application.Outcomes {
			if o.Breaks != "" {
				all = append(all, Failure{Result: guarantee.Violated, Text: strings.TrimSpace(o.Fault + " " + o.Gist())})
			}
		}
	}
	return all
}

func withoutNode(spec string) string {
	name, _, _ := strings.Cut(spec, "@")
	return name
}

func (r *Report) specFails(e Entry, spec Spec) bool {
	if r.Baseline != nil {
		return slices.ContainsFunc(r.Baseline.Worse, func(c Change) bool { return c.ID == e.ID && c.Spec == withoutNode(spec.Spec) })
	}
	return spec.Result != guarantee.KnownBug || r.Strict
}

// gist is a spec's first finding that counts, or its reason.
func (r *Report) gist(spec Spec) string {
	findings := slices.DeleteFunc(spec.Findings(), func(f guarantee.Finding) bool { return f.Bug != nil && spec.Result != guarantee.KnownBug })
	switch len(findings) {
	case 0:
		first, _, _ := strings.Cut(spec.Reason, "\n")
		return first
	case 1:
		return findings[0].Message
	}
	return fmt.Sprintf("%s (%d more)", findings[0].Message, len(findings)-1)
}

// failureList shortens the lines until all fit in limit. Their IDs always stay.
func (r *Report) failureList(limit int) string {
	for width := 400; ; width /= 2 {
		var t text
		for _, f := range r.Failures() {
			words := []rune(strings.ReplaceAll(f.Text, "\n", " "))
			if len(words) > width && f.ID != "" {
				words = append(words[:width], '…')
			}
			t.line("%-12s  %s", f.Result, strings.TrimPrefix(strings.TrimSpace(f.ID+" "+f.Spec)+": "+string(words), ": "))
		}
		if t.Len() <= limit || width == 0 {
			return t.String()
		}
	}
}

// kubeletCaveats says which kubelets ran, with the digest that tells one build from another.
func (r *Report) kubeletCaveats() []string {
	var names []string
	candidates := map[string]bool{}
	for _, e := range r.Guarantees {
		for _, k := range e.Kubelets {
			name := fmt.Sprintf("%s (%.19s)", k.Version, k.Digest)
			names, candidates[name] = appendNew(names, name), candidates[name] || k.Candidate
		}
	}
	for i, name := range names {
		if candidates[name] {
			names[i] = "podproof's candidate " + name
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"The kubelet was " + strings.Join(names, ", and in some specs ") + "."}
}
