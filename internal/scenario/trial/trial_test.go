package trial_test

import (
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/internal/scenario/trial"
)

// On an existing cluster, these are what the user is asked to consent to.
func TestAScenarioDeclaresJustWhatItDoes(t *testing.T) {
	const (
		pod   = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers: [{name: main, image: busybox}]\n"
		steps = pod + "---\nkind: Scenario\nformatVersion: 1\nsteps: "
		class = "---\napiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: high}\nvalue: 9\nglobalDefault: true\n"
		job   = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: j}\nspec: {template: {spec: {restartPolicy: Never, containers: [{name: j, image: busybox}]}}}\n"
	)
	for content, want := range map[string]string{
		steps + "[{fault: none}, {delete: {name: web}}]":  "own-pods ",
		steps + "[{fault: runtime-restart}]":              "whole-node ",
		steps + "[{kubelet: kill}, {kubelet: start}]":     "whole-node ",
		steps + "[{label: {a: b}}]":                       "whole-node ",
		steps + "[{taint: {key: a, effect: NoExecute}}]":  "whole-node eviction",
		steps + "[{fault: power-cut}, {fault: shutdown}]": "kubelet-config kubelet-config,power-cut,shutdown",
		pod + class: "own-pods ",
		job + class: "whole-node eviction",
		pod + "  priorityClassName: system-node-critical\n": "whole-node eviction",
	} {
		in, err := scenario.Load([]string{"-"}, strings.NewReader(content))
		if err != nil {
			t.Fatal(err)
		}
		l := trial.Listing("scenario", in.Scenario)
		if got := l.Guarantee.Reach.String() + " " + guarantee.Words(l.Spec.Hazards); got != want {
			t.Errorf("%q declares %q, want %q", content, got, want)
		}
	}
}
