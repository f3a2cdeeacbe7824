package admission_test

import (
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// list parses resources written as "cpu=1 memory=1Gi".
func list(text string) v1.ResourceList {
	resources := v1.ResourceList{}
	for field := range strings.FieldsSeq(text) {
		name, quantity, _ := strings.Cut(field, "=")
		resources[v1.ResourceName(name)] = resource.MustParse(quantity)
	}
	return resources
}

func container(requests string, ports ...v1.ContainerPort) v1.Container {
	return v1.Container{Resources: v1.ResourceRequirements{Requests: list(requests)}, Ports: ports}
}

func sidecar(requests string, ports ...v1.ContainerPort) v1.Container {
	c := container(requests, ports...)
	c.RestartPolicy = new(v1.ContainerRestartPolicyAlways)
	return c
}

func pod(name string, second int64, requests string, ports ...v1.ContainerPort) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(second, 0)},
		Spec:       v1.PodSpec{Containers: []v1.Container{container(requests, ports...)}},
	}
}

func withPriority(priority int32, pod *v1.Pod) *v1.Pod {
	pod.Spec.Priority = &priority
	return pod
}

func inPhase(phase v1.PodPhase, pod *v1.Pod) *v1.Pod {
	pod.Status.Phase = phase
	return pod
}

var port80 = v1.ContainerPort{ContainerPort: 8080, HostPort: 80}
