package inject

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const fault Fault = "mutant-a--"

func pod(namespace string, hostPort int32) *v1.Pod {
	containers := []v1.Container{{Ports: []v1.ContainerPort{{HostPort: hostPort}}}}
	return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: v1.PodSpec{InitContainers: containers, Containers: containers}}
}

func TestAFaultActsOnlyInItsNamespaces(t *testing.T) {
	for namespace, want := range map[string]bool{"mutant-a--ports-1": true, "mutant-a-b--ports-1": false, "default": false, "": false} {
		batch := []*v1.Pod{pod("kube-system", 0), pod(namespace, 0)}
		if fault.In(namespace) != want || fault.InAny(batch) != want || fault.Stale(namespace, 3) != Pick[int64](want, 2, 3) {
			t.Errorf("in %q, the fault should act: %t", namespace, want)
		}
	}
}

func TestAStaleGenerationIsNeverNegative(t *testing.T) {
	if got := fault.Stale(string(fault), 0); got != 0 {
		t.Errorf("got %d", got)
	}
}

func TestInherited(t *testing.T) {
	if !Inherited(time.Now().Add(-24*time.Hour)) || Inherited(time.Now()) {
		t.Error("only what is older than the process is inherited")
	}
}

func TestWithoutInitContainersLeavesThePodAlone(t *testing.T) {
	original := pod("", 80)
	if len(WithoutInitContainers(original).Spec.InitContainers) != 0 || len(original.Spec.InitContainers) != 1 {
		t.Error("only the copy should lose its init containers")
	}
}

func TestPortTaken(t *testing.T) {
	others := []*v1.Pod{pod("counted", 0), pod("counted", 80), pod("ignored", 81)}
	for port, want := range map[int32]bool{0: false, 80: true, 81: false, 82: false} {
		if got := PortTaken(pod("", port).Spec, others, func(p *v1.Pod) bool { return p.Namespace == "counted" }); got != want {
			t.Errorf("port %d is taken: %t, want %t", port, got, want)
		}
	}
}
