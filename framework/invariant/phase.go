package invariant

import (
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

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
		c.expect(status.State.Running == nil, p, "still-running", "Pod %q is %s while container %q is running.", p.name, s.Status.Phase, k.name)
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
