package provision

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFeatureGates(t *testing.T) {
	type gates = map[string]bool
	for _, tc := range []struct {
		name, inFile string
		options      Options
		want         gates
		problem      string
	}{
		{name: "none"},
		{name: "as people type them", options: Options{FeatureGates: " AllBeta = true, AllAlpha=False,"}, want: gates{"AllAlpha": false, "AllBeta": true}},
		{
			name: "the flag outranks the file", inFile: "AllAlpha: true, AllBeta: true",
			options: Options{FeatureGates: "AllAlpha=false"}, want: gates{"AllAlpha": false, "AllBeta": true},
		},
		{name: "another release has other gates", options: Options{Kubernetes: "v1.33.4", FeatureGates: "Bygone=true"}, want: gates{"Bygone": true}},
		{name: "so may an image", options: Options{NodeImage: "mine", FeatureGates: "Bygone=true"}, want: gates{"Bygone": true}},
		{name: "unknown in the flag", options: Options{FeatureGates: "Bygone=true"}, problem: "Bygone"},
		{name: "unknown in the file", inFile: "Bygone: true", problem: "Bygone"},
		{name: "locked", options: Options{FeatureGates: "PodObservedGenerationTracking=false"}, problem: "locked"},
		{name: "no value", options: Options{FeatureGates: "AllAlpha"}, problem: `"AllAlpha" is not Name=true or Name=false`},
		{name: "a priority gate", options: Options{NodeImage: "mine", FeatureGates: "PodStartingOrderByPriority=true"}, problem: "turn it on themselves"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tc.options.KindConfig = filepath.Join(t.TempDir(), "kind.yaml")
			config := "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnodes: [{}, {role: worker}]\nfeatureGates: {" + tc.inFile + "}\n"
			if err := os.WriteFile(tc.options.KindConfig, []byte(config), 0o644); err != nil {
				t.Fatal(err)
			}
			switch r, err := tc.options.Resolve(t.Context(), nil, 1); {
			case tc.problem == "" && (err != nil || !maps.Equal(r.gates, tc.want)):
				t.Errorf("the gates are %v and the error %v, want %v", r.gates, err, tc.want)
			case tc.problem != "" && (err == nil || !strings.Contains(err.Error(), tc.problem)):
				t.Errorf("the error is %v, want %q", err, tc.problem)
			}
		})
	}
}
