// Package rules judges the history of any scenario. Each rule finds for itself
// the pods and faults that it can speak of. It needs no cluster.
package rules

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
)

// The marks of a trial. Stored histories have them, so they keep their names.
const (
	// Down is during a fault other than a power cut, before any step is taken.
	Down = "down"
	// Back follows every fault, once the kubelet has caught up.
	Back = "back"
	// Probed follows Back. Its facts are framework.Node.Probes.
	Probed = "probed"
	// Settled follows the last step, and Runtime follows Settled.
	Settled = "settled"
	// Runtime has the fact Running, which lists container IDs, or Unreadable, which says why not.
	Runtime    = "runtime"
	Running    = "running"
	Unreadable = "unreadable"
)

func init() {
	guarantee.Register(guarantee.Entry{
		Guarantee: guarantee.Guarantee{
			ID: guarantee.Tried, Unlisted: true,
			Claim: "A restart of the kubelet or the runtime changes nothing about a pod, and through any fault a pod's life follows its spec.",
		},
		Specs: []guarantee.Spec{{Name: "scenario", Judge: Judge}},
	})
}

// rule is one case of the verdict.
type rule struct {
	name, claim string
	// needs says what a history must have for the rule to be judged.
	needs string
	check func(c *checker, pod *history.Pod)
}

var all = []rule{{
	"readiness-kept", "A kubelet restart alone changes no pod's readiness, and makes no container ready.",
	"a container that had run for 11 s when the kubelet restarted", readinessKept,
}, {
	"containers-kept", "A restart of the kubelet or the runtime does not reject a running pod, change its IP or kill its containers.",
	"a running pod and a restart of the kubelet or the runtime", containersKept,
}, {
	"ended-stays-ended", "A pod that has ended keeps its phase, its reason and its containers' states through any fault.",
	"a pod that had ended before a fault", endedStaysEnded,
}, {
	"phase-follows-init", "After a power cut, an Always pod is Pending for as long as its init containers run again.",
	"an Always pod whose init container ran again after a power cut", phaseFollowsInit,
}, {
	"probes-while-terminating", "A terminating container whose readiness probe fails turns unready while it still runs.",
	"a steerable container with a readiness probe that outlived SIGTERM for long enough", probesWhileTerminating,
}, {
	"restart-policy", "Containers start, and start again, as their restart policies say. A pod with nothing left to run ends, and a deleted pod goes.",
	"a container that ran", restartPolicy,
}, {
	"runtime-agrees", "Once the pods have settled, the API and the runtime agree on which containers run.",
	"a container that ran, and a node whose runtime can be read", runtimeAgrees,
}}

// Claim returns what the rule of that name says must hold.
func Claim(name string) string {
	return all[slices.IndexFunc(all, func(r rule) bool { return r.name == name })].claim
}

// checker is a case, which counts what it tests.
type checker struct {
	*judge.Case
	h      *history.History
	tested bool
}

func (c *checker) expect(held bool, symptom string, witness judge.Witness, format string, args ...any) bool {
	c.tested = true
	return c.Expect(held, symptom, witness, format, args...)
}

// passed counts a pod as tested by a fault. A kubelet that leaves it alone writes nothing to test.
func (c *checker) passed(before history.State) {
	c.expect(true, "", before, "")
}

// Judge has a case for each rule.
func Judge(j *judge.Judge, h *history.History) {
	pods := Pods(h)
	for i, r := range all {
		j.Case(r.name, func(outcome *judge.Case) {
			outcome.Mark(Runtime)
			outcome.Given(slices.ContainsFunc(pods, func(p *history.Pod) bool { return outcome.Final(p).Spec.NodeName != "" }), "no pod came to the node: %s", whyNoPod(h))
			c := &checker{Case: outcome, h: h}
			for _, pod := range pods {
				r.check(c, pod)
			}
			if i == 0 {
				noteLimits(c, pods)
			}
			if !c.tested {
				c.NotApplicable("it needs " + r.needs)
			}
		})
	}
}

