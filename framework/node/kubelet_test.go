package node

import (
	"testing"

	"sigs.k8s.io/yaml"
)

func TestSettingsChangeOnlyWhatTheyName(t *testing.T) {
	const config = `
kind: KubeletConfiguration
featureGates: {Kept: true, Switched: true}
evictionHard: {nodefs.available: 0%}
shutdownGracePeriod: 0s
maxOpenFiles: 1000000
`
	for _, tc := range []struct {
		name, config string
		settings     KubeletSettings
		want         string
	}{
		{"nothing", config, KubeletSettings{FeatureGates: map[string]bool{}}, config},
		{"another program is no setting", config, KubeletSettings{Program: "/opt/kubelet"}, config},
		{"maps merge and values replace", config, KubeletSettings{
			FeatureGates:        map[string]bool{"Switched": false, "Added": true},
			EvictionHard:        map[string]string{"memory.available": "1Gi"},
			ShutdownGracePeriod: "30s",
		}, `
kind: KubeletConfiguration
featureGates: {Kept: true, Switched: false, Added: true}
evictionHard: {nodefs.available: 0%, memory.available: 1Gi}
shutdownGracePeriod: 30s
maxOpenFiles: 1000000
`},
		{"the first gate", "maxPods: 110", KubeletSettings{FeatureGates: map[string]bool{"Off": false}}, `{maxPods: 110, featureGates: {"Off": false}}`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := tc.settings.applyTo([]byte(tc.config))
			if err != nil {
				t.Fatal(err)
			}
			if got, want := canonical(t, string(got)), canonical(t, tc.want); got != want {
				t.Errorf("the configuration is\n%s, want\n%s", got, want)
			}
		})
	}
}

func TestSettingsRefuseAConfigurationTheyCannotRead(t *testing.T) {
	if got, err := (KubeletSettings{ShutdownGracePeriod: "30s"}).applyTo([]byte("featureGates: [")); err == nil {
		t.Errorf("it made %s of a broken file", got)
	}
}

func canonical(t *testing.T, config string) string {
	t.Helper()
	sorted, err := yaml.YAMLToJSON([]byte(config))
	if err != nil {
		t.Fatal(err)
	}
	return string(sorted)
}
