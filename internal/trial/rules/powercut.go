package rules

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
)

// These tell apart the ways in which a pod fails to come back from a power cut.

// pendingSinceCut reports whether a Never pod is Pending, and has started nothing since a power cut that it had a container for.
func pendingSinceCut(h *history.History, s history.State) bool {
	return s.Spec.RestartPolicy == v1.RestartPolicyNever && s.Status.Phase == v1.PodPending && slices.ContainsFunc(episodes(h, scenario.PowerCut), func(e episode) bool {
		then, existed := h.Pod(s.Name).States.At(e.back)
		before, began := h.Pod(s.Name).States.At(e.Begin)
		return existed && began && before.UID == s.UID && slices.Equal(ids(then), ids(s)) &&
			!slices.ContainsFunc(s.Containers(), func(k v1.ContainerStatus) bool { return k.State.Running != nil }) && len(ids(s)) > 0
	})
}

func ids(s history.State) (all []string) {
	for _, k := range s.Containers() {
		if k.ContainerID != "" {
			all = append(all, k.ContainerID)
		}
	}
	return all
}

// lostInCut reports whether a container's last run is one that containerd found gone.
func lostInCut(k v1.ContainerStatus) bool {
	t := k.State.Terminated
	if k.State.Waiting != nil && k.State.Waiting.Reason != "CrashLoopBackOff" {
		t = k.LastTerminationState.Terminated
	}
	return t != nil && t.Reason == "Unknown"
}

// rerunsInitUnseen reports whether an OnFailure pod's status has an init container
// as it ended before a power cut, while it runs again. Without a journal, that is presumed.
func rerunsInitUnseen(h *history.History, s history.State) bool {
	cuts, pod := episodes(h, scenario.PowerCut), h.Pod(s.Name)
	if s.Spec.RestartPolicy != v1.RestartPolicyOnFailure || len(cuts) == 0 {
		return false
	}
	cut := cuts[len(cuts)-1]
	return slices.ContainsFunc(s.Spec.InitContainers, func(k v1.Container) bool {
		if !isPlainInit(s, k.Name) || !initDone(s, k.Name) {
			return false
		}
		if workload.Journals(&k) {
			since := pod.Journal.Of(k.Name).After(cut.Begin)
			return len(pod.Journal.Of(k.Name).Before(cut.End).Did(history.Exit)) > 0 && len(since) > 0 && since[len(since)-1].Deed == history.Start
		}
		shown, _ := runningSince(pod, s, k.Name)
		return shown.Before(cut.End) && slices.ContainsFunc(s.Containers(), lostInCut)
	})
}
