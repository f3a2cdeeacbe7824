package workload_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
)

func TestJournaledNamesWhatShowsInBothOutcomes(t *testing.T) {
	built := func(options ...workload.Option) v1.Container {
		return workload.New("web", options...).Sidecar("proxy", options...).Build("", "").Spec.Containers[0]
	}
	elsewhere := workload.ProbeWith(history.ReadinessProbe, v1.ProbeHandler{HTTPGet: &v1.HTTPGetAction{Port: intstr.FromInt32(80)}})
	script := &v1.ExecAction{Command: []string{"sh", "-c", "...", "sh", "liveness-probe", "pass"}}
	for name, c := range map[string]struct {
		container v1.Container
		want      []history.Action
	}{
		"foreign": {v1.Container{Name: "main", LivenessProbe: &v1.Probe{ProbeHandler: v1.ProbeHandler{Exec: script}}}, nil},
		"plain":   {built(), []history.Action{history.Start}},
		"exec": {
			built(workload.Probe(history.StartupProbe, workload.Fail), workload.HookRunning(history.PostStart, "true")),
			[]history.Action{history.Start, history.StartupProbe, history.PostStart},
		},
		"network": {
			built(workload.TCPProbe(history.StartupProbe, workload.Pass), workload.GRPCProbe(history.ReadinessProbe, workload.Pass),
				workload.HTTPProbe(history.LivenessProbe, workload.Pass), workload.HTTPHook(history.PreStop)),
			[]history.Action{history.Start, history.ReadinessProbe, history.LivenessProbe, history.PreStop},
		},
		"not listening": {built(elsewhere), []history.Action{history.Start}},
		"replaced":      {built(workload.HTTPProbe(history.ReadinessProbe, workload.Pass), elsewhere), []history.Action{history.Start}},
		"an old history": {
			v1.Container{
				Name: "main", Env: []v1.EnvVar{{Name: "CONTAINER", Value: "main"}, {Name: "LISTEN", Value: ":80"}},
				VolumeMounts:  []v1.VolumeMount{{MountPath: "/podproof"}},
				LivenessProbe: &v1.Probe{ProbeHandler: v1.ProbeHandler{Exec: script}},
				Lifecycle:     &v1.Lifecycle{PreStop: &v1.LifecycleHandler{Exec: &v1.ExecAction{Command: []string{"echo", "pre-stop"}}}},
			},
			[]history.Action{history.Start, history.LivenessProbe},
		},
	} {
		if got := workload.Journaled(&c.container); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestNoTwoListenersOfAPodShareAPort(t *testing.T) {
	options := []workload.Option{workload.GRPCProbe(history.ReadinessProbe, workload.Pass), workload.GRPCProbe(history.LivenessProbe, workload.Pass)}
	spec := workload.New("web", options...).Container("second", append(options, workload.HostPort(21001))...).Build("", "").Spec
	ports := map[int32]bool{21001: true}
	for _, c := range spec.Containers {
		ports[c.ReadinessProbe.GRPC.Port], ports[c.LivenessProbe.GRPC.Port] = true, true
	}
	if len(ports) != 5 {
		t.Errorf("the ports are %v, want five", ports)
	}
}

func TestOnlyWritableEmptyDirsAreMarked(t *testing.T) {
	c := workload.New("web").EmptyDir("data", v1.StorageMediumMemory).With(func(p *v1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, v1.Volume{Name: "bare"}, v1.Volume{Name: "sealed"}, v1.Volume{Name: "unused"},
			v1.Volume{Name: "config", VolumeSource: v1.VolumeSource{ConfigMap: &v1.ConfigMapVolumeSource{}}})
		p.Spec.Containers[0].VolumeMounts = append(p.Spec.Containers[0].VolumeMounts,
			v1.VolumeMount{Name: "bare", MountPath: "/a $(b)"}, v1.VolumeMount{Name: "sealed", MountPath: "/c", ReadOnly: true}, v1.VolumeMount{Name: "config", MountPath: "/d"})
	}).Build("", "").Spec.Containers[0]
	if want := (v1.EnvVar{Name: protocol.VolumesEnv, Value: "data /volumes/data\nbare /a $$(b)"}); !slices.Contains(c.Env, want) {
		t.Errorf("its variables are %v, want %v", c.Env, want)
	}
}
