package admission_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/podproof/podproof/reference/admission"
)

func TestRequests(t *testing.T) {
	type containers = []v1.Container
	for _, tc := range []struct {
		name string
		spec v1.PodSpec
		want string
	}{
		{"nothing", v1.PodSpec{Containers: containers{{}}}, ""},
		{"containers add up", v1.PodSpec{Containers: containers{container("cpu=1 memory=1Gi"), container("cpu=500m")}}, "cpu=1500m memory=1Gi"},
		{"init containers set a floor for each resource", v1.PodSpec{
			InitContainers: containers{container("cpu=3 memory=1Mi"), container("cpu=2")},
			Containers:     containers{container("cpu=1 memory=1Gi")},
		}, "cpu=3 memory=1Gi"},
		{"a sidecar adds to the containers", v1.PodSpec{InitContainers: containers{sidecar("cpu=1")}, Containers: containers{container("cpu=2")}}, "cpu=3"},
		{"a sidecar adds to a later init container", v1.PodSpec{InitContainers: containers{sidecar("cpu=1"), container("cpu=5")}}, "cpu=6"},
		{"a sidecar does not add to an earlier one", v1.PodSpec{InitContainers: containers{container("cpu=5"), sidecar("cpu=1")}}, "cpu=5"},
		{"a limit stands in for a missing request", v1.PodSpec{
			Containers: containers{{Resources: v1.ResourceRequirements{Requests: list("cpu=0"), Limits: list("cpu=2 memory=1Gi")}}},
		}, "cpu=0 memory=1Gi"},
		{"a pod-level request replaces the total, and overhead comes on top", v1.PodSpec{
			Resources:  &v1.ResourceRequirements{Requests: list("cpu=4")},
			Containers: containers{container("cpu=1 memory=1Gi")},
			Overhead:   list("cpu=250m"),
		}, "cpu=4250m memory=1Gi"},
		{"a pod-level limit stands in for huge pages and for what no container requests", v1.PodSpec{
			Resources:  &v1.ResourceRequirements{Limits: list("cpu=4 memory=2Gi hugepages-2Mi=8Mi")},
			Containers: containers{container("cpu=1 hugepages-2Mi=2Mi")},
		}, "cpu=1 memory=2Gi hugepages-2Mi=8Mi"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := admission.Requests(&v1.Pod{Spec: tc.spec}); !equality.Semantic.DeepEqual(got, list(tc.want)) {
				t.Errorf("got %v, want %s", got, tc.want)
			}
		})
	}
}

func TestPortsConflict(t *testing.T) {
	wants := func(p v1.ContainerPort) *v1.Pod { return pod("", 0, "", p) }
	on := func(ip string) *v1.Pod { return wants(v1.ContainerPort{HostPort: 80, HostIP: ip}) }
	initWith := func(c v1.Container) *v1.Pod { return &v1.Pod{Spec: v1.PodSpec{InitContainers: []v1.Container{c}}} }
	hostNetwork := wants(v1.ContainerPort{ContainerPort: 80})
	hostNetwork.Spec.HostNetwork = true

	for _, tc := range []struct {
		name string
		a, b *v1.Pod
		want bool
	}{
		{"same port", wants(port80), wants(port80), true},
		{"other port", wants(port80), wants(v1.ContainerPort{ContainerPort: 8080, HostPort: 81}), false},
		{"container ports only", wants(v1.ContainerPort{ContainerPort: 80}), wants(v1.ContainerPort{ContainerPort: 80}), false},
		{"TCP is the default", wants(port80), wants(v1.ContainerPort{HostPort: 80, Protocol: v1.ProtocolTCP}), true},
		{"other protocol", wants(port80), wants(v1.ContainerPort{HostPort: 80, Protocol: v1.ProtocolUDP}), false},
		{"same IP", on("127.0.0.1"), on("127.0.0.1"), true},
		{"other IP", on("127.0.0.1"), on("127.0.0.2"), false},
		{"0.0.0.0 overlaps every IP", on("0.0.0.0"), on("::1"), true},
		{"no IP means 0.0.0.0", on(""), on("127.0.0.1"), true},
		{":: is not a wildcard", on("::"), on("::1"), false},
		{"host network", hostNetwork, wants(port80), true},
		{"sidecar", initWith(sidecar("", port80)), wants(port80), true},
		{"plain init container", initWith(container("", port80)), wants(port80), false},
		{"nil pod", nil, wants(port80), false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if ab, ba := admission.PortsConflict(tc.a, tc.b), admission.PortsConflict(tc.b, tc.a); ab != tc.want || ba != tc.want {
				t.Errorf("got %t, and %t with the pods swapped; want %t", ab, ba, tc.want)
			}
		})
	}
}

func TestNilPodRequestsNothing(t *testing.T) {
	if got := admission.Requests(nil); len(got) != 0 {
		t.Errorf("got %v", got)
	}
}
