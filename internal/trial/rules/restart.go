package rules

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
)

// readinessKept tells a change that a probe caused from one that the restart
// did by the new kubelet's own counts of its probes, which begin at zero.
func readinessKept(c *checker, pod *history.Pod) {
	for _, e := range episodes(c.h, scenario.KubeletRestart, scenario.KubeletKill) {
		before, existed := pod.States.At(e.down)
		if !existed || leaving(before) {
			continue
		}
		allStayed := before.Ready() && len(before.Spec.ReadinessGates) == 0
		for _, k := range containers(before) {
			if !isPlainInit(before, k.Name) {
				allStayed = containerKeepsReadiness(c, pod, e, before, k) && allStayed
			}
		}
		for _, s := range between(pod, e.down, e.back) {
			if allStayed {
				c.expect(s.Ready(), "pod-ready-flapped", s, "Pod %q turned unready at a kubelet restart, although its containers stayed ready.", pod.Name)
			}
		}
	}
}

// containerKeepsReadiness returns whether the container was seen to stay ready.
func containerKeepsReadiness(c *checker, pod *history.Pod, e episode, before history.State, k v1.Container) bool {
	was := before.Container(k.Name)
	since, running := runningSince(pod, before, k.Name)
	changed := slices.ContainsFunc(between(pod, e.down, e.probed.At), func(s history.State) bool {
		now := s.Container(k.Name)
		return leaving(s) || now.ContainerID != was.ContainerID || now.State.Running == nil
	})
	if !running || changed || e.down.Time.Sub(since.Time) < invariant.Young {
		return false
	}
	had := func(probe, result string) bool { return e.had(pod.Name, k.Name, probe, result) }
	flip, flipped := between(pod, e.down, e.back).First(func(s history.State) bool { return s.Container(k.Name).Ready != was.Ready })
	_, podUnready := append(between(pod, e.down, flip.At), before).First(func(s history.State) bool { return !s.Ready() })
	unstarted := k.StartupProbe != nil && (was.Started == nil || !*was.Started)
	const unearned = "Container %q of pod %q turned ready at a kubelet restart, although its %s probe had not passed."
	switch {
	case was.Ready && k.StartupProbe == nil && k.ReadinessProbe == nil:
		return c.expect(!flipped, "ready-flapped-unprobed", flip, "Container %q of pod %q has no probe, yet it turned unready at a kubelet restart.", k.Name, pod.Name)
	case was.Ready && podUnready:
		// By design (KEP-4781), the containers of an unready pod wait for their next probe.
	case was.Ready && !had("Startup", "failed") && !had("Readiness", "failed"):
		return c.expect(!flipped, "ready-flapped", flip, "Container %q of pod %q turned unready at a kubelet restart, although no probe of it failed.", k.Name, pod.Name)
	case !was.Ready && unstarted && !had("Startup", "successful"):
		c.expect(!flipped, invariant.StartedByRestart, flip, unearned, k.Name, pod.Name, "startup")
	case !was.Ready && k.ReadinessProbe != nil && !had("Readiness", "successful"):
		c.expect(!flipped, invariant.ReadyByRestart, flip, unearned, k.Name, pod.Name, "readiness")
	}
	return false
}

func containersKept(c *checker, pod *history.Pod) {
	for _, e := range episodes(c.h, scenario.KubeletRestart, scenario.KubeletKill, scenario.RuntimeRestart) {
		before, existed := pod.States.At(e.down)
		if !existed || before.Terminal() || !slices.ContainsFunc(before.Containers(), func(k v1.ContainerStatus) bool { return k.State.Running != nil }) {
			continue
		}
		c.passed(before)
		for _, s := range between(pod, e.down, e.next) {
			if leaving(s) || !equality.Semantic.DeepEqual(s.Spec, before.Spec) {
				break
			}
			// A rejection first empties the status, and gives its reason once the containers have stopped.
			if len(s.Status.ContainerStatuses) == 0 || s.Terminal() && s.Status.Reason != "" {
				end, _ := pod.States.From(s.At).First(history.State.Terminal)
				expectNotRejected(c, s, end)
				break
			}
			if s.At.Before(e.probed.At) {
				expectSameContainers(c, e, before, s)
			}
		}
	}
}

// expectNotRejected judges the state that shows a pod given up, by the one in which it ended, if it did.
func expectNotRejected(c *checker, s, end history.State) {
	symptom, reason := "rejected", ""
	if end.Pod != nil {
		reason = end.Status.Reason
	}
	for _, e := range c.h.Events {
		if reason == "" && e.Name == s.Name && e.Reason == "NodeAffinity" {
			reason = e.Reason
		}
	}
	switch reason {
	case "DeadlineExceeded", "Evicted", "Preempting", "TaintToleration":
		return
	case "NodeAffinity":
		// The known bug needs a node that has ceased to suit the pod.
		node := c.Node(s.Spec.NodeName, s.At)
		if suits, _ := nodeaffinity.GetRequiredNodeAffinity(s.Pod).Match(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}}); !suits {
			symptom = "rejected-for-node-affinity"
		}
	}
	c.expect(false, symptom, s, "Running pod %q was put through admission again, and failed it (%s).", s.Name, cmp.Or(reason, "no reason given"))
}

