package scenario_test

import (
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/scenario"
)

func TestFaultSteps(t *testing.T) {
	for names, want := range map[string]string{
		"none":                                "settled none",
		"none none":                           "settled none settled none",
		"runtime-restart":                     "settled runtime-restart",
		"kubelet-restart kubelet-kill":        "settled 11s kubelet-restart settled kubelet-kill",
		"kubelet-kill power-cut kubelet-kill": "settled 11s kubelet-kill settled power-cut settled 11s kubelet-kill",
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
