package explore

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
)

// A reduction makes a scenario smaller in one way. It blanks steps and does not
// remove them, so that the other reductions of that scenario still find theirs.
type reduction func(s *scenario.Scenario)

// apply returns a copy with the reductions made, and without what they leave with no use.
func apply(s scenario.Scenario, reductions ...reduction) scenario.Scenario {
	s = s.Clone()
	for _, reduce := range reductions {
		reduce(&s)
	}
	whole := scenario.New(slices.Clone(s.Steps)...)
	created, stopped := map[string]*scenario.Object{}, false
	selects := slices.ContainsFunc(podsOf(s), func(p *v1.Pod) bool { return p.Spec.NodeSelector != nil })
	s.Steps = slices.DeleteFunc(s.Steps, func(step scenario.Step) bool {
		switch {
		case step.Create != nil:
			created[*step.Subject()] = step.Create
			return false
		case step.CrashPoint != nil:
			pod, there := whole.Find("Pod", step.CrashPoint.Name)
			return !there || step.CrashPoint.Container != "" && pod.Container(step.CrashPoint.Container) == nil
		case step.Partition != "":
			return false
		case step.Subject() != nil:
			return !possible(step, created[*step.Subject()])
		case step.Kubelet == scenario.Start:
			defer func() { stopped = false }()
			return !stopped
		}
		stopped = stopped || step.Kubelet != ""
		return step.Wait == "" && step.Fault == "" && step.Kubelet == "" && (step.Label == nil || !selects)
	})
	s.Steps = withWholePartitions(withWholeCrashPoints(s.Steps))
	// A trial ends by settling anyway.
	s.Steps = slices.CompactFunc(append(s.Steps, scenario.Step{Wait: scenario.Settled}), func(a, b scenario.Step) bool {
		return a.Wait != "" && a.Wait == b.Wait
	})
	s.Steps = s.Steps[:len(s.Steps)-1]
	steps := string(scenario.New(s.Steps...).JSON())
	s.Objects = slices.DeleteFunc(s.Objects, func(o scenario.Object) bool { return !strings.Contains(steps, strconv.Quote(o.GetName())) })
	return s
}

// withWholeCrashPoints drops a crash point that has lost its fault, and the steps that need one which has gone.
func withWholeCrashPoints(steps []scenario.Step) (kept []scenario.Step) {
	held := false
	for i, step := range steps {
		_, injects := step.Injects()
		switch {
		case step.CrashPoint != nil:
			next := slices.IndexFunc(steps[i+1:], func(s scenario.Step) bool { _, injects := s.Injects(); return injects || s.CrashPoint != nil })
			if held = next >= 0 && steps[i+1+next].CrashPoint == nil; !held {
				continue
			}
		case !held && (step.Wait == scenario.Held || step.Fault == fault.CallFailure.Name):
			continue
		case injects:
			held = false
		}
		kept = append(kept, step)
	}
	return kept
}

// withWholePartitions gives each beginning an end, and drops an end that has none.
func withWholePartitions(steps []scenario.Step) []scenario.Step {
	cutOff := false
	steps = slices.DeleteFunc(steps, func(step scenario.Step) bool {
		stray := step.Partition == scenario.End && !cutOff
		cutOff = step.Partition == scenario.Begin || cutOff && step.Partition == ""
		return stray
	})
	if cutOff {
		return append(steps, scenario.Step{Partition: scenario.End})
	}
	return steps
}

// possible reports whether a pod still has what a step acts on.
func possible(step scenario.Step, pod *scenario.Object) bool {
	if pod == nil || step.Container() == nil {
		return pod != nil
	}
	c := pod.Container(step.Container().Container)
	return c != nil && (step.Resize == nil || c.Resources.Limits != nil) && (step.Probe == nil || *scenario.ProbeOf(c, step.Probe.Kind) != nil)
}

func podsOf(s scenario.Scenario) (pods []*v1.Pod) {
	for _, step := range s.Steps {
		if step.Create != nil {
			pods = append(pods, step.Create.Pod())
		}
	}
	return pods
}

// podSubsets returns a scenario with one pod alone, with each of those that want its
// host port, and with them all. Generated pods meet in no other way.
func podSubsets(s scenario.Scenario, name string) []scenario.Scenario {
	with := func(names ...string) scenario.Scenario {
		return apply(s, func(s *scenario.Scenario) {
			for i, step := range s.Steps {
				if step.Create != nil && *step.Subject() != name && !slices.Contains(names, *step.Subject()) {
					s.Steps[i] = scenario.Step{}
				}
			}
		})
	}
	own, _ := s.Find("Pod", name)
	all, rivals := []scenario.Scenario{with()}, []string{}
	for _, pod := range podsOf(s) {
		if pod.Name != name && slices.ContainsFunc(workload.Ports(pod), func(p *v1.ContainerPort) bool {
			return slices.ContainsFunc(workload.Ports(own.Pod()), func(wanted *v1.ContainerPort) bool { return wanted.HostPort == p.HostPort })
		}) {
			all, rivals = append(all, with(pod.Name)), append(rivals, pod.Name)
		}
	}
	if len(rivals) > 1 {
		all = append(all, with(rivals...))
	}
	return all
}

