package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/restartpolicy"
)

// debt is something that a kubelet has yet to do for a pod. One that stands when
// the pods have settled, and still does after a long wait, is a finding.
type debt struct {
	symptom, message string
	// instance tells it from a later debt of the same kind.
	instance string
}

type ledger func(h *history.History, s history.State) []debt

// longestGrace is the longest grace period that a trial waits out.
const longestGrace = time.Minute

// Paid returns the condition that no debt from the mark Settled stands, and how much of the wait for it is Kubernetes' own.
func Paid(h *history.History) (paid until.Condition, delay time.Duration) {
	ledgers := []ledger{owedByKubelet, owedToRuntime}
	debtors := slices.DeleteFunc(Pods(h), func(pod *history.Pod) bool {
		return !slices.ContainsFunc(ledgers, func(owed ledger) bool { return len(unpaid(h, pod, owed)) > 0 })
	})
	var names []string
	for _, pod := range debtors {
		// A restarted kubelet begins a grace period anew.
		names, delay = append(names, pod.Name), max(delay, min(grace(pod.States[len(pod.States)-1]), longestGrace))
	}
	return until.That("the kubelet has done what it owes "+strings.Join(names, ", "), func(h *history.History) bool {
		return !slices.ContainsFunc(Pods(h), func(pod *history.Pod) bool {
			return slices.Contains(names, pod.Name) && slices.ContainsFunc(ledgers, func(owed ledger) bool { return len(unpaid(h, pod, owed)) > 0 })
		})
	}), delay
}

// unpaid returns the debts that have stood in every state since the mark Settled.
func unpaid(h *history.History, pod *history.Pod, owed ledger) []debt {
	settled, _ := h.Mark(Settled)
	s, existed := pod.States.At(settled.At)
	if !existed {
		return nil
	}
	debts := owed(h, s)
	for _, later := range pod.States.After(settled.At) {
		debts = slices.DeleteFunc(debts, func(d debt) bool { return !slices.Contains(owed(h, later), d) })
	}
	return debts
}

func expectPaid(c *checker, pod *history.Pod, owed ledger) {
	final := c.Final(pod)
	if _, ran := pod.States.First(func(s history.State) bool {
		return slices.ContainsFunc(s.Containers(), func(k v1.ContainerStatus) bool { return k.ContainerID != "" })
	}); ran {
		c.passed(final)
	}
	for _, d := range unpaid(c.h, pod, owed) {
		c.expect(false, d.symptom, final, "%s", d.message)
	}
}

func grace(s history.State) time.Duration {
	seconds := cmp.Or(s.DeletionGracePeriodSeconds, s.Spec.TerminationGracePeriodSeconds, new(int64))
	return time.Duration(*seconds) * time.Second
}

func owedByKubelet(h *history.History, s history.State) (debts []debt) {
	owe := func(symptom, instance, format string, args ...any) {
		debts = append(debts, debt{symptom, fmt.Sprintf("Pod %q ", s.Name) + fmt.Sprintf(format, args...), instance})
	}
	switch {
	case s.Deleted || s.Spec.NodeName == "":
		return nil
	case s.DeletionTimestamp != nil && len(s.Finalizers) == 0 && grace(s) <= longestGrace:
		owe("never-removed", "", "was deleted, and is still there long after its grace period.")
		return debts
	case leaving(s) || s.Terminal() || restartsAll(s):
		return nil
	case rerunsInitUnseen(h, s):
		owe("init-rerun-unreported", "", "runs an init container again after a power cut, and its status does not show it.")
		return debts
	}
	// The next container to act on is the first init container that is not done, or else each regular one.
	next, initialized := s.Spec.Containers, true
	if i := slices.IndexFunc(s.Spec.InitContainers, func(k v1.Container) bool { return !initDone(s, k.Name) }); i >= 0 {
		next, initialized = s.Spec.InitContainers[i:i+1], false
	}
	finished := 0
	for _, k := range next {
		status := s.Container(k.Name)
		switch t, w := status.State.Terminated, status.State.Waiting; {
		case t != nil && !restartpolicy.ShouldRestart(s.Spec, k, t.ExitCode):
			finished++
		case over(s):
		case status.State.Running == nil && pendingSinceCut(h, s):
			owe("never-pod-pending-after-power-cut", "", "was still starting when the power was cut, and has neither gone on nor failed.")
		case lostInCut(status):
			// A kubelet that has just started has no container in back-off.
			symptom := "not-back-after-power-cut"
			if waitsOnOwnPolicy(s) {
				symptom = "own-policy-lost-in-power-cut"
			}
			owe(symptom, status.ContainerID, "lost container %q to a power cut, and its restart policy says to start it again.", k.Name)
		case t != nil && status.RestartCount == 0:
			// Later restarts may be in a back-off of minutes.
			owe("not-restarted", status.ContainerID, "has container %q %s, and its restart policy says to start it again.", k.Name, history.Describe(status.State))
		case workload.Journals(&k) && status.RestartCount == 0 && (status.Name == "" || w != nil && (w.Reason == "ContainerCreating" || w.Reason == "PodInitializing")):
			owe("never-started", "", "has nothing to wait for, yet container %q does not start.", k.Name)
		}
	}
	if (over(s) || !initialized && finished > 0) && grace(s) <= longestGrace {
		owe("never-ended", "", "has no container left to run, yet it is still %s.", s.Status.Phase)
	}
	return debts
}

// waitsOnOwnPolicy reports whether all that keeps a Never pod from ending after a
// power cut is a container's own policy. Its sidecars wait for the same sandbox.
func waitsOnOwnPolicy(s history.State) bool {
	return s.Spec.RestartPolicy == v1.RestartPolicyNever && slices.ContainsFunc(s.Spec.Containers, func(k v1.Container) bool {
		status := s.Container(k.Name)
		t := status.State.Terminated
		return t != nil && lostInCut(status) && restartpolicy.ShouldRestart(s.Spec, k, t.ExitCode)
	})
}

func initDone(s history.State, name string) bool {
	status := s.Container(name)
	if isPlainInit(s, name) {
		return status.State.Terminated != nil && status.State.Terminated.ExitCode == 0
	}
	return status.Started != nil && *status.Started
}

// over reports whether every regular container has had its last run.
func over(s history.State) bool {
	return !slices.ContainsFunc(s.Spec.Containers, func(k v1.Container) bool {
		t := s.Container(k.Name).State.Terminated
		return t == nil || restartpolicy.ShouldRestart(s.Spec, k, t.ExitCode)
	})
}

func owedToRuntime(h *history.History, s history.State) (debts []debt) {
	running, readable := runningIDs(h)
	// While it stops a pod, a kubelet reports nothing.
	if !readable || leaving(s) || over(s) || rerunsInitUnseen(h, s) {
		return nil
	}
	for _, k := range s.Containers() {
		if k.State.Running != nil && !slices.Contains(running, bareID(k)) {
			debts = append(debts, debt{"death-not-reported", fmt.Sprintf("Container %q of pod %q is running by the API, and not by the runtime.", k.Name, s.Name), k.ContainerID})
		}
	}
	return debts
}

func runningIDs(h *history.History) (ids []string, readable bool) {
	mark, _ := h.Mark(Runtime)
	listed, readable := mark.Facts[Running]
	return strings.Fields(listed), readable
}

func bareID(k v1.ContainerStatus) string {
	_, id, _ := strings.Cut(k.ContainerID, "://")
	return id
}
