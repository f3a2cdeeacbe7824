// Package explore searches for bugs: it generates scenarios, has them run, and
// shrinks those that break a rule.
package explore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/internal/scenario"
)

const (
	// podsPerScenario share each fault.
	podsPerScenario = 20
	// poolKey is the label that some pods select, and that the node may lose.
	poolKey = "pool"
	// Pods that want a host port take one of so few that they contend.
	firstPort, ports = 9000, 3
)

var classes = []scenario.Object{scenario.NewClass("low", -10), scenario.NewClass("high", 1000)}

// objects are all that generated pods may refer to.
var objects = append(slices.Clone(classes), configMap)

type generator struct {
	*rand.Rand
	release history.Component
	// wide is set if there is a fault that the first release lacked. Without one, a seed gives the scenarios that it gave then.
	wide, holdsCalls, shutsDown bool
	pods                        []*v1.Pod
	// faults has each name as often as its weight says.
	faults []string
}

// Generate returns a seed's scenario of that number. It depends on nothing else
// but the faults with their weights, and which fields the release has.
func Generate(seed uint64, number int, release history.Component) scenario.Scenario {
	return generate(seed, number, release, fault.InScenarios())
}

func generate(seed uint64, number int, release history.Component, faults []fault.Fault) scenario.Scenario {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, uint64(number))), release: release}
	g.wide, g.holdsCalls, g.shutsDown = withEach(faults).LeastVersion() > 1, slices.Contains(faults, fault.CallFailure), slices.Contains(faults, fault.Shutdown)
	for _, f := range faults {
		g.faults = append(g.faults, slices.Repeat([]string{f.Name}, f.Weight)...)
	}
	s := scenario.New(scenario.Step{Label: map[string]*string{poolKey: new("a")}})
	if s.Objects = classes; g.wide {
		s.Objects = objects
	}
	add := func(steps ...scenario.Step) { s.Steps = append(s.Steps, steps...) }
	for range podsPerScenario {
		add(g.create())
	}
	add(scenario.Step{Wait: scenario.Settled})
	if g.chance(80) {
		add(scenario.Step{Wait: scenario.Wait(invariant.Young.String())})
	}
	unlabelled := false
	for left := 3 + g.IntN(3); left > 0; left-- {
		if !unlabelled && g.chance(25) {
			add(scenario.Step{Label: map[string]*string{poolKey: nil}})
			unlabelled = true
		}
		add(g.moves()...)
		// Without a wait, the fault meets the changes half done.
		if g.chance(50) {
			add(scenario.Step{Wait: scenario.Settled})
		}
		// A shutdown ends every pod, so it comes late.
		if g.shutsDown && (left <= 2 && g.chance(15) || len(g.faults) == 0 && !g.holdsCalls) {
			add(scenario.Step{Fault: fault.Shutdown.Name})
		} else {
			add(g.fault()...)
		}
	}
	add(g.moves()...)
	return s.Clone()
}

// withEach returns a scenario that needs all the consent that some faults do.
func withEach(faults []fault.Fault) (s scenario.Scenario) {
	for _, f := range faults {
		s.Steps = append(s.Steps, scenario.Step{Fault: f.Name})
	}
	return s
}

func (g *generator) chance(percent int) bool {
	return g.IntN(100) < percent
}

func pick[T any](g *generator, choices ...T) T {
	return choices[g.IntN(len(choices))]
}

