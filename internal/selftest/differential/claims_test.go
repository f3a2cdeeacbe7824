package differential

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"

	"github.com/podproof/podproof/reference/admission"
)

// edits each take one feature out of a pod. A case has reached a feature if
// taking it out changes Kubernetes' answer.
var edits = map[string]func(*v1.PodSpec){
	"init containers":     func(s *v1.PodSpec) { s.InitContainers = nil },
	"sidecars":            eachInitContainer(func(c *v1.Container) { c.RestartPolicy = nil }),
	"not being a sidecar": eachInitContainer(func(c *v1.Container) { c.RestartPolicy = new(v1.ContainerRestartPolicyAlways) }),
	"overhead":            func(s *v1.PodSpec) { s.Overhead = nil },
	"pod-level resources": func(s *v1.PodSpec) { s.Resources = nil },
	"pod-level limits": func(s *v1.PodSpec) {
		if s.Resources != nil {
			s.Resources.Limits = nil
		}
	},
	"limits":       func(s *v1.PodSpec) { s.Containers[0].Resources.Limits = nil },
	"host network": func(s *v1.PodSpec) { s.HostNetwork = false },
	"host IP":      eachPort(func(p *v1.ContainerPort) { p.HostIP = "" }),
	"protocol":     eachPort(func(p *v1.ContainerPort) { p.Protocol = "" }),
}

func eachInitContainer(edit func(*v1.Container)) func(*v1.PodSpec) {
	return func(s *v1.PodSpec) {
		for i := range s.InitContainers {
			edit(&s.InitContainers[i])
		}
	}
}

func eachPort(edit func(*v1.ContainerPort)) func(*v1.PodSpec) {
	return func(s *v1.PodSpec) {
		for i := range s.Containers[0].Ports {
			edit(&s.Containers[0].Ports[i])
		}
	}
}

func without(feature string, pod *v1.Pod) *v1.Pod {
	pod = pod.DeepCopy()
	edits[feature](&pod.Spec)
	return pod
}

func TestRequests(t *testing.T) {
	features := []string{"init containers", "sidecars", "not being a sidecar", "overhead", "limits", "pod-level resources", "pod-level limits"}
	run(t, features, func(c *trial) {
		upstream := func(pod *v1.Pod) v1.ResourceList {
			return resourcehelper.PodRequests(c.stored(pod), resourcehelper.PodResourcesOptions{})
		}
		pod := c.pod("pod", 2)
		want := upstream(pod)
		for _, form := range []*v1.Pod{pod, c.stored(pod)} {
			if got := admission.Requests(form); !equality.Semantic.DeepEqual(got, want) {
				c.disagree(got, want, form)
			}
		}
		feature := pick(c, features...)
		c.reach(feature, !equality.Semantic.DeepEqual(upstream(without(feature, pod)), want))
	})
}

func TestHostPortConflicts(t *testing.T) {
	features := []string{"sidecars", "not being a sidecar", "host network", "host IP", "protocol"}
	run(t, append([]string{"conflict", "no conflict"}, features...), func(c *trial) {
		a, b := c.pod("a", 20), c.pod("b", 20)
		holdingB := framework.NewNodeInfo(c.stored(b))
		upstream := func(pod *v1.Pod) bool { return !nodeports.Fits(c.stored(pod), holdingB) }
		want := upstream(a)
		if got := admission.PortsConflict(a, b); got != want {
			c.disagree(got, want, a, b)
		}
		c.reach("conflict", want)
		c.reach("no conflict", !want)
		for _, feature := range features {
			c.reach(feature, upstream(without(feature, a)) != want)
		}
	})
}
