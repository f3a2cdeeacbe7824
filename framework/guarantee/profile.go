package guarantee

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Profile names a set of guarantees. With no version, it stands for the latest.
type Profile string

// The profiles.
const (
	// Default is every guarantee but those of Scale and Slow.
	Default Profile = "default"
	// Gate is all that a stock build should satisfy.
	Gate Profile = "gate"
	// Node is the kubelet's part of Gate.
	Node Profile = "node"
	// Scale is the guarantees about a full node.
	Scale Profile = "scale"
	// Slow is the guarantees that wait for more than two minutes, or sweep every crash point.
	Slow Profile = "slow"
)

// Profiles returns every profile.
func Profiles() []Profile {
	return []Profile{Default, Gate, Node, Scale, Slow}
}

// ProfileVersion rises when a profile comes to require other guarantees.
const ProfileVersion = 2

// ParseProfile returns the profile of that name, which may end in a version, as "gate@1" does.
func ParseProfile(name string) (Profile, error) {
	p := Profile(name)
	if !slices.Contains(Profiles(), p.Base()) {
		return "", fmt.Errorf("unknown profile %q; the profiles are %s, %s, %s, %s and %s", name, Default, Gate, Node, Scale, Slow)
	}
	if version := p.Version(); version < 1 || version > ProfileVersion || p != p.Base() && p != p.At(version) {
		return "", fmt.Errorf("profile %s has no version %q; the versions are 1 to %d", p.Base(), strings.TrimPrefix(name, string(p.Base())+"@"), ProfileVersion)
	}
	return p, nil
}

// Base returns the profile without its version.
func (p Profile) Base() Profile {
	name, _, _ := strings.Cut(string(p), "@")
	return Profile(name)
}

// Version returns the version that the profile names, or else ProfileVersion. It is 0 if that is no number.
func (p Profile) Version() int {
	_, suffix, named := strings.Cut(string(p), "@")
	if !named {
		return ProfileVersion
	}
	version, _ := strconv.Atoi(suffix)
	return version
}

// At returns a version of the profile.
func (p Profile) At(version int) Profile {
	return Profile(fmt.Sprintf("%s@%d", p.Base(), version))
}

// Runs reports whether a run of the profile includes a spec.
func (p Profile) Runs(e Entry, spec Spec) bool {
	if p.Base() == Default {
		return e.OwnProfile() == "" && e.Since <= p.Version()
	}
	return p.Requires(e) && !spec.Candidate && (p.Base() != Node || !spec.Uncertified)
}

// Requires reports whether a run of the profile has no verdict without e.
func (p Profile) Requires(e Entry) bool {
	switch base := p.Base(); {
	case e.Since > p.Version():
		return false
	case e.OwnProfile() != "" || base == Scale || base == Slow:
		return e.OwnProfile() == base
	case e.Disputed:
		return false
	case base == Default:
		return true
	default:
		return !e.CandidateOnly() && (base == Gate || !e.ControlPlane)
	}
}
