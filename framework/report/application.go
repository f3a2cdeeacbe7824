package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/application"
)

// maxNamed is how many of a long list one line names.
const maxNamed = 3

func atMost(names []string) []string {
	if len(names) <= maxNamed+1 {
		return names
	}
	return append(slices.Clone(names[:maxNamed]), fmt.Sprintf("and %d more", len(names)-maxNamed))
}

// notInName matches what no kind, name or figure has. The verdict's line stands outside any code block.
var notInName = regexp.MustCompile(`[^A-Za-z0-9 .,-]`)

// withApplication adds to the verdict on Kubernetes what the application's has.
func (r *Report) withApplication(code int, why string) (int, string) {
	v := r.Application
	if v == nil {
		return code, why
	}
	var named []string
	broken := ""
	for _, o := range v.Outcomes {
		words := o.Gist()
		if o.Result == application.NotRecovered {
			words = o.Subject + " did not recover"
		}
		if o.Fault != "" {
			words += " after " + o.Fault
		}
		if broken = cmp.Or(broken, o.Breaks); o.Down() || o.Result == application.PartlyUp || o.Breaks != "" {
			named = append(named, notInName.ReplaceAllString(words, ""))
		}
	}
	switch list := strings.Join(atMost(named), "; "); {
	case broken != "":
		return ExitViolated, fmt.Sprintf("The application fails %s: %s. Of Kubernetes: %s", notInName.ReplaceAllString(broken, ""), list, why)
	case v.Limited && !v.Measured() && code == ExitOK:
		return ExitNoVerdict, "The application's recovery could not be measured in full. Of Kubernetes: " + why
	case list != "":
		return code, why + " But " + list + "."
	}
	return code, why
}

func (r *Report) describeApplication(t *text) {
	if r.Application == nil {
		return
	}
	for _, notice := range r.Application.Notices {
		t.line("%-20s  %s", "notice", notice)
	}
	for _, o := range r.Application.Outcomes {
		t.line("%-20s  %s", cmp.Or(o.Fault, "overall"), o)
		for _, line := range o.Log {
			t.line("%-20s    | %s", "", line)
		}
	}
}

// compareApplications takes a subject that is left down, and was not in the baseline, as worse.
func (r *Report) compareApplications(baseline *Report) {
	if r.Baseline.Timeline = baseline.Timeline; r.Application == nil || baseline.Application == nil {
		return
	}
	newlyDown := func(in, other *application.Verdict, list *[]Change, kind ChangeKind) {
		for _, o := range in.Outcomes {
			if o.Down() && !slices.ContainsFunc(other.Outcomes, func(was application.Outcome) bool { return was.Subject == o.Subject && was.Down() }) {
				*list = append(*list, Change{ID: "application", Spec: cmp.Or(o.Fault, "start"), Kind: kind, Detail: o.Gist()})
			}
		}
	}
	newlyDown(r.Application, baseline.Application, &r.Baseline.Worse, NewSymptom)
	newlyDown(baseline.Application, r.Application, &r.Baseline.Better, SymptomGone)
}
