package testbed

import (
	"math"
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

// Urgency orders specs, from 1000 for those that start first down to 0. Specs of each kind go longest first and are spread over the run, so
// that the machine is neither idle while the long ones wait, nor overloaded by the short ones.
func (l Listing) Urgency() int {
	var all, noLonger time.Duration
	for _, other := range listings {
		if other.Guarantee.OwnProfile() == "" && other.leastUrgency() == l.leastUrgency() {
			if all += max(other.Takes, shortSpec); other.Takes < l.Takes || other.Takes == l.Takes && other.Text() <= l.Text() {
				noLonger += max(other.Takes, shortSpec)
			}
		}
	}
	share := float64(noLonger) / float64(max(all, shortSpec))
	if l.Workers == 1 && l.Waits == 0 { // The longest waits come first and use next to no CPU, so more of these start beside them.
		share = 1 - math.Pow(1-share, 1.4)
	}
	return l.leastUrgency() + int(float64(1000-l.leastUrgency())*share)
}

// leastUrgency tells the kinds of spec apart. The last of each kind starts in time to end with the run.
func (l Listing) leastUrgency() int {
	switch {
	case l.Workers > 1:
		return 300
	case l.Waits > 0:
		return 150
	case l.Takes > 2*shortSpec:
		return 140
	case l.Takes > 0:
		return 90
	}
	return 0
}

// shortSpec is about what a spec takes that gives no time.
const shortSpec = 10 * time.Second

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
