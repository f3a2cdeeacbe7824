package upgrade

import (
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/internal/scenario"
)

func TestPodsAreCreatedUnderTheOldKubeletAndMeetThreeChanges(t *testing.T) {
	in, err := scenario.Load([]string{"../../../examples/workload.yaml"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var order []string
	for _, step := range through(in.Scenario, fault.GateFlip).Steps {
		if step.Create != nil {
			order = append(order, step.Create.Kind())
		}
		order = append(order, strings.Fields(step.Fault)...)
	}
	if want := []string{"gate-flip", "Deployment", "Job", "gate-flip", "gate-flip", "gate-flip"}; !slices.Equal(order, want) {
		t.Errorf("the steps are %q, want %q", order, want)
	}
}
