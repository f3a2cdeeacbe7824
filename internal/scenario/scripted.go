package scenario

import (
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/base/document"
)

// ScriptedImage is the image of a container that keeps a journal and obeys steps.
// Its args give each run an exit code or RunsOn, and may include Lingers and
// Listens. The command of each exec probe is "pass" or "fail".
const ScriptedImage = "podproof"

// The args of a scripted container that are not exit codes.
const (
	RunsOn  = "wait"
	Lingers = "linger"
	// Listens has the container answer its own network probes and HTTP hooks.
	Listens = "listen"
)

// ProbeKinds returns the values of Probe.Kind.
func ProbeKinds() []string {
	return []string{"startup", "readiness", "liveness"}
}

// ProbeOf returns where a container keeps its probe of a kind.
func ProbeOf(c *v1.Container, kind string) **v1.Probe {
	return map[string]**v1.Probe{"startup": &c.StartupProbe, "readiness": &c.ReadinessProbe, "liveness": &c.LivenessProbe}[kind]
}

// ActionOf returns what a probe of a kind writes in the journal.
func ActionOf(kind string) history.Action {
	return history.Action(kind + "-probe")
}

// answers reports whether a scripted container gives the answer to its probe of a kind.
func answers(c *v1.Container, kind string) bool {
	probe := *ProbeOf(c, kind)
	return probe != nil && (probe.Exec != nil || slices.Contains(c.Args, Listens))
}

func checkScripted(c *v1.Container, pod *v1.PodSpec, at document.Node) error {
	if len(c.Command) > 0 {
		return at.At("command").Errorf("the image %s has a command of its own", ScriptedImage)
	}
	for _, arg := range c.Args {
		if _, err := strconv.ParseUint(arg, 10, 8); err != nil && arg != RunsOn && arg != Lingers && arg != Listens {
			return at.At("args").Errorf("%q is not an exit code, %s, %s or %s", arg, RunsOn, Lingers, Listens)
		}
	}
	if pod.HostNetwork && slices.Contains(c.Args, Listens) {
		return at.At("args").Errorf("%s needs the pod's own network, as podproof picks the ports; take out hostNetwork", Listens)
	}
	for _, kind := range ProbeKinds() {
		if probe := *ProbeOf(c, kind); probe != nil && probe.Exec != nil && !slices.Equal(probe.Exec.Command, []string{"pass"}) && !slices.Equal(probe.Exec.Command, []string{"fail"}) {
			return at.At(kind+"Probe.exec.command").Errorf("in the image %s it must be [pass] or [fail]", ScriptedImage)
		}
	}
	return nil
}

// Realize turns a scripted container into the witness that it stands for.
func Realize(c *v1.Container, plainInit bool) {
	var codes []int
	for _, arg := range c.Args {
		if code, err := strconv.Atoi(arg); err == nil {
			codes = append(codes, code)
		} else if arg == RunsOn {
			codes = append(codes, workload.Waits)
		}
	}
	var options []workload.Option
	switch {
	case codes != nil:
		options = append(options, workload.Runs(codes...))
	case plainInit:
		options = append(options, workload.Runs(0))
	}
	if slices.Contains(c.Args, Lingers) {
		options = append(options, workload.Lingers())
	}
	if slices.Contains(c.Args, Listens) {
		options = append(options, workload.Listens())
	}
	for _, kind := range ProbeKinds() {
		if !answers(c, kind) {
			continue
		}
		probe := *ProbeOf(c, kind)
		if probe.Exec != nil {
			probe.ProbeHandler = workload.ProbeHandler(ActionOf(kind), workload.Answer(probe.Exec.Command[0]))
		}
		// The kernel answers a TCP probe, however busy the container is.
		if probe.TimeoutSeconds == 0 && probe.TCPSocket == nil {
			probe.TimeoutSeconds = workload.ProbeTimeoutSeconds
		}
	}
	if c.Lifecycle != nil {
		for kind, hook := range map[history.Action]*v1.LifecycleHandler{history.PostStart: c.Lifecycle.PostStart, history.PreStop: c.Lifecycle.PreStop} {
			if hook != nil && hook.Exec != nil {
				options = append(options, workload.HookRunning(kind, hook.Exec.Command...))
			}
		}
	}
	workload.Journaling(c, options...)
}
