package invariant

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

// plan is the little of a pod's spec that invariants need. The spec itself is
// many times larger, and would be kept for every pod that ever was.
type plan struct {
	node string
	// steps are the init containers, then the others.
	steps []step
	// deadline is set when the kubelet may end the pod by the clock, and
	// restartsAll when one container's exit may restart the others.
	deadline, restartsAll bool
	// never is set when the pod's own restart policy is Never.
	never bool
	// ports is a pod with nothing but the host ports, or nil if it wants none.
	ports *v1.Pod
}

type role int

const (
	regular role = iota
	plainInit
	sidecar
)

// step is one container of a plan.
type step struct {
	name string
	role role
	// journals is set for a container of package workload.
	journals bool
	// restarts is set when it runs again however it exits.
	restarts  bool
	postStart bool
	// shape is what, when it changes, makes the kubelet replace the container.
	shape                        string
	startup, readiness, liveness probe
}

type probe struct {
	defined, journals bool
	failureThreshold  int32
}

func newPlan(spec *v1.PodSpec) *plan {
	p := &plan{node: spec.NodeName, deadline: spec.ActiveDeadlineSeconds != nil, never: spec.RestartPolicy == v1.RestartPolicyNever, ports: portsOf(spec)}
	p.steps = make([]step, 0, len(spec.InitContainers)+len(spec.Containers))
	for i := range spec.InitContainers {
		p.add(&spec.InitContainers[i], plainInit, spec.RestartPolicy)
	}
	for i := range spec.Containers {
		p.add(&spec.Containers[i], regular, spec.RestartPolicy)
	}
	return p
}

func (p *plan) add(c *v1.Container, as role, policy v1.RestartPolicy) {
	if c.RestartPolicy != nil {
		policy = v1.RestartPolicy(*c.RestartPolicy)
		if as == plainInit && policy == v1.RestartPolicyAlways {
			as = sidecar
		}
	}
	s := step{
		name: c.Name, role: as, shape: c.Image,
		restarts:  policy != v1.RestartPolicyNever && policy != v1.RestartPolicyOnFailure,
		postStart: c.Lifecycle != nil && c.Lifecycle.PostStart != nil,
		journals: slices.ContainsFunc(c.Env, func(e v1.EnvVar) bool { return e.Name == "CONTAINER" && e.Value == c.Name }) &&
			slices.ContainsFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.MountPath == "/podproof" }),
		startup:   newProbe(c.StartupProbe, history.StartupProbe),
		readiness: newProbe(c.ReadinessProbe, history.ReadinessProbe),
		liveness:  newProbe(c.LivenessProbe, history.LivenessProbe),
	}
	for _, resize := range c.ResizePolicy {
		if resize.RestartPolicy == v1.RestartContainer {
			request, limit := c.Resources.Requests[resize.ResourceName], c.Resources.Limits[resize.ResourceName]
			s.shape += fmt.Sprintf(" %s/%s", &request, &limit)
		}
	}
	for _, rule := range c.RestartPolicyRules {
		p.restartsAll = p.restartsAll || rule.Action == v1.ContainerRestartRuleActionRestartAllContainers
	}
	p.steps = append(p.steps, s)
}

func newProbe(p *v1.Probe, deed history.Deed) probe {
	if p == nil {
		return probe{}
	}
	return probe{defined: true, journals: p.Exec != nil && slices.Contains(p.Exec.Command, string(deed)), failureThreshold: p.FailureThreshold}
}

// step returns a container's step, or nil if the spec is unknown or has no such container.
func (p *plan) step(name string) *step {
	for i := 0; p != nil && i < len(p.steps); i++ {
		if p.steps[i].name == name {
			return &p.steps[i]
		}
	}
	return nil
}
