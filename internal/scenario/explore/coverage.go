package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
)

var (
	moments  = []string{"creating", "during init", "starting up", "unready", "ready", "in back-off", "terminating", "ended", "rejected"}
	features = []string{"init container", "sidecar", "startup probe", "readiness probe", "liveness probe", "Always", "OnFailure", "Never", "restart rules", "priority", "host port", "node selector", "no grace"}
)

type combination struct{ fault, moment, feature string }

// coverage counts pod-and-fault cases by what the history shows, and not by what the scenario aimed at.
type coverage struct {
	total int
	// cases counts those of each fault and moment, with no feature.
	cases map[combination]int
	// seen holds what came of each combination that has been tried.
	seen map[combination]*yield
	// transitions counts the cases that had each.
	transitions map[transition]int
	faults      []string
}

func newCoverage(faults []fault.Fault) coverage {
	c := coverage{cases: map[combination]int{}, seen: map[combination]*yield{}, transitions: map[transition]int{}}
	for _, f := range faults {
		c.faults = append(c.faults, f.Name)
	}
	return c
}

func (c *coverage) add(h *history.History) {
	followed := transitionsIn(h)
	for i, f := range h.Faults {
		for _, pod := range application.Pods(h) {
			s, there := pod.States.At(f.End)
			if before, ok := pod.States.At(f.Begin); ok && (f.Name == fault.Shutdown.Name || s.Deleted) {
				s = before
			}
			if !there || s.Deleted || !slices.Contains(c.faults, f.Name) {
				continue
			}
			for t := range followed[podAfter{pod.Name, i}] {
				c.transitions[t]++
			}
			c.total++
			c.cases[combination{f.Name, momentOf(s), ""}]++
			for _, feature := range featuresOf(s) {
				tried := combination{f.Name, momentOf(s), feature}
				c.seen[tried] = c.seen[tried].with(followed[podAfter{pod.Name, i}])
			}
		}
	}
}

func momentOf(s history.State) string {
	has := func(match func(v1.ContainerStatus) bool) bool { return slices.ContainsFunc(s.Containers(), match) }
	running := func(k v1.ContainerStatus) bool { return k.State.Running != nil }
	switch {
	case s.Terminal() && !has(func(k v1.ContainerStatus) bool { return k.ContainerID != "" }):
		return "rejected"
	case s.Terminal():
		return "ended"
	case s.DeletionTimestamp != nil:
		return "terminating"
	case has(func(k v1.ContainerStatus) bool {
		return k.State.Waiting != nil && k.State.Waiting.Reason == "CrashLoopBackOff" || k.RestartCount > 0 && k.State.Terminated != nil && k.State.Terminated.ExitCode == 1
	}):
		return "in back-off"
	case s.Ready():
		return "ready"
	case !has(running):
		return "creating"
	case s.Status.Phase == v1.PodPending:
		return "during init"
	case has(func(k v1.ContainerStatus) bool { return running(k) && k.Started != nil && !*k.Started }):
		return "starting up"
	}
	return "unready"
}

func featuresOf(s history.State) []string {
	has := map[string]bool{
		string(cmp.Or(s.Spec.RestartPolicy, v1.RestartPolicyAlways)): true, "priority": s.Spec.PriorityClassName != "", "node selector": len(s.Spec.NodeSelector) > 0,
		"no grace": s.Spec.TerminationGracePeriodSeconds != nil && *s.Spec.TerminationGracePeriodSeconds == 0,
	}
	for i, c := range slices.Concat(s.Spec.InitContainers, s.Spec.Containers) {
		init := i < len(s.Spec.InitContainers)
		for feature, present := range map[string]bool{
			"init container": init && c.RestartPolicy == nil, "sidecar": init && c.RestartPolicy != nil, "restart rules": !init && c.RestartPolicy != nil,
			"startup probe": c.StartupProbe != nil, "readiness probe": c.ReadinessProbe != nil, "liveness probe": c.LivenessProbe != nil, "host port": len(c.Ports) > 0,
		} {
			has[feature] = has[feature] || present
		}
	}
	return slices.DeleteFunc(slices.Clone(features), func(feature string) bool { return !has[feature] })
}

func (c *coverage) String() string {
	return fmt.Sprintf("%d pod-and-fault cases, %d of %d combinations, %d transitions of the model", c.total, len(c.seen), len(c.faults)*len(moments)*len(features), len(c.transitions))
}

// table has the cases of each fault at each moment. With missing set, it has instead the features that they lack.
func (c *coverage) table(missing bool) string {
	table := "| The pod was | " + strings.Join(c.faults, " | ") + " |\n" + strings.Repeat("|---", len(c.faults)+1) + "|\n"
	for _, moment := range moments {
		table += "| " + moment
		for _, fault := range c.faults {
			cases := c.cases[combination{fault, moment, ""}]
			lacking := slices.DeleteFunc(slices.Clone(features), func(feature string) bool { return c.seen[combination{fault, moment, feature}] != nil })
			switch {
			case !missing:
				table += fmt.Sprintf(" | %d", cases)
			case cases == 0:
				table += " | all"
			default:
				table += " | " + strings.Join(lacking, ", ")
			}
		}
		table += " |\n"
	}
	return table
}
