package generation

import (
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
)

// victim is the pod that the disruption specs disrupt.
const victim = "victim"

var disrupted = has(v1.DisruptionTarget)

// markedAndEnded holds once the victim has its condition and has stopped.
var markedAndEnded = until.All(until.Pods("DisruptionTarget", disrupted, victim), until.Terminal(victim))

// disruption expects the victim to have got a DisruptionTarget with a reason,
// and returns the write that gave it.
func disruption(c *judge.Case, pod *history.Pod, reason string) (write, bool) {
	w, found := firstWrite(pod, disrupted)
	if !found {
		final := c.Final(pod)
		c.Given(final.Terminal() || final.DeletionTimestamp != nil, "pod %q was never disrupted", pod.Name)
		c.Expect(found, "no-condition", final, "Pod %q was disrupted, but got no DisruptionTarget.", pod.Name)
		return w, false
	}
	have := w.after.Condition(v1.DisruptionTarget).Reason
	return w, c.Expect(have == reason, "wrong-reason", w.after, "The DisruptionTarget of pod %q has reason %q; expected %q.", pod.Name, have, reason)
}

// byControlPlane judges a condition that is written before the pod is deleted.
// Deletion raises the generation, and the condition must not follow.
func byControlPlane(reason string) judge.Func {
	return func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{victim}, func(c *judge.Case, pod *history.Pod) {
			w, ok := disruption(c, pod, reason)
			if !ok {
				return
			}
			w.expectCondition(c, v1.DisruptionTarget, h.APIServer.TracksGeneration())
			c.Given(c.Final(pod).Generation > w.before.Generation, "deletion did not raise the pod's generation")
			stamp := w.after.Condition(v1.DisruptionTarget).ObservedGeneration
			for _, s := range pod.States.After(w.after.At) {
				now := s.Condition(v1.DisruptionTarget)
				c.Expect(disrupted(s) && now.ObservedGeneration == stamp, "rewritten", s,
					"The DisruptionTarget of pod %q was written with observedGeneration %d, and later is %q with %d.", pod.Name, stamp, now.Status, now.ObservedGeneration)
			}
		})
	}
}

// byKubelet judges a pod that the kubelet ended, with a reason in its status.
func byKubelet(statusReason string) judge.Func {
	return func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{victim}, func(c *judge.Case, pod *history.Pod) {
			w, ok := disruption(c, pod, v1.PodReasonTerminationByKubelet)
			if !ok {
				return
			}
			gate, final := c.Kubelet(w.after).TracksGeneration(), c.Final(pod)
			w.expectCondition(c, v1.DisruptionTarget, gate)
			w.expectStatus(c, gate)
			c.Expect(final.Status.Phase == v1.PodFailed && final.Status.Reason == statusReason, "wrong-outcome", final,
				"Pod %q is %s with reason %q; expected Failed with %q.", pod.Name, final.Status.Phase, final.Status.Reason, statusReason)
		})
	}
}
