// Package survival judges that a fault left a pod's containers alone.
package survival

import (
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Expect expects a pod that was running at the first fault to go on as if there had been none.
func Expect(c *judge.Case, pod *history.Pod) {
	fault := c.Fault()
	before := c.StateAt(pod, fault.Begin)
	c.Given(before.Status.Phase == v1.PodRunning && before.Status.PodIP != "", "pod %q was not running before the fault", pod.Name)
	if !c.Obeys(pod, lifecycle.ContainersKept, lifecycle.NoUnexplained, lifecycle.EvictionHasCause, lifecycle.RestartCount,
		lifecycle.StatusIsTrue, lifecycle.Phase, lifecycle.StartTime, lifecycle.InitRunsOnce) {
		return
	}
	// No rule forbids deleting a pod, or making a static pod's mirror anew, but no spec asks for it.
	for _, s := range pod.States.After(fault.Begin) {
		c.Expect(s.DeletionTimestamp == nil && !s.Deleted && s.UID == before.UID, "pod-replaced", s, "Pod %q was removed from the API.", pod.Name)
	}
	c.Given(len(pod.Journal.After(fault.Begin).Did(history.Term, history.Exit, history.Start)) == 0, "a container of pod %q ended for a cause of its own", pod.Name)
}