func (g *generator) fault() []scenario.Step {
	if g.holdsCalls && (len(g.faults) == 0 || g.chance(35)) {
		return g.crashPoint()
	}
	stops := slices.DeleteFunc([]string{scenario.Stop, scenario.Kill}, func(order string) bool {
		f, _ := scenario.Step{Kubelet: order}.Injects()
		return !slices.Contains(g.faults, f.Name)
	})
	if len(stops) > 0 && g.chance(25) {
		return slices.Concat([]scenario.Step{{Kubelet: pick(g, stops...)}}, g.moves(), []scenario.Step{{Kubelet: scenario.Start}})
	}
	name := pick(g, g.faults...)
	if name != fault.Partition.Name || g.chance(20) {
		return []scenario.Step{{Fault: name}}
	}
	steps := append([]scenario.Step{{Partition: scenario.Begin}}, g.moves()...)
	if len(stops) > 0 && g.chance(50) {
		steps = append(steps, scenario.Step{Kubelet: pick(g, stops...)}, scenario.Step{Kubelet: scenario.Start})
	}
	return append(steps, scenario.Step{Wait: pick[scenario.Wait](g, "5s", "15s")}, scenario.Step{Partition: scenario.End})
}

// crashPoint holds a call that the creation or the deletion of a pod brings, and may delete a new pod meanwhile.
func (g *generator) crashPoint() []scenario.Step {
	point := &scenario.CrashPoint{}
	cause, method := g.create(), pick(g, "RunPodSandbox", "CreateContainer", "StartContainer", "StartContainer", "PodSandboxStatus")
	remove := scenario.Step{Delete: &scenario.Delete{Target: scenario.Target{Name: *cause.Subject()}}, Optional: true}
	steps := []scenario.Step{{CrashPoint: point, Optional: true}, cause}
	switch g.IntN(3) {
	case 0:
		steps, method = []scenario.Step{cause, {Wait: "3s"}, steps[0], remove}, pick(g, "StopContainer", "StopPodSandbox")
	case 1:
		steps = append(steps, scenario.Step{Wait: scenario.Held}, remove)
	}
	if point.Name = *cause.Subject(); g.chance(50) {
		point.Before = method
	} else {
		point.After = method
	}
	if strings.HasSuffix(method, "Container") {
		point.Container = pick(g, cause.Create.Containers()...).Name
	}
	if len(g.faults) == 0 || g.chance(40) {
		return append(steps, scenario.Step{Fault: fault.CallFailure.Name})
	}
	return append(steps, scenario.Step{Fault: pick(g, g.faults...)})
}

// moves returns six steps that each change one pod.
func (g *generator) moves() (steps []scenario.Step) {
	for range 6 {
		pod := pick(g, g.pods...)
		c := pick(g, scenario.Object{Manifest: pod}.Containers()...)
		target := scenario.InContainer{Target: scenario.Target{Name: pod.Name}, Container: c.Name}
		probes := slices.DeleteFunc(scenario.ProbeKinds(), func(kind string) bool { return *scenario.ProbeOf(c.Container, kind) == nil })
		exit := scenario.Step{Exit: &scenario.Exit{InContainer: target, Code: pick[uint8](g, 0, 0, 1, 42)}, Optional: true}
		switch roll := g.IntN(100); {
		case len(probes) > 0 && roll < 70:
			steps = append(steps, scenario.Step{Probe: &scenario.Probe{InContainer: target, Kind: pick(g, probes...), Answer: pick(g, "fail", "fail", "pass")}})
			if g.chance(50) {
				steps = append(steps, exit)
			}
		case c.ResizePolicy != nil && roll < 80:
			size := v1.ResourceRequirements{Requests: amounts(pick(g, "20m", "900m"), "32Mi"), Limits: amounts("1", pick(g, "96Mi", "160Mi"))}
			steps = append(steps, scenario.Step{Resize: &scenario.Resize{InContainer: target, Resources: size}, Optional: true})
		case roll < 50:
			steps = append(steps, exit)
		case roll < 80:
			steps = append(steps, scenario.Step{Delete: &scenario.Delete{Target: target.Target}, Optional: true})
		case roll < 85:
			steps = append(steps, scenario.Step{Evict: &target.Target, Optional: true})
		default:
			steps = append(steps, g.create())
		}
	}
	return steps
}