// keepFaults returns a scenario with only its faults from first to last, which count from 1, and no step from the next on.
func keepFaults(s scenario.Scenario, first, last int) scenario.Scenario {
	return apply(s, func(s *scenario.Scenario) {
		number := 0
		for i, step := range s.Steps {
			_, isFault := step.Injects()
			if isFault {
				number++
			}
			if number > last || isFault && number < first {
				s.Steps[i] = scenario.Step{}
			}
		}
	})
}

// removals takes out a step, a container, or a pod other than the one to keep.
func removals(s scenario.Scenario, keep string) (all []reduction) {
	for i, step := range s.Steps {
		if step.Kubelet != scenario.Start && step.Partition != scenario.End && (step.Create == nil || *step.Subject() != keep) {
			all = append(all, func(s *scenario.Scenario) { s.Steps[i] = scenario.Step{} })
		}
	}
	return append(all, inEachContainer(s, func(p *v1.Pod, c *v1.Container) {
		name := c.Name
		named := func(other v1.Container) bool { return other.Name == name }
		if p.Spec.InitContainers = slices.DeleteFunc(p.Spec.InitContainers, named); len(p.Spec.Containers) > 1 {
			p.Spec.Containers = slices.DeleteFunc(p.Spec.Containers, named)
		}
	})...)
}

// simplifications takes out a field.
func simplifications(s scenario.Scenario, _ string) []reduction {
	return inEachContainer(s, append(append(
		zeroEach(func(p *v1.Pod, _ *v1.Container) *v1.PodSpec { return &p.Spec }, "Containers", "InitContainers", "Volumes"),
		zeroEach(func(_ *v1.Pod, c *v1.Container) *v1.Container { return c }, "Name", "Image", "RestartPolicy")...),
		func(p *v1.Pod, _ *v1.Container) {
			p.Spec.Volumes = nil
			for _, c := range keepRunning(&p.Spec) {
				c.VolumeMounts = nil
			}
		},
		func(p *v1.Pod, c *v1.Container) {
			// Without its policy, a sidecar would be an init container with probes, which is not valid.
			if !slices.ContainsFunc(p.Spec.InitContainers, func(init v1.Container) bool { return init.Name == c.Name }) {
				c.RestartPolicy, c.RestartPolicyRules = nil, nil
			}
		})...)
}

// zeroEach returns a change for each field of a pod or a container, but those that it cannot do without.
func zeroEach[T v1.PodSpec | v1.Container](part func(*v1.Pod, *v1.Container) *T, needed ...string) (changes []func(*v1.Pod, *v1.Container)) {
	for field := range reflect.TypeFor[T]().Fields() {
		if !slices.Contains(needed, field.Name) {
			changes = append(changes, func(p *v1.Pod, c *v1.Container) {
				reflect.ValueOf(part(p, c)).Elem().FieldByIndex(field.Index).SetZero()
			})
		}
	}
	return changes
}

// inEachContainer returns each change to each container that it changes. Many do the same, and the shrinker drops those.
func inEachContainer(s scenario.Scenario, changes ...func(*v1.Pod, *v1.Container)) (all []reduction) {
	for i, step := range s.Steps {
		if step.Create == nil {
			continue
		}
		for _, c := range step.Create.Containers() {
			for _, change := range changes {
				changed := step.Create.Pod().DeepCopy()
				if change(changed, scenario.Object{Manifest: changed}.Container(c.Name)); reflect.DeepEqual(changed, step.Create.Pod()) {
					continue
				}
				all = append(all, func(s *scenario.Scenario) {
					if created := s.Steps[i].Create; created != nil && created.Container(c.Name) != nil {
						change(created.Pod(), created.Container(c.Name))
					}
				})
			}
		}
	}
	return all
}

// nodeSteps returns the steps that act on the whole node. Scenarios with the same ones can share a run.
func nodeSteps(s scenario.Scenario) string {
	if s.NeedsProxy() {
		return s.YAML() // A scenario holds one call at a time.
	}
	return scenario.New(slices.DeleteFunc(slices.Clone(s.Steps), func(step scenario.Step) bool { return step.Subject() != nil })...).YAML()
}

// copyName is the name of a pod in one of the scenarios that share a run.
func copyName(pod string, index int) string {
	return fmt.Sprintf("%s-%d", pod, index)
}

// merge makes one scenario of several with the same steps on the whole node. Each has pods and ports of its own.
func merge(all []scenario.Scenario) scenario.Scenario {
	// between holds the steps that come before each of those, and after the last.
	between := map[int][]scenario.Step{}
	var shared []scenario.Step
	for i, s := range all {
		shared = nil
		for _, step := range s.Clone().Steps {
			name := step.Subject()
			if name == nil {
				shared = append(shared, step)
				continue
			}
			if *name = copyName(*name, i); step.Create != nil {
				for _, port := range workload.Ports(step.Create.Pod()) {
					port.HostPort += int32(i * ports)
				}
			}
			between[len(shared)] = append(between[len(shared)], step)
		}
	}
	merged := scenario.New()
	merged.Objects = objects
	for i, step := range shared {
		merged.Steps = append(append(merged.Steps, between[i]...), step)
	}
	merged.Steps = append(merged.Steps, between[len(shared)]...)
	return apply(merged)
}
