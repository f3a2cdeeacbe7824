package run

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// Selection is the flags that choose specs. A spec runs if it passes them all.
type Selection struct {
	// Focus and Skip are regular expressions; any one of each may match.
	Focus, Skip []string
	LabelFilter string
	// Profile is empty unless the user named one.
	Profile string
}

// apply returns the chosen specs. Choosing none is an error, and so is a
// --focus that matches nothing, which is likely a typing mistake.
func (s Selection) apply(all []testbed.Listing) ([]testbed.Listing, error) {
	profile, err := guarantee.ParseProfile(cmp.Or(s.Profile, string(guarantee.Default)))
	if err != nil {
		return nil, fmt.Errorf("--profile: %w", err)
	}
	labels, err := types.ParseLabelFilter(s.LabelFilter)
	if err != nil {
		return nil, fmt.Errorf("--label-filter %q is not a Ginkgo label query", s.LabelFilter)
	}
	focus, err := compile("--focus", s.Focus)
	if err != nil {
		return nil, err
	}
	skip, err := compile("--skip", s.Skip)
	if err != nil {
		return nil, err
	}
	for _, re := range focus {
		if !slices.ContainsFunc(all, func(l testbed.Listing) bool { return re.MatchString(l.Text()) }) {
			return nil, fmt.Errorf("--focus %q matches no spec; `podproof list` shows the guarantees", re)
		}
	}
	chosen := slices.DeleteFunc(all, func(l testbed.Listing) bool {
		matches := func(re *regexp.Regexp) bool { return re.MatchString(l.Text()) }
		unfocused := len(focus) > 0 && !slices.ContainsFunc(focus, matches)
		// With no profile named, a spec with a profile of its own also runs for a pattern that names its area.
		askedFor := s.Profile == "" && l.Guarantee.OwnProfile() != "" && testbed.Names(l.Guarantee.Area(), append([]string{s.LabelFilter}, s.Focus...))
		return unfocused || slices.ContainsFunc(skip, matches) || !labels(l.Labels) || !askedFor && !profile.Runs(l.Guarantee, l.Spec)
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%s matches no spec; `podproof list` shows the guarantees", s)
	}
	return chosen, nil
}

// compile ignores empty patterns, which CI tools pass for "no filter".
func compile(flag string, patterns []string) ([]*regexp.Regexp, error) {
	var compiled []*regexp.Regexp
	for _, pattern := range patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		if pattern != "" {
			compiled = append(compiled, re)
		}
	}
	return compiled, nil
}

func (s Selection) String() string {
	var flags []string
	for pair := range slices.Chunk(slices.Concat(Flag("focus", s.Focus...), Flag("skip", s.Skip...), Flag("label-filter", s.LabelFilter), Flag("profile", s.Profile)), 2) {
		flags = append(flags, fmt.Sprintf("%s %q", pair[0], pair[1]))
	}
	return strings.Join(flags, " with ")
}

// narrows reports whether the user has picked among a profile's specs.
func (s Selection) narrows() bool {
	return strings.Join(s.Focus, "")+strings.Join(s.Skip, "")+s.LabelFilter != ""
}
