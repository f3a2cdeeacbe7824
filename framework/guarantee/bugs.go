package guarantee

import (
	"cmp"
	"slices"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Bug is a known fault of upstream's kubelet, as reports have it. The table of them is package lifecycle's.
type Bug struct {
	// ID is the number of upstream's issue, or a name for a finding of our own.
	ID    string `json:"id"`
	Title string `json:"title"`
	Link  string `json:"link"`

	// Guarantee and Cases name the specs that show it. Guarantee is Tried if none is made to.
	Guarantee string   `json:"-"`
	Cases     []string `json:"-"`
	Symptoms  []string `json:"-"`
	// Since is the first release with the bug; empty means older than any we run.
	Since string `json:"-"`
	// FixedIn is the first release without it; empty means it is still open.
	FixedIn string `json:"-"`
	// SincePatches and FixedInPatches are the same for each older branch that the change was carried back to.
	SincePatches   []string `json:"-"`
	FixedInPatches []string `json:"-"`
	// Racy is set when it shows in only some runs, so that its absence means nothing.
	Racy bool `json:"-"`

	invariants []string
}

// Bugs returns the known bugs.
func Bugs() []Bug {
	var all []Bug
	for _, known := range lifecycle.Bugs() {
		all = append(all, newBug(known))
	}
	return all
}

func newBug(known lifecycle.Bug) Bug {
	b := Bug{ID: known.ID, Title: known.Title, Link: known.Link, Guarantee: cmp.Or(known.Guarantee, Tried), Cases: known.Cases, Racy: known.Racy}
	if len(known.Since) > 0 {
		b.Since, b.SincePatches = known.Since[0], known.Since[1:]
	}
	if len(known.FixedIn) > 0 {
		b.FixedIn, b.FixedInPatches = known.FixedIn[0], known.FixedIn[1:]
	}
	for _, symptom := range known.Symptoms {
		if b.Symptoms = append(b.Symptoms, symptom.Name); symptom.Rule != known.Guarantee {
			b.invariants = append(b.invariants, invariant.ID(lifecycle.RuleID(symptom.Rule)))
		}
	}
	b.invariants = slices.Compact(b.invariants)
	return b
}

// Invariants returns the IDs of the invariants that the bug breaks.
func (b Bug) Invariants() []string {
	return b.invariants
}

// Affects reports whether a kubelet's version is in the bug's range.
func (b Bug) Affects(kubelet history.Component) bool {
	var known lifecycle.Bug
	if b.Since != "" {
		known.Since = append([]string{b.Since}, b.SincePatches...)
	}
	if b.FixedIn != "" {
		known.FixedIn = append([]string{b.FixedIn}, b.FixedInPatches...)
	}
	return known.Affects(kubelet.Version)
}

// predicted returns the bugs that should show in a sub-case on these kubelets.
func predicted(id, subCase string, kubelets []history.Kubelet) []Bug {
	return slices.DeleteFunc(Bugs(), func(b Bug) bool {
		spared := slices.ContainsFunc(kubelets, func(k history.Kubelet) bool { return !b.Affects(k.Component) })
		return b.Guarantee != id || !slices.Contains(b.Cases, subCase) || len(kubelets) == 0 || spared
	})
}
