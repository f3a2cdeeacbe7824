// Package workload builds the pods that specs run. Their containers need only
// a busybox: they run the witness, a program that podproof puts on the node,
// which keeps a journal there of what really ran.
package workload

import (
	"path"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const volume = "podproof"

// Dir returns the folder, on each node, of a namespace's journal, of the
// witness, and of the files that control its containers.
func Dir(namespace string) string {
	return path.Join("/var/lib/podproof", namespace)
}

// Pod is a pod being described. Its methods change it and return it.
type Pod struct {
	pod v1.Pod
}

// New describes a pod with one container, Main, which runs until told to exit
// unless an option says otherwise.
func New(name string, options ...Option) *Pod {
	return &Pod{pod: v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1.PodSpec{
			Containers:                   []v1.Container{newContainer(Main, options)},
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
		},
	}}
}

// From describes any pod. Only its containers that are Journaling keep a journal.
func From(pod *v1.Pod) *Pod {
	return &Pod{pod: *pod.DeepCopy()}
}

// Name returns the pod's name.
func (p *Pod) Name() string {
	return p.pod.Name
}

// With applies any other change.
func (p *Pod) With(change func(*v1.Pod)) *Pod {
	change(&p.pod)
	return p
}

// On binds the pod to a node, past the scheduler, so that the kubelet's own
// admission decides.
func (p *Pod) On(node string) *Pod {
	p.pod.Spec.NodeName = node
	return p
}

// ScheduledTo leaves the pod to the scheduler, with one node to choose from.
func (p *Pod) ScheduledTo(node string) *Pod {
	return p.Selecting(v1.LabelHostname, node)
}

// Selecting adds to the pod's node selector.
func (p *Pod) Selecting(key, value string) *Pod {
	p.pod.Spec.NodeSelector = labels.Merge(p.pod.Spec.NodeSelector, labels.Set{key: value})
	return p
}

// Class sets the PriorityClass; the empty name means none.
func (p *Pod) Class(name string) *Pod {
	p.pod.Spec.PriorityClassName = name
	return p
}

// Restart sets the restart policy.
func (p *Pod) Restart(policy v1.RestartPolicy) *Pod {
	p.pod.Spec.RestartPolicy = policy
	return p
}

// Once sets the restart policy Never.
func (p *Pod) Once() *Pod {
	return p.Restart(v1.RestartPolicyNever)
}

// Grace sets the grace period of its termination.
func (p *Pod) Grace(seconds int64) *Pod {
	p.pod.Spec.TerminationGracePeriodSeconds = &seconds
	return p
}

// Container adds a regular container.
func (p *Pod) Container(name string, options ...Option) *Pod {
	p.pod.Spec.Containers = append(p.pod.Spec.Containers, newContainer(name, options))
	return p
}

// Init adds an init container, which exits 0 unless an option says otherwise.
func (p *Pod) Init(name string, options ...Option) *Pod {
	p.pod.Spec.InitContainers = append(p.pod.Spec.InitContainers, newContainer(name, append([]Option{Runs(0)}, options...)))
	return p
}

// Sidecar adds an init container that keeps running.
func (p *Pod) Sidecar(name string, options ...Option) *Pod {
	c := newContainer(name, options)
	c.RestartPolicy = new(v1.ContainerRestartPolicyAlways)
	p.pod.Spec.InitContainers = append(p.pod.Spec.InitContainers, c)
	return p
}

// Build returns the pod for a namespace, with image as its busybox.
func (p *Pod) Build(namespace, image string) *v1.Pod {
	pod := p.pod.DeepCopy()
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	pod.Namespace = namespace
	journals := false
	containers := containersOf(&pod.Spec)
	for _, c := range containers {
		if Journals(c) {
			watchVolumes(c, pod.Spec.Volumes)
		}
		if Journals(c) || c.Image == "" {
			c.Image, journals = image, true
		}
	}
	assignPorts(containers)
	if journals {
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{
			// With no type, a pod that outlived its run would make the folder again.
			Name: volume, VolumeSource: v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: Dir(namespace), Type: new(v1.HostPathDirectory)}},
		})
	}
	return pod
}

func containersOf(spec *v1.PodSpec) []*v1.Container {
	var all []*v1.Container
	for _, containers := range [][]v1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}

// Ports returns the ports that a pod's containers of any kind declare, to be read or changed.
func Ports(pod *v1.Pod) (ports []*v1.ContainerPort) {
	for _, c := range containersOf(&pod.Spec) {
		for i := range c.Ports {
			ports = append(ports, &c.Ports[i])
		}
	}
	return ports
}