func expectSameContainers(c *checker, e episode, before, s history.State) {
	if before.Status.PodIP != "" && s.Status.PodIP != "" {
		c.expect(s.Status.PodIP == before.Status.PodIP, "ip-changed", s, "Pod %q went from IP %s to %s.", s.Name, before.Status.PodIP, s.Status.PodIP)
	}
	for _, k := range containers(s) {
		was, now := before.Container(k.Name), s.Container(k.Name)
		// The invariants know the causes of death in a journal.
		probeFailed := e.had(s.Name, k.Name, "Liveness", "failed") || e.had(s.Name, k.Name, "Startup", "failed") || c.said(s.Name, c.h.First, e.next, "Container "+k.Name+" failed")
		if was.State.Running == nil || workload.Journals(&k) || probeFailed || restartsAll(s) {
			continue
		}
		for _, t := range []*v1.ContainerStateTerminated{now.State.Terminated, now.LastTerminationState.Terminated} {
			// Without a journal, it takes a signal or the kubelet's own word to tell a kill from an exit.
			killed := t != nil && t.ContainerID == was.ContainerID && t.Reason != "OOMKilled" &&
				(t.ExitCode == 137 || t.ExitCode == 143 || c.said(s.Name, e.down, e.probed.At, "Stopping container "+k.Name))
			c.expect(!killed || over(s) && k.RestartPolicy != nil, "container-killed", s, "Container %q of pod %q was killed.", k.Name, s.Name)
		}
	}
}

// said reports whether an event of a pod that begins with some words came between two moments.
func (c *checker) said(pod string, from, to history.Moment, words string) bool {
	return slices.ContainsFunc(c.h.Events, func(e history.Event) bool {
		return e.Name == pod && strings.HasPrefix(e.Message+" ", words+" ") && from.Before(e.At) && e.At.Before(to)
	})
}

// had reports whether the kubelet had counted such a result of a probe by the end of the episode.
func (e episode) had(pod, container, probe, result string) bool {
	count, _ := strconv.Atoi(e.probed.Facts[path.Join(pod, container, probe, result)])
	return count > 0
}

// finalAfter is how long the status of a pod that has ended may take to reach its last form.
const finalAfter = 2 * time.Second

func endedStaysEnded(c *checker, pod *history.Pod) {
	for _, e := range episodes(c.h) {
		before, existed := pod.States.At(e.Begin)
		if !existed || !before.Terminal() || leaving(before) || e.Begin.Time.Sub(before.At.Time) < finalAfter || stillStopping(pod, before) {
			continue
		}
		c.passed(before)
		for _, s := range between(pod, e.Begin, e.next) {
			if leaving(s) || !equality.Semantic.DeepEqual(s.Spec, before.Spec) || !expectSameEnd(c, pod, before, s) {
				break
			}
		}
	}
}

// stillStopping reports whether a pod was rejected as it ran, so that its containers' ends have yet to be reported.
func stillStopping(pod *history.Pod, s history.State) bool {
	first, ran := pod.States.First(func(s history.State) bool { return len(s.Status.ContainerStatuses) > 0 })
	return ran && first.At.Before(s.At) && len(s.Status.ContainerStatuses) == 0
}

func expectSameEnd(c *checker, pod *history.Pod, before, s history.State) bool {
	symptom := "outcome-changed"
	if s.Status.Reason == "NodeAffinity" {
		symptom = invariant.ReadmittedAfterEnd
	}
	if !c.expect(s.Status.Phase == before.Status.Phase && s.Status.Reason == before.Status.Reason, symptom, s,
		"Pod %q had ended as %s with reason %q, and is now %s with %q.", s.Name, before.Status.Phase, before.Status.Reason, s.Status.Phase, s.Status.Reason) {
		return false
	}
	for _, k := range containers(s) {
		was, now := before.Container(k.Name), s.Container(k.Name)
		if was.Name == "" {
			c.expect(now.Name == "", "container-state-appeared", s, "Pod %q had ended with no container, and %q is now %s.", s.Name, k.Name, history.Describe(now.State))
		} else if was.State.Terminated != nil {
			symptom := "container-state-changed"
			// Each rejection writes an empty status, over the states that an earlier restart made up.
			if end, _ := pod.States.First(history.State.Terminal); was.ContainerID == "" && len(end.Status.ContainerStatuses)+len(s.Status.ContainerStatuses) == 0 {
				symptom = "rejected-again"
			}
			c.expect(history.Describe(now.State) == history.Describe(was.State) && now.RestartCount == was.RestartCount, symptom, s,
				"Container %q of ended pod %q was %s after %d restarts, and is now %s after %d.",
				k.Name, s.Name, history.Describe(was.State), was.RestartCount, history.Describe(now.State), now.RestartCount)
		}
	}
	return true
}
