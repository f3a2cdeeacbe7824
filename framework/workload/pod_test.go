package workload_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
)

func TestEveryContainerNeedsOneImageAndReachesTheJournal(t *testing.T) {
	described := workload.New("web").Init("setup").Sidecar("proxy").Container("second")
	other := described.Build("other", "another-image")
	pod := described.Build("mine", "mirror/busybox")

	if len(pod.Spec.Volumes) != 1 || pod.Spec.Volumes[0].HostPath.Path != workload.Dir("mine") || workload.Dir("mine") == workload.Dir("other") {
		t.Fatalf("the volumes are %v, want the namespace's own folder", pod.Spec.Volumes)
	}
	var names []string
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		names = append(names, c.Name)
		if c.Image != "mirror/busybox" || c.ImagePullPolicy != v1.PullIfNotPresent {
			t.Errorf("%s runs %s, pulled %s", c.Name, c.Image, c.ImagePullPolicy)
		}
		if len(c.VolumeMounts) != 1 || c.VolumeMounts[0].Name != pod.Spec.Volumes[0].Name {
			t.Errorf("%s mounts %v", c.Name, c.VolumeMounts)
		}
		if sidecar := c.RestartPolicy != nil; sidecar != (c.Name == "proxy") {
			t.Errorf("%s is a sidecar: %t", c.Name, sidecar)
		}
	}
	if want := []string{"setup", "proxy", workload.Main, "second"}; !slices.Equal(names, want) {
		t.Errorf("the containers are %v, want %v", names, want)
	}
	if other.Namespace != "other" || other.Spec.Containers[0].Image != "another-image" {
		t.Error("a second Build changed the first pod")
	}
}

func TestOnlyOnGoesPastTheScheduler(t *testing.T) {
	if bound := workload.New("web").On("worker").Build("", "").Spec; bound.NodeName != "worker" || len(bound.NodeSelector) > 0 {
		t.Errorf("On gave the node %q and the selector %v", bound.NodeName, bound.NodeSelector)
	}
	spec := workload.New("web").Selecting("disk", "ssd").ScheduledTo("worker").Build("", "").Spec
	if spec.NodeName != "" || spec.NodeSelector[v1.LabelHostname] != "worker" || spec.NodeSelector["disk"] != "ssd" {
		t.Errorf("ScheduledTo gave the node %q and the selector %v", spec.NodeName, spec.NodeSelector)
	}
}

func TestOneFailureCountsExceptAtStartup(t *testing.T) {
	c := workload.New("web",
		workload.Probe(history.StartupProbe, workload.Fail),
		workload.Probe(history.ReadinessProbe, workload.Fail),
		workload.Probe(history.LivenessProbe, workload.Fail),
	).Build("", "").Spec.Containers[0]
	const hour = 3600
	if seconds := c.StartupProbe.FailureThreshold * c.StartupProbe.PeriodSeconds; seconds < hour {
		t.Errorf("the startup probe gives up after %d s", seconds)
	}
	if c.ReadinessProbe.FailureThreshold != 1 || c.LivenessProbe.FailureThreshold != 1 {
		t.Errorf("readiness takes %d failures and liveness %d", c.ReadinessProbe.FailureThreshold, c.LivenessProbe.FailureThreshold)
	}
}
