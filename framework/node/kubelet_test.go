package node

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestSettingsChangeOnlyWhatTheyName(t *testing.T) {
	const config = `
apiVersion: kubelet.config.k8s.io/v1beta1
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
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {Kept: true, Switched: false, Added: true}
evictionHard: {nodefs.available: 0%, memory.available: 1Gi}
shutdownGracePeriod: 30s
maxOpenFiles: 1000000
`},
		{"the first gate", "maxPods: 110", KubeletSettings{FeatureGates: map[string]bool{"Off": false}},
			`{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxPods: 110, featureGates: {"Off": false}}`},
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

func TestSettingsGoWhereverTheyWouldBeOutranked(t *testing.T) {
	settings := KubeletSettings{FeatureGates: map[string]bool{"A": false}, EvictionHard: map[string]string{"memory.available": "1Gi"}}
	for _, tc := range []struct{ name, config, args, dropInDir, added string }{
		{"only --config", "maxPods: 1", "--config c --v 2", "", ""},
		{"drop-ins", "maxPods: 1", "--config c --config-dir /d", "/d", ""},
		{"flags", "maxPods: 1", "--feature-gates A=true --eviction-hard=x<1", "", "--eviction-hard=memory.available<1Gi --feature-gates=A=false"},
		{"no --config", "", "--v=2", ownDropIns, "--config-dir=" + ownDropIns},
	} {
		l, err := settings.layers(tc.config, strings.Fields(tc.args))
		added := strings.TrimPrefix(strings.Join(l.args, " "), tc.args+" ")
		if err != nil || l.dropInDir != tc.dropInDir || added != tc.added || (l.config == "") != (tc.config == "") || strings.Contains(l.dropIn, "1Gi") != (tc.dropInDir != "") {
			t.Errorf("%s: got %+v, %v", tc.name, l, err)
		}
	}
}

func TestSystemdGetsEachArgumentAsItIs(t *testing.T) {
	if got, want := execStart("/k", []string{`a "b"`, "10%,$HOME"}), `"/k" "a \"b\"" "10%%,$$HOME"`; got != want {
		t.Errorf("got %s, want %s", got, want)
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
