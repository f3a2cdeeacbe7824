package scenario_test

import (
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
)

const (
	probed = web + `    env: [{name: LISTEN, value: ":80"}]
    startupProbe: {tcpSocket: {port: 80}}
    readinessProbe: {httpGet: {port: 80, scheme: HTTPS}}
    livenessProbe: {grpc: {port: 80}, timeoutSeconds: 3}
    lifecycle: {postStart: {exec: {command: [sleep, "65"]}}, preStop: {httpGet: {port: 80}}}
`
	listening = probed + "    args: [listen]\n"
	probeStep = "---\nkind: Scenario\nformatVersion: 1\nsteps:\n- probe: {name: web, kind: readiness, answer: fail}\n"
)

func realized(t *testing.T, content string) *v1.Container {
	t.Helper()
	in, err := load(content)
	if err != nil {
		t.Fatal(err)
	}
	pod := in.Objects[0].Pod()
	scenario.Realize(&pod.Spec.Containers[0], false)
	return &workload.From(pod).Build("", "").Spec.Containers[0]
}

func TestOnlyExecHooksAreJournaledUnlessItListens(t *testing.T) {
	c := realized(t, probed)
	if got, want := workload.Journaled(c), []history.Action{history.Start, history.PostStart}; !slices.Equal(got, want) {
		t.Errorf("it journals %v, want %v", got, want)
	}
	if command := strings.Join(c.Lifecycle.PostStart.Exec.Command, " "); !strings.HasSuffix(command, " -- sleep 65") {
		t.Errorf("its hook runs %q", command)
	}
	if p := c.ReadinessProbe; p.HTTPGet.Port.IntVal != 80 || p.TimeoutSeconds != 0 || slices.Contains(c.Env, v1.EnvVar{Name: "LISTEN", Value: ":80"}) {
		t.Errorf("its probe is %v, and its variables %v", p, c.Env)
	}
}

func TestAListeningContainerTellsItsProbesApart(t *testing.T) {
	c := realized(t, listening+probeStep)
	if got, want := workload.Journaled(c), []history.Action{history.Start, history.ReadinessProbe, history.LivenessProbe, history.PostStart, history.PreStop}; !slices.Equal(got, want) {
		t.Errorf("it journals %v, want %v", got, want)
	}
	ports := []int32{c.StartupProbe.TCPSocket.Port.IntVal, c.ReadinessProbe.HTTPGet.Port.IntVal, c.LivenessProbe.GRPC.Port, c.Lifecycle.PreStop.HTTPGet.Port.IntVal}
	if slices.Sort(ports); len(slices.Compact(ports)) != 4 || c.ReadinessProbe.HTTPGet.Scheme != "" {
		t.Errorf("the ports are %v, and the HTTP probe %v", ports, c.ReadinessProbe)
	}
	if c.ReadinessProbe.TimeoutSeconds != workload.ProbeTimeoutSeconds || c.LivenessProbe.TimeoutSeconds != 3 {
		t.Errorf("the time-outs are %d and %d", c.ReadinessProbe.TimeoutSeconds, c.LivenessProbe.TimeoutSeconds)
	}
}

func TestListeningMistakes(t *testing.T) {
	for content, want := range map[string]string{
		probed + probeStep:                  "with listen among its args",
		listening + "  hostNetwork: true\n": "listen needs the pod's own network",
	} {
		if _, err := load(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", content, err, want)
		}
	}
}
