package podmove_test

import (
	"slices"
	"testing"

	"github.com/podproof/podproof/reference/podmove"
)

func TestBareOwnersSkipOnlyTheDeploymentSteps(t *testing.T) {
	want := slices.DeleteFunc(podmove.Plan(podmove.Deployment), func(step podmove.Step) bool {
		return step == podmove.PauseDeployment || step == podmove.ResumeDeployment
	})
	for _, owner := range []podmove.Owner{podmove.ReplicaSet, podmove.ReplicationController} {
		if got := podmove.Plan(owner); !slices.Equal(got, want) {
			t.Errorf("Plan(%s) = %v, want %v", owner, got, want)
		}
	}
}

func TestUnknownOwnerHasNoPlan(t *testing.T) {
	if got := podmove.Plan("StatefulSet"); got != nil {
		t.Errorf("Plan(StatefulSet) = %v, want nil", got)
	}
}
