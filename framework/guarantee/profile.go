package guarantee

import (
	"fmt"
	"slices"
)

// Profile names a set of guarantees.
type Profile string

// The profiles.
const (
	// Default is every guarantee but those of Scale.
	Default Profile = "default"
	// Gate is all that a stock build should satisfy.
	Gate Profile = "gate"
	// Node is the kubelet's part of Gate.
	Node Profile = "node"
	// Scale is the guarantees about a full node.
	Scale Profile = "scale"
)

// Profiles returns every profile.
func Profiles() []Profile {
	return []Profile{Default, Gate, Node, Scale}
}

// ProfileVersion rises when a profile comes to require other guarantees.
const ProfileVersion = 1

// ParseProfile returns the profile of that name.
func ParseProfile(name string) (Profile, error) {
	if p := Profile(name); slices.Contains(Profiles(), p) {
		return p, nil
	}
	return "", fmt.Errorf("unknown profile %q; the profiles are %s, %s, %s and %s", name, Default, Gate, Node, Scale)
}

// Runs reports whether a run of the profile includes a spec.
func (p Profile) Runs(e Entry, spec Spec) bool {
	return p == Default && !e.AtScale || p.Requires(e) && !spec.Candidate && (p != Node || !spec.Uncertified)
}

// Requires reports whether a run of the profile has no verdict without e.
func (p Profile) Requires(e Entry) bool {
	switch {
	case e.AtScale || p == Scale:
		return e.AtScale && p == Scale
	case e.Disputed:
		return false
	case p == Default:
		return true
	default:
		return !e.CandidateOnly() && (p == Gate || !e.ControlPlane)
	}
}
