package testbed

import (
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
)

// Listing is a registered spec, as a runner selects it.
type Listing struct {
	Guarantee    guarantee.Entry
	Spec         guarantee.Spec
	Labels       []string
	Workers      int
	Takes, Waits time.Duration
	// OnNode is set by OnEachNode.
	OnNode string
}

var listings []Listing

// Register adds to Listings.
func Register(l Listing) {
	listings = append(listings, l)
}

// Listings returns every registered spec.
func Listings() []Listing {
	return slices.Clone(listings)
}

// Name is the name of the spec in reports, and of its files.
func (l Listing) Name() string {
	return history.Header{Spec: l.Spec.Name, OnNode: l.OnNode}.Name()
}

// Text is the guarantee's ID and Name.
func (l Listing) Text() string {
	return guarantee.Text(l.Guarantee.ID, l.Name())
}

// Excused reports whether the spec is about a behaviour that a history's release does not have,
// or about an optional feature that its node does not have.
func (l Listing) Excused(h *history.History) bool {
	return l.Spec.Unless != nil && l.Spec.Unless(h.APIServer) != "" || h.Lacks(l.Spec.Needs) != ""
}

// OnEachNode repeats, for each of the nodes, the specs that take one worker.
func OnEachNode(specs []Listing, nodes []string) []Listing {
	var all []Listing
	for _, l := range specs {
		if l.Workers != 1 {
			all = append(all, l)
			continue
		}
		for _, l.OnNode = range nodes {
			all = append(all, l)
		}
	}
	return all
}

// Names reports whether one of a user's patterns begins with an area.
func Names(area string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return strings.HasPrefix(strings.TrimLeft(pattern, " ^("), area) })
}
