package guarantee

import "fmt"

// Profile names a set of guarantees.
type Profile string

// The profiles.
const (
	// Default is every guarantee.
	Default Profile = "default"
	// Gate is all that a stock build should satisfy.
	Gate Profile = "gate"
	// Node is the kubelet's part of Gate.
	Node Profile = "node"
)

// ProfileVersion rises when a profile comes to require other guarantees.
const ProfileVersion = 1

// ParseProfile returns the profile of that name.
func ParseProfile(name string) (Profile, error) {
	switch p := Profile(name); p {
	case Default, Gate, Node:
		return p, nil
	}
	return "", fmt.Errorf("unknown profile %q; the profiles are %s, %s and %s", name, Default, Gate, Node)
}

// Runs reports whether a run of the profile includes a spec.
func (p Profile) Runs(e Entry, spec Spec) bool {
	return p == Default || p.Requires(e) && !spec.Candidate
}

// Requires reports whether a run of the profile has no verdict without e.
func (p Profile) Requires(e Entry) bool {
	switch {
	case e.Disputed:
		return false
	case p == Default:
		return true
	default:
		return !e.CandidateOnly() && (p == Gate || !e.ControlPlane)
	}
}