func (g *generator) create() scenario.Step {
	pod := &v1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("p", len(g.pods))}}
	spec := &pod.Spec
	spec.RestartPolicy = pick(g, "", "", v1.RestartPolicyOnFailure, v1.RestartPolicyNever)
	spec.TerminationGracePeriodSeconds = new(pick[int64](g, 0, 1, 5, 15))
	spec.PriorityClassName = pick(g, "", "", "low", "high")
	if g.chance(20) {
		spec.NodeSelector = map[string]string{poolKey: "a"}
	}
	for i := range pick(g, 0, 0, 0, 1, 2, 2, 3) {
		if g.chance(35) {
			sidecar := g.longRunning(fmt.Sprint("sidecar", i))
			sidecar.RestartPolicy = new(v1.ContainerRestartPolicyAlways)
			spec.InitContainers = append(spec.InitContainers, sidecar)
		} else {
			runs := pick(g, nil, nil, nil, []string{"0", scenario.RunsOn}, []string{scenario.RunsOn, "0"}, []string{"1", "0"})
			spec.InitContainers = append(spec.InitContainers, v1.Container{Name: fmt.Sprint("init", i), Image: scenario.ScriptedImage, Args: runs})
		}
	}
	for i := range pick(g, 1, 1, 1, 2) {
		spec.Containers = append(spec.Containers, g.withRules(g.longRunning(fmt.Sprint("main", i))))
	}
	// A pod may ask for a port only once.
	if all := (scenario.Object{Manifest: pod}).Containers(); g.chance(25) {
		port := firstPort + g.Int32N(ports)
		pick(g, all...).Ports = []v1.ContainerPort{{ContainerPort: port, HostPort: port}}
	}
	if g.chance(5) {
		spec.Containers[0].Resources.Requests = v1.ResourceList{v1.ResourceCPU: resource.MustParse("9999")} // To be rejected.
	}
	if g.wide {
		g.addFields(spec)
	}
	g.pods = append(g.pods, pod)
	return scenario.Step{Create: &scenario.Object{Manifest: pod}}
}

func (g *generator) longRunning(name string) v1.Container {
	c := v1.Container{Name: name, Image: scenario.ScriptedImage}
	if g.chance(35) {
		c.Args = pick(g, []string{"0"}, []string{"0"}, []string{"1"}, []string{"1", scenario.RunsOn}, []string{"0", scenario.RunsOn}, []string{scenario.RunsOn, "1"})
	}
	if g.chance(25) {
		c.Args = append(c.Args, scenario.Lingers)
	}
	probe := func(percent, passing int, failures int32) *v1.Probe {
		answer := map[bool]string{true: "pass", false: "fail"}[g.chance(passing)]
		if !g.chance(percent) {
			return nil
		}
		return &v1.Probe{ProbeHandler: v1.ProbeHandler{Exec: &v1.ExecAction{Command: []string{answer}}}, PeriodSeconds: 4, FailureThreshold: failures}
	}
	c.StartupProbe, c.ReadinessProbe, c.LivenessProbe = probe(30, 65, 1000), probe(20, 70, 1), probe(10, 100, 1)
	return c
}

// withRules draws its numbers on any release, so that the rest of the scenario is the same.
func (g *generator) withRules(c v1.Container) v1.Container {
	wanted, policy := g.chance(20), pick(g, v1.ContainerRestartPolicyNever, v1.ContainerRestartPolicyOnFailure, v1.ContainerRestartPolicyAlways)
	codes := &v1.ContainerRestartRuleOnExitCodes{Operator: pick(g, v1.ContainerRestartRuleOnExitCodesOpIn, v1.ContainerRestartRuleOnExitCodesOpNotIn), Values: []int32{pick[int32](g, 0, 1, 42)}}
	ruled := g.chance(60)
	if wanted && g.release.AtLeast("1.35") {
		if c.RestartPolicy = &policy; ruled {
			c.RestartPolicyRules = []v1.ContainerRestartRule{{Action: v1.ContainerRestartRuleActionRestart, ExitCodes: codes}}
		}
	}
	return c
}
