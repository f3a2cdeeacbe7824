package scenario_test

import (
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/scenario"
)

func TestFaultSteps(t *testing.T) {
	for names, want := range map[string]string{
		"none":                                "recovered none",
		"none none":                           "recovered none recovered none",
		"runtime-restart":                     "recovered runtime-restart",
		"kubelet-restart kubelet-kill":        "recovered 11s kubelet-restart recovered kubelet-kill",
		"kubelet-kill power-cut kubelet-kill": "recovered 11s kubelet-kill recovered power-cut recovered 11s kubelet-kill",
		"none power-cut":                      "--fault: none cannot go with power-cut",
		"shutdown none":                       "--fault: none cannot go with shutdown",
		"node-loss":                           `--fault: "node-loss" is not one of ` + strings.Join(scenario.Faults(), ", "),
	} {
		steps, err := scenario.FaultSteps(strings.Fields(names)...)
		var got []string
		if err != nil {
			got = append(got, err.Error())
		}
		for _, step := range steps {
			if step.Wait != "" {
				got = append(got, string(step.Wait))
			} else {
				got = append(got, step.Fault)
			}
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%s gives %q, want %q", names, got, want)
		}
	}
}
