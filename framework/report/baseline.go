package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/guarantee"
)

// Comparison is how a run differs from its baseline.
type Comparison struct {
	Worse  []Change `json:"worse"`
	Better []Change `json:"better"`
	// NotCompared counts the baseline's specs that the run's selection leaves out.
	NotCompared int `json:"notCompared,omitempty"`
	// Timeline is the baseline's, for `podproof try`.
	Timeline []application.PodTimeline `json:"timeline,omitempty"`
}

// Change is one difference, in one spec.
type Change struct {
	// ID is the guarantee or the invariant.
	ID     string     `json:"id"`
	Spec   string     `json:"spec"`
	Kind   ChangeKind `json:"kind"`
	Detail string     `json:"detail"`
}

// ChangeKind is a way of getting worse or better.
type ChangeKind string

// The first three kinds are worse, and the last two better.
const (
	NewSymptom      ChangeKind = "new-symptom"
	NoLongerRuns    ChangeKind = "no-longer-runs"
	NowInconclusive ChangeKind = "now-inconclusive"
	SymptomGone     ChangeKind = "symptom-gone"
	NowRuns         ChangeKind = "now-runs"
)

func (c Change) String() string {
	return fmt.Sprintf("%s: %s: %s", guarantee.Text(c.ID, c.Spec), c.Kind, c.Detail)
}

func (c *Comparison) worse(kind ChangeKind) bool {
	return slices.ContainsFunc(c.Worse, func(change Change) bool { return change.Kind == kind })
}

type specKey struct{ id, spec string }

// specOutcome is what came of a spec, on all the nodes that it ran on.
type specOutcome struct {
	result guarantee.Result
	reason string
	// judged holds the sub-cases that had a verdict.
	judged   map[string]bool
	symptoms map[symptom]guarantee.Finding
}

// symptom is what two runs must share to show the same thing. A known bug's
// symptom that is no longer explained by it is another.
type symptom struct {
	subCase, name string
	known         bool
}

func specOutcomes(r *Report) map[specKey]*specOutcome {
	all := map[specKey]*specOutcome{}
	for _, e := range r.Guarantees {
		for _, spec := range e.Specs {
			key := specKey{e.ID, withoutNode(spec.Spec)} // Node names differ from run to run.
			if all[key] == nil {
				all[key] = &specOutcome{judged: map[string]bool{}, symptoms: map[symptom]guarantee.Finding{}}
			}
			all[key].add(spec, e.Invariant)
		}
	}
	return all
}

func (s *specOutcome) add(spec Spec, invariant bool) {
	if worse := guarantee.Worse(s.result, spec.Result); worse != s.result {
		s.result, s.reason = worse, spec.Reason
	}
	for _, c := range spec.Cases {
		if invariant {
			c.Name = "" // Its cases are pods, whose names may be random.
		}
		s.judged[c.Name] = s.judged[c.Name] || conclusive(c.Result)
		for _, f := range slices.Backward(c.Findings) {
			// A bug that shows only in some runs says nothing of a change, and
			// one that breaks an invariant has already broken its guarantee.
			if f.Bug == nil || !invariant && !racy(f.Bug.ID) {
				s.symptoms[symptom{c.Name, f.Symptom, f.Bug != nil}] = f
			}
		}
	}
}

func racy(id string) bool {
	return slices.ContainsFunc(guarantee.Bugs(), func(b guarantee.Bug) bool { return b.ID == id && b.Racy })
}

// CompareWith sets Baseline. A shard, or a run that is Focused, answers only for its own specs.
func (r *Report) CompareWith(baseline *Report) {
	r.Baseline = &Comparison{Worse: []Change{}, Better: []Change{}}
	before, after := specOutcomes(baseline), specOutcomes(r)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.SortFunc(keys, func(a, b specKey) int { return cmp.Or(strings.Compare(a.id, b.id), strings.Compare(a.spec, b.spec)) })
	for _, key := range slices.Compact(keys) {
		d := difference{r.Baseline, key, cmp.Or(before[key], &specOutcome{}), cmp.Or(after[key], &specOutcome{})}
		if (guarantee.Guarantee{ID: key.id}).Area() == "invariant" {
			// It is listed only where it broke, so its absence counts only where the spec ran.
			id, spec, _ := strings.Cut(key.spec, " ")
			ran := after[specKey{id, spec}]
			d.inSymptoms(r.Strict, ran != nil && conclusive(ran.result))
			continue
		}
		switch {
		case after[key] != nil || r.Shard == nil && !r.Focused:
			d.inCoverage()
			d.inSymptoms(r.Strict, false)
		case r.Shard == nil:
			r.Baseline.NotCompared++
		}
	}
	r.compareApplications(baseline)
}

