// Package guarantee holds the catalogue of guarantees and the known upstream
// bugs, and turns a history into a verdict. It needs no cluster.
package guarantee

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
)

// Reach is how much of a cluster a guarantee's specs may touch. Each includes
// those before it.
type Reach int

// The reaches.
const (
	// OwnPods is the spec's namespace and its own PriorityClasses.
	OwnPods Reach = iota
	// WholeNode adds faults, labels and taints on the leased nodes.
	WholeNode
	// KubeletConfig adds the leased nodes' kubelet and its configuration.
	KubeletConfig
	// OwnCluster adds Node objects of the spec's own, which the whole cluster sees.
	OwnCluster
)

func (r Reach) String() string {
	return [...]string{"own-pods", "whole-node", "kubelet-config", "own-cluster"}[r]
}

// Guarantee is one promise about pods.
type Guarantee struct {
	// ID is a public name: the area, a dot, and the behaviour.
	ID string
	// Claim says what must hold, in a sentence or two.
	Claim string
	Reach Reach
	// ControlPlane is set when the kubelet is not what keeps the promise.
	ControlPlane bool
	// Disputed is set when upstream does not agree that it is a promise.
	Disputed bool
	// AtScale is set when it fills a node. Only the profile Scale runs it.
	AtScale bool
	// LongWait is set when it waits for more than two minutes. Only the profile Slow runs it.
	LongWait bool
	// Unlisted is set when the user's input makes the spec, so that no run selects it.
	// It has one judge, for specs of any name.
	Unlisted bool
	// Since is the version of the profiles that it joined. Zero means that they all have it.
	Since int
}

// Area returns the part of the ID before the dot.
func (g Guarantee) Area() string {
	area, _, _ := strings.Cut(g.ID, ".")
	return area
}

// OwnProfile returns the only profile that runs it, or "" if the default one does.
func (g Guarantee) OwnProfile() Profile {
	switch {
	case g.AtScale:
		return Scale
	case g.LongWait:
		return Slow
	}
	return ""
}

// Spec is one way of exercising a guarantee, as far as judging it goes.
type Spec struct {
	Name string
	// Candidate is set when the spec needs the kubelet with the priority gates.
	Candidate bool
	// Uncertified leaves the spec out of the profile Node.
	Uncertified bool
	Hazards     []Hazard
	// Unless, if set, says why a cluster does not have the behaviour, or "".
	Unless func(apiServer history.Component) string
	// Needs is an optional feature without which the spec does not apply.
	Needs history.Feature
	Judge judge.Func
}

// Entry is a guarantee with its specs.
type Entry struct {
	Guarantee
	Specs []Spec
}

// CandidateOnly reports whether the guarantee is about the priority gates
// alone, and so says nothing of a stock kubelet.
func (e Entry) CandidateOnly() bool {
	return !slices.ContainsFunc(e.Specs, func(s Spec) bool { return !s.Candidate })
}

// Text names a spec. It is what --focus and --skip match.
func Text(id, spec string) string {
	return id + " " + spec
}

var catalogue = map[string]Entry{}

// Register adds to the catalogue. Suites call it, through framework.Guarantee,
// while the program starts, so a mistake in one is a panic.
func Register(e Entry) {
	names := map[string]bool{}
	for _, spec := range e.Specs {
		names[spec.Name] = true
	}
	if _, taken := catalogue[e.ID]; taken && !e.Unlisted || len(e.Specs) == 0 || len(names) != len(e.Specs) {
		panic(fmt.Sprintf("guarantee %q needs an ID of its own and specs with different names", e.ID))
	}
	catalogue[e.ID] = e
}

// All returns the catalogue, by ID, less what is Unlisted.
func All() []Entry {
	all := slices.SortedFunc(maps.Values(catalogue), func(a, b Entry) int { return strings.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(all, func(e Entry) bool { return e.Unlisted })
}

// Find returns the guarantee with that ID.
func Find(id string) (Entry, bool) {
	e, ok := catalogue[id]
	return e, ok
}
