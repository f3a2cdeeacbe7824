// Package survival judges that a fault left a pod's containers alone.
package survival

import (
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
)

// Expect expects a pod that was running at the first fault to go on as if there
// had been none, by the API and by the journal.
func Expect(c *judge.Case, pod *history.Pod) {
	fault := c.Fault()
	before := c.StateAt(pod, fault.Begin)
	c.Given(before.Status.Phase == v1.PodRunning && before.Status.PodIP != "", "pod %q was not running before the fault", pod.Name)
	for _, container := range before.Containers() {
		starts := pod.Journal.Before(fault.Begin).Starts(container.Name)
		c.Given(starts == int(container.RestartCount)+1,
			"before the fault, container %q had %d starts in the journal and a restart count of %d", container.Name, starts, container.RestartCount)
	}

	c.ExpectNone(pod.Journal.After(fault.Begin).Did(history.Start, history.Term, history.Exit), "container-disturbed", "Pod %q was disturbed", pod.Name)
	for _, s := range pod.States.After(fault.Begin) {
		c.Expect(!s.Deleted && s.UID == before.UID, "pod-replaced", s, "Pod %q was removed from the API.", pod.Name)
		c.Expect(s.Status.Phase == v1.PodRunning, "phase-changed", s, "Pod %q turned %s.", pod.Name, s.Status.Phase)
		c.Expect(s.Status.PodIP == before.Status.PodIP, "ip-changed", s, "Pod %q went from IP %q to %q.", pod.Name, before.Status.PodIP, s.Status.PodIP)
		// A kubelet does not read a static pod's status back, so its start time may move.
		c.Expect(s.Mirror() || s.Status.StartTime.Equal(before.Status.StartTime), "start-time-changed", s, "Pod %q got a new start time.", pod.Name)
		for _, was := range before.Containers() {
			now := s.Container(was.Name)
			c.Expect(now.ContainerID == was.ContainerID, "container-replaced", s, "Container %q of pod %q has a new ID.", was.Name, pod.Name)
			c.Expect(now.RestartCount == was.RestartCount, "restart-count-changed", s,
				"The restart count of container %q in pod %q went from %d to %d.", was.Name, pod.Name, was.RestartCount, now.RestartCount)
			c.Expect(history.Describe(now.State) == history.Describe(was.State), "container-state-changed", s,
				"Container %q of pod %q went from %s to %s.", was.Name, pod.Name, history.Describe(was.State), history.Describe(now.State))
		}
	}
}
