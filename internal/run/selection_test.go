package run

import (
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// selectable returns a spec of each kind that a selection tells apart.
func selectable() []testbed.Listing {
	var all []testbed.Listing
	add := func(g guarantee.Guarantee, label string, specs ...guarantee.Spec) {
		for _, spec := range specs {
			all = append(all, testbed.Listing{Guarantee: guarantee.Entry{Guarantee: g, Specs: specs}, Spec: spec, Labels: []string{g.Area(), label}})
		}
	}
	add(guarantee.Guarantee{ID: "restart.survives"}, "Disruptive", guarantee.Spec{Name: "term"}, guarantee.Spec{Name: "kill"})
	add(guarantee.Guarantee{ID: "restart.argued", Disputed: true}, "Slow", guarantee.Spec{Name: "label"})
	add(guarantee.Guarantee{ID: "ports.conflict"}, "Disruptive", guarantee.Spec{Name: "stock"}, guarantee.Spec{Name: "gated", Candidate: true})
	add(guarantee.Guarantee{ID: "daemonset.fits", ControlPlane: true}, "Slow", guarantee.Spec{Name: "cpu"})
	add(guarantee.Guarantee{ID: "lifecycle.later", Since: 2}, "Slow", guarantee.Spec{Name: "new"})
	add(guarantee.Guarantee{ID: "longwait.waits", LongWait: true, Since: 2}, "Slow", guarantee.Spec{Name: "long"})
	return all
}

func TestSelectionChooses(t *testing.T) {
	const everything = "term kill label stock gated cpu new"
	for _, tc := range []struct {
		name      string
		selection Selection
		want      string
	}{
		{"no flags", Selection{}, everything},
		{"empty patterns are no filter", Selection{Focus: []string{""}, Skip: []string{""}}, everything},
		{"by ID", Selection{Focus: []string{"restart.survives"}}, "term kill"},
		{"by ID and spec", Selection{Focus: []string{"^restart.survives kill$"}}, "kill"},
		{"any focus will do", Selection{Focus: []string{"cpu", "^ports"}}, "stock gated cpu"},
		{"skip outranks focus", Selection{Focus: []string{"restart"}, Skip: []string{"kill", "argued"}}, "term"},
		{"a skip may match nothing", Selection{Skip: []string{"absent"}}, everything},
		{"by label", Selection{LabelFilter: "restart && !Slow"}, "term kill"},
		{"default profile", Selection{Profile: "default"}, everything},
		{"gate profile", Selection{Profile: "gate"}, "term kill stock cpu new"},
		{"the released gate", Selection{Profile: "gate@1"}, "term kill stock cpu"},
		{"the released node profile", Selection{Profile: "node@1"}, "term kill stock"},
		{"the latest version by its number", Selection{Profile: "node@2"}, "term kill stock new"},
		{"slow profile", Selection{Profile: "slow"}, "long"},
		{"a long wait by its name", Selection{Focus: []string{"longwait.waits"}}, "long"},
		{"node profile", Selection{Profile: "node"}, "term kill stock new"},
		{"all at once", Selection{Focus: []string{"restart|ports"}, Skip: []string{"term"}, LabelFilter: "Disruptive", Profile: "gate"}, "kill stock"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			chosen, err := tc.selection.apply(selectable())
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			for _, l := range chosen {
				names = append(names, l.Spec.Name)
			}
			if !slices.Equal(names, strings.Fields(tc.want)) {
				t.Errorf("it chose %v, want %s", names, tc.want)
			}
		})
	}
}

func TestSelectionNamesTheFlagsThatChooseNothing(t *testing.T) {
	for want, selection := range map[string]Selection{
		`--focus "restrat" matches no spec`:                        {Focus: []string{"ports", "restrat"}},
		`--focus "ports" with --skip "conflict" matches no`:        {Focus: []string{"ports"}, Skip: []string{"conflict"}},
		`--label-filter "Slow" with --profile "node@1" matches `:   {LabelFilter: "Slow", Profile: "node@1"},
		`profile gate has no version "3"; the versions are 1 to 2`: {Profile: "gate@3"},
		`profile gate has no version "01"`:                         {Profile: "gate@01"},
		`profile gate has no version ""`:                           {Profile: "gate@"},
		`unknown profile "gaet@1"`:                                 {Profile: "gaet@1"},
	} {
		if _, err := selection.apply(selectable()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %s", err, want)
		}
	}
}
