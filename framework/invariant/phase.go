package invariant

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

// EndedWithOldStatus is the symptom of a pod that ends with a status in which a container still runs, though it has been stopped.
const EndedWithOldStatus = "ended-with-old-status"

var phaseMatchesContainers = Invariant{
	ID:     "invariant.phase-matches-containers",
	Claim:  "A pod that has ended has no container running. In a Succeeded pod each exited 0, and a Failed pod has a failed container or a reason.",
	Needs:  "a pod that ran and ended",
	status: endMatchesContainers,
}

func endMatchesContainers(c check, p *pod, s history.State) {
	if !s.Terminal() || len(s.Status.ContainerStatuses) == 0 || p.abandoned || abandoned(s) {
		return
	}
	failure := s.Status.Reason != "" || s.DeletionTimestamp != nil
	for status, k := range p.statuses(s) {
		t := status.State.Terminated
		expectStopped(c, p, k, s.Status.Phase, status.State.Running != nil)
		succeeded := t != nil && t.ExitCode == 0
		role := p.plan.step(k.name).role
		failure = failure || role != sidecar && !succeeded
		if s.Status.Phase == v1.PodSucceeded && role == regular && status.State.Running == nil && !miscounts(status) {
			c.expect(succeeded, p, "succeeded-in-failure", "Pod %q is Succeeded, but container %q is %s.", p.name, k.name, history.Describe(status.State))
		}
	}
	if s.Status.Phase == v1.PodFailed && !p.terminal() {
		c.expect(failure, p, "failed-in-success", "Pod %q is Failed with no reason, though each container exited 0.", p.name)
	}
}

// expectStopped tells a status that is a step behind from one that stays wrong, and from a container that does run.
func expectStopped(c check, p *pod, k *container, phase v1.PodPhase, running bool) {
	message := fmt.Sprintf("Pod %q is %s while container %q is running.", p.name, phase, k.name)
	if stopped := k.run == nil || k.run.exited || k.run.termed; !running || !stopped || p.terminal() {
		c.expect(!running, p, "still-running", "%s", message)
		return
	}
	c.report(p, c.now, EndedWithOldStatus, message)
	began := c.now
	c.owe(p, debt{symptom: "still-running", container: k.name, message: message, due: c.overdue, paid: func() bool { return c.now != began && !k.running }})
}
