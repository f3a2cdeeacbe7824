package rules

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/reference/restartpolicy"
)

func phaseFollowsInit(c *checker, pod *history.Pod) {
	for _, e := range episodes(c.h, scenario.PowerCut) {
		before, existed := pod.States.At(e.End)
		if !existed || before.Spec.RestartPolicy != v1.RestartPolicyAlways || restartsAll(before) {
			continue
		}
		// turned is when it went from Pending to Running.
		var turned *history.State
		wasPending := false
		for _, s := range between(pod, e.End, e.next) {
			if leaving(s) || s.Terminal() {
				break
			}
			pending := s.Status.Phase == v1.PodPending
			if slices.ContainsFunc(s.Status.InitContainerStatuses, func(k v1.ContainerStatus) bool {
				return isPlainInit(s, k.Name) && k.State.Running != nil && k.ContainerID != before.Container(k.Name).ContainerID
			}) {
				c.expect(pending, "not-pending", s, "Pod %q is %s while its init containers run again.", pod.Name, s.Status.Phase)
			}
			if pending && turned != nil {
				c.expect(false, "phase-flaps", *turned, "Pod %q went from Pending to Running and back, between two of its init containers.", pod.Name)
			}
			if wasPending && !pending {
				turned = &s
			}
			wasPending = pending
		}
	}
}

// probeLag is allowed, beyond its period, for a probe to run and for its result to be reported.
const probeLag = 8 * time.Second

func probesWhileTerminating(c *checker, pod *history.Pod) {
	deleted, found := pod.States.First(func(s history.State) bool { return s.DeletionTimestamp != nil })
	if !found {
		return
	}
	// A kubelet that starts up probes no pod that is already terminating.
	until := c.h.Last
	for _, e := range slices.Backward(episodes(c.h)) {
		if deleted.At.Before(e.back) {
			until = e.Begin
		}
	}
	for _, k := range containers(deleted) {
		journal := pod.Journal.Of(k.Name).Before(until)
		terms, probe := journal.Did(history.Term).After(deleted.At), k.ReadinessProbe
		if !workload.Journals(&k) || probe == nil || probe.Exec == nil || len(terms) == 0 || !deleted.Container(k.Name).Ready {
			continue
		}
		// It is known to run until just before its own exit, or the end of its grace period.
		alive := slices.MinFunc([]time.Time{until.Time, deleted.At.Time.Add(time.Duration(*deleted.DeletionGracePeriodSeconds) * time.Second)}, time.Time.Compare)
		if exits := journal.After(terms[0].At).Did(history.Exit); len(exits) > 0 && exits[0].At.Time.Before(alive) {
			alive = exits[0].At.Time
		}
		if gone, ok := pod.States.First(func(s history.State) bool { return s.Deleted }); ok && gone.At.Time.Before(alive) {
			alive = gone.At.Time
		}
		if alive.Sub(terms[0].At.Time) < time.Duration(probe.PeriodSeconds*probe.FailureThreshold)*time.Second+probeLag {
			continue
		}
		last, _ := pod.States.Where(func(s history.State) bool { return s.At.Time.Before(alive) }).Last()
		failed := journal.After(terms[0].At).Where(func(e history.Entry) bool {
			return e.Deed == history.ReadinessProbe && e.Detail == string(workload.Fail)
		})
		if c.expect(len(failed) > 0, "probes-stopped", terms[0], "Container %q of pod %q got no readiness probe once it was terminating.", k.Name, pod.Name) {
			c.expect(!last.Container(k.Name).Ready, "stayed-ready", last, "Container %q of pod %q stayed ready although its probe failed %d times.", k.Name, pod.Name, len(failed))
		}
	}
}

func restartPolicy(c *checker, pod *history.Pod) {
	first := pod.States[0]
	for _, k := range first.Spec.Containers {
		// A kill for a failed probe is a failure whatever the exit code, and a change to the spec makes a new container.
		if k.LivenessProbe != nil || k.StartupProbe != nil || restartsAll(first) {
			continue
		}
		for i, s := range pod.States[1:] {
			was, now := pod.States[i].Container(k.Name), s.Container(k.Name)
			last := now.LastTerminationState.Terminated
			if now.State.Running == nil || now.ContainerID == was.ContainerID || last == nil || last.Reason == "ContainerStatusUnknown" {
				continue
			}
			if sameContainers(first, s) {
				c.expect(restartpolicy.ShouldRestart(s.Spec, k, last.ExitCode), "ran-again", s,
					"Container %q of pod %q ran again after exit code %d, which its restart policy does not allow.", k.Name, pod.Name, last.ExitCode)
			}
		}
	}
	expectPaid(c, pod, owedByKubelet)
}

func sameContainers(a, b history.State) bool {
	return equality.Semantic.DeepEqual(a.Spec.Containers, b.Spec.Containers)
}

func runtimeAgrees(c *checker, pod *history.Pod) {
	running, readable := runningIDs(c.h)
	s, existed := pod.States.At(c.Mark(Settled).At)
	if !readable || !existed || s.Deleted {
		return
	}
	for _, k := range s.Containers() {
		if t := k.State.Terminated; t != nil && k.ContainerID != "" && t.Reason != "ContainerStatusUnknown" {
			c.expect(!slices.Contains(running, bareID(k)), "still-runs", s, "Container %q of pod %q is %s, but the runtime has it running.", k.Name, pod.Name, history.Describe(k.State))
		}
	}
	expectPaid(c, pod, owedToRuntime)
}
