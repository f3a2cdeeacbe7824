package lifecycle

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// option shapes a pod. Those about a container go for the one added last, which is main at first.
type option func(*v1.PodSpec, *v1.Container)

const main = "main"

func buildSpec(options []option) v1.PodSpec {
	spec := v1.PodSpec{NodeName: worker, RestartPolicy: v1.RestartPolicyAlways, TerminationGracePeriodSeconds: new(int64(20))}
	spec.Containers = []v1.Container{{Name: main, WorkingDir: journaling}}
	for _, o := range options {
		o(&spec, &spec.Containers[0])
	}
	return spec
}

func added(name string, add func(*v1.PodSpec, v1.Container), options []option) option {
	return func(spec *v1.PodSpec, _ *v1.Container) {
		c := v1.Container{Name: name, WorkingDir: journaling}
		for _, o := range options {
			o(spec, &c)
		}
		add(spec, c)
	}
}

func withInit(name string, options ...option) option {
	return added(name, func(spec *v1.PodSpec, c v1.Container) { spec.InitContainers = append(spec.InitContainers, c) }, options)
}

func withSidecar(name string, options ...option) option {
	return withInit(name, append(options, own(v1.ContainerRestartPolicyAlways))...)
}

// withOther must be the last option, since it may move main.
func withOther(options ...option) option {
	return added("other", func(spec *v1.PodSpec, c v1.Container) { spec.Containers = append(spec.Containers, c) }, options)
}

func policy(p v1.RestartPolicy) option {
	return func(spec *v1.PodSpec, _ *v1.Container) { spec.RestartPolicy = p }
}

var never, onFailure = policy(v1.RestartPolicyNever), policy(v1.RestartPolicyOnFailure)

func own(p v1.ContainerRestartPolicy) option {
	return func(_ *v1.PodSpec, c *v1.Container) { c.RestartPolicy = &p }
}

func restartsAllOn42(_ *v1.PodSpec, c *v1.Container) {
	c.RestartPolicy = new(v1.ContainerRestartPolicyNever)
	c.RestartPolicyRules = []v1.ContainerRestartRule{{
		Action:    v1.ContainerRestartRuleActionRestartAllContainers,
		ExitCodes: &v1.ContainerRestartRuleOnExitCodes{Operator: v1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{42}},
	}}
}

// foreign makes a container one that keeps no journal.
func foreign(_ *v1.PodSpec, c *v1.Container) { c.WorkingDir = "" }

// lingers makes a container outlive SIGTERM.
func lingers(_ *v1.PodSpec, c *v1.Container) { c.TTY = true }

// probed adds an exec probe with a period of 2 s and, but for a startup probe, a threshold of 3.
func probed(kind Action, changes ...func(*v1.Probe)) option {
	return func(_ *v1.PodSpec, c *v1.Container) {
		probe := &v1.Probe{ProbeHandler: v1.ProbeHandler{Exec: &v1.ExecAction{}}, PeriodSeconds: 2, TimeoutSeconds: 60, FailureThreshold: 3, SuccessThreshold: 1}
		switch kind {
		case StartupProbe:
			probe.FailureThreshold, c.StartupProbe = 1000, probe
		case ReadinessProbe:
			c.ReadinessProbe = probe
		default:
			c.LivenessProbe = probe
		}
		for _, change := range changes {
			change(probe)
		}
	}
}

func overHTTP(p *v1.Probe) {
	p.ProbeHandler, p.TimeoutSeconds = v1.ProbeHandler{HTTPGet: &v1.HTTPGetAction{}}, 1
}

func probeOf(c *v1.Container, kind Action) *v1.Probe {
	return map[Action]*v1.Probe{StartupProbe: c.StartupProbe, ReadinessProbe: c.ReadinessProbe, LivenessProbe: c.LivenessProbe}[kind]
}

// hooked adds a hook that is journaled or, given a time, one that sleeps.
func hooked(kind Action, sleeps ...int64) option {
	return func(_ *v1.PodSpec, c *v1.Container) {
		handler := &v1.LifecycleHandler{Exec: &v1.ExecAction{}}
		if len(sleeps) > 0 {
			handler = &v1.LifecycleHandler{Sleep: &v1.SleepAction{Seconds: sleeps[0]}}
		}
		if c.Lifecycle == nil {
			c.Lifecycle = &v1.Lifecycle{}
		}
		if kind == PostStart {
			c.Lifecycle.PostStart = handler
		} else {
			c.Lifecycle.PreStop = handler
		}
	}
}

func sleepsInShell(_ *v1.PodSpec, c *v1.Container) {
	c.Lifecycle = &v1.Lifecycle{PreStop: &v1.LifecycleHandler{Exec: &v1.ExecAction{Command: []string{"sh", "-c", "sleep 10"}}}}
}

func hookOf(c *v1.Container, kind Action) *v1.LifecycleHandler {
	if c.Lifecycle == nil {
		return nil
	}
	return map[Action]*v1.LifecycleHandler{PostStart: c.Lifecycle.PostStart, PreStop: c.Lifecycle.PreStop}[kind]
}

func port80(_ *v1.PodSpec, c *v1.Container) {
	c.Ports = []v1.ContainerPort{{HostPort: 80, ContainerPort: 80}}
}

func cpus(n string) option {
	return func(_ *v1.PodSpec, c *v1.Container) {
		c.Resources.Requests = v1.ResourceList{v1.ResourceCPU: resource.MustParse(n)}
	}
}

func deadlineOf(n int64) option {
	return func(spec *v1.PodSpec, _ *v1.Container) { spec.ActiveDeadlineSeconds = &n }
}

func selecting(pool string) option {
	return func(spec *v1.PodSpec, _ *v1.Container) { spec.NodeSelector = map[string]string{"pool": pool} }
}

const gate = v1.PodConditionType("example.com/open")

func gated(spec *v1.PodSpec, _ *v1.Container) {
	spec.ReadinessGates = []v1.PodReadinessGate{{ConditionType: gate}}
}

func withVolume(source v1.VolumeSource) option {
	return func(spec *v1.PodSpec, _ *v1.Container) {
		spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: source}}
	}
}

func critical(spec *v1.PodSpec, _ *v1.Container) { spec.Priority = new(int32(systemCriticalPriority)) }

func onHostNetwork(spec *v1.PodSpec, _ *v1.Container) { spec.HostNetwork = true }

func withDevice(_ *v1.PodSpec, c *v1.Container) {
	c.Resources.Requests = v1.ResourceList{"example.com/gpu": resource.MustParse("1")}
}