// difference compares one spec's two outcomes.
type difference struct {
	into          *Comparison
	key           specKey
	before, after *specOutcome
}

func (d difference) note(list *[]Change, kind ChangeKind, format string, args ...any) {
	*list = append(*list, Change{ID: d.key.id, Spec: d.key.spec, Kind: kind, Detail: fmt.Sprintf(format, args...)})
}

func (d difference) inCoverage() {
	was, is := d.before.result, d.after.result
	switch {
	case is == guarantee.Inconclusive && was != is:
		d.note(&d.into.Worse, NowInconclusive, "%s", d.after.reason)
	case is == "" && conclusive(was):
		d.note(&d.into.Worse, NoLongerRuns, "it was %s, and this run leaves it out", was)
	case is == guarantee.NotApplicable && conclusive(was):
		d.note(&d.into.Worse, NoLongerRuns, "it was %s, and is not-applicable: %s", was, d.after.reason)
	case conclusive(is) && !conclusive(was):
		d.note(&d.into.Better, NowRuns, "it is %s", is)
	case conclusive(is) && d.key.id != guarantee.Tried: // Which rules a trial exercises varies from run to run.
		for _, name := range slices.Sorted(maps.Keys(d.before.judged)) {
			if d.before.judged[name] && !d.after.judged[name] {
				d.note(&d.into.Worse, NoLongerRuns, "case %s has no verdict any more", name)
			}
		}
	}
}

func (d difference) inSymptoms(strict, judgedAgain bool) {
	for _, s := range d.after.sortedSymptoms() {
		_, old := d.before.symptoms[s]
		_, wasUnexplained := d.before.symptoms[symptom{s.subCase, s.name, false}]
		// A known bug is the change's doing only if the baseline looked for it.
		if !old && !wasUnexplained && !d.before.hasLike(s, d.after.symptoms[s]) && (!s.known || strict || d.before.judged[s.subCase]) {
			d.note(&d.into.Worse, NewSymptom, "%s: %s", s.name, d.after.symptoms[s].Message)
		}
	}
	for _, s := range d.before.sortedSymptoms() {
		_, still := d.after.symptoms[s]
		_, otherwise := d.after.symptoms[symptom{s.subCase, s.name, !s.known}]
		if !still && !otherwise && !d.after.hasLike(s, d.before.symptoms[s]) && (judgedAgain || d.after.judged[s.subCase]) {
			d.note(&d.into.Better, SymptomGone, "%s: %s", s.name, d.before.symptoms[s].Message)
		}
	}
}

// hasLike reports whether a finding of the other run is here under another name. What a spec
// once found by itself, a rule of the model may find now, and it is known by its case and its bug.
func (s *specOutcome) hasLike(theirs symptom, f guarantee.Finding) bool {
	for ours, own := range s.symptoms {
		sameBug := (own.Bug == nil) == (f.Bug == nil) && (f.Bug == nil || own.Bug.ID == f.Bug.ID)
		if ours.subCase == theirs.subCase && ours.subCase != "" && sameBug && (own.Rule == "") != (f.Rule == "") {
			return true
		}
	}
	return false
}

func (s *specOutcome) sortedSymptoms() []symptom {
	return slices.SortedFunc(maps.Keys(s.symptoms), func(a, b symptom) int {
		return cmp.Or(strings.Compare(a.subCase, b.subCase), strings.Compare(a.name, b.name), s.symptoms[a].Line-s.symptoms[b].Line)
	})
}