func whyNoPod(h *history.History) string {
	for _, e := range h.Events {
		if e.Reason == "FailedCreate" || e.Reason == "FailedScheduling" {
			return e.Message
		}
	}
	return "the controllers made none. Check their replicas, node selectors and affinities"
}

func noteLimits(c *checker, pods []*history.Pod) {
	if why := c.Mark(Runtime).Facts[Unreadable]; why != "" {
		c.Note("the runtime could not be read: %s", why)
	}
	if slices.ContainsFunc(pods, func(pod *history.Pod) bool {
		return slices.ContainsFunc(containers(pod.States[0]), func(k v1.Container) bool { return !workload.Journals(&k) })
	}) {
		c.Note("not judged, for containers that keep no journal: how often and in what order they really ran, whether they got SIGTERM, " +
			"and their probes apart from a kubelet restart")
	}
}

// Pods returns the scenario's pods. Pods that had one name after each other are apart, and have no journal.
func Pods(h *history.History) (pods []*history.Pod) {
	for _, named := range h.Pods {
		if strings.HasPrefix(named.Name, scenario.OwnPrefix) || len(named.States) == 0 {
			continue
		}
		if last, _ := named.States.Last(); last.UID == named.States[0].UID {
			pods = append(pods, named)
			continue
		}
		for i, s := range named.States {
			if i == 0 || s.UID != named.States[i-1].UID {
				pods = append(pods, &history.Pod{Name: named.Name})
			}
			pod := pods[len(pods)-1]
			pod.States = append(pod.States, s)
		}
	}
	return pods
}

// episode is a fault and what follows from it.
type episode struct {
	history.Fault
	// down is the fault's beginning if it has no such mark. next is the next fault's beginning, or the end.
	down, back, next history.Moment
	probed           history.Mark
}

// episodes returns the scenario's faults of those names, or with no names all.
func episodes(h *history.History, names ...string) (found []episode) {
	for i, f := range h.Faults {
		e := episode{Fault: f, down: f.Begin, next: h.Last}
		if i+1 < len(h.Faults) {
			e.next = h.Faults[i+1].Begin
		}
		for _, m := range h.Marks {
			switch {
			case m.At.Before(f.Begin) || e.next.Before(m.At):
			case m.Name == Down:
				e.down = m.At
			case m.Name == Back:
				e.back = m.At
			case m.Name == Probed:
				e.probed = m
			}
		}
		if e.probed.Name != "" && (len(names) == 0 || slices.Contains(names, f.Name)) {
			found = append(found, e)
		}
	}
	return found
}

// between returns the states after one moment, up to another.
func between(pod *history.Pod, from, to history.Moment) history.States {
	return pod.States.Where(func(s history.State) bool { return from.Before(s.At) && s.At.Before(to) })
}

func containers(s history.State) []v1.Container {
	return slices.Concat(s.Spec.InitContainers, s.Spec.Containers)
}

func isPlainInit(s history.State, name string) bool {
	return slices.ContainsFunc(s.Spec.InitContainers, func(c v1.Container) bool {
		return c.Name == name && (c.RestartPolicy == nil || *c.RestartPolicy != v1.ContainerRestartPolicyAlways)
	})
}

// leaving reports whether a pod has been told to go.
func leaving(s history.State) bool {
	return s.Deleted || s.DeletionTimestamp != nil || s.Condition(v1.DisruptionTarget).Status == v1.ConditionTrue
}

// restartsAll reports whether one container's exit may start the whole pod again.
func restartsAll(s history.State) bool {
	return slices.ContainsFunc(containers(s), func(c v1.Container) bool {
		return slices.ContainsFunc(c.RestartPolicyRules, func(r v1.ContainerRestartRule) bool { return r.Action != v1.ContainerRestartRuleActionRestart })
	})
}

// runningSince returns when the API first showed the container that runs in a state.
func runningSince(pod *history.Pod, s history.State, name string) (history.Moment, bool) {
	now := s.Container(name)
	first, _ := pod.States.First(func(s history.State) bool { return s.Container(name).ContainerID == now.ContainerID })
	return first.At, now.State.Running != nil && now.ContainerID != ""
}
