package testbed

import (
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
)

func TestOnlyALackOfItsOwnFeatureExcusesASpec(t *testing.T) {
	h := &history.History{Marks: []history.Mark{{Name: "other", Facts: map[string]string{"lacking": "x"}}, history.StaticPods.Mark("no folder"), history.CriticalPods.Mark("")}}
	for needs, want := range map[history.Feature]bool{history.StaticPods: true, history.CriticalPods: false, history.GracefulShutdown: false, "": false} {
		if got := (Listing{Spec: guarantee.Spec{Needs: needs}}).Excused(h); got != want {
			t.Errorf("a spec that needs %q is excused: %t", needs, got)
		}
	}
}
