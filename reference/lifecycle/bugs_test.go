package lifecycle

import (
	"slices"
	"strings"
	"testing"
)

func TestRangesGoDownToThePatch(t *testing.T) {
	for _, tc := range []struct{ id, with, without string }{
		{"140881", "v1.35.0 v1.35.10 v1.36.6-vendor", "v1.34.9 v1.35.11 v1.36.7 v1.37.0-alpha.1 nonsense"},
		{"133733", "v1.29.9 v1.30.5 v1.31.1 v1.32.0 v1.40.0", "v1.29.8 v1.30.4 v1.31.0"},
		{"125880", "v1.29.7 v1.30.3", "v1.29.8 v1.30.4 v1.31.0"},
	} {
		bug := Bugs()[slices.IndexFunc(bugs, func(b Bug) bool { return b.ID == tc.id })]
		for _, release := range strings.Fields(tc.with + " " + tc.without) {
			if want := slices.Contains(strings.Fields(tc.with), release); bug.Affects(release) != want {
				t.Errorf("%s affects %s: want %t", tc.id, release, want)
			}
		}
	}
}

func TestEachSymptomOfABugIsOfARuleOrOfItsGuarantee(t *testing.T) {
	for _, bug := range Bugs() {
		for _, s := range bug.Symptoms {
			if s.Rule != bug.Guarantee && !slices.ContainsFunc(rules, func(r Rule) bool { return string(r.ID) == s.Rule }) {
				t.Errorf("%s has a symptom of %q", bug.ID, s.Rule)
			}
		}
	}
}
