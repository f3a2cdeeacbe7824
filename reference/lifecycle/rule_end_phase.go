package lifecycle

import v1 "k8s.io/api/core/v1"

// EndedWithOldStatus is the symptom of a pod that ends with a status in which a container still runs, though it has been stopped.
const EndedWithOldStatus = "ended-with-old-status"

var phaseMatchesContainers = Rule{
	ID: EndPhase, Source: podLifecycle, anyFault: true,
	Claim:      "A pod that has ended has no container running. In a Succeeded pod each exited 0, and a Failed pod has a failed container or a reason.",
	Needs:      "a pod that ran and ended",
	Exceptions: []string{"The control plane failed the pod, or the kubelet lost a container."},
	status: func(c check, p *pod) {
		if !p.terminal() || len(p.status.ContainerStatuses) == 0 || p.abandoned {
			return
		}
		failure, symptom := p.status.Reason != "", "failed-in-success"
		if p.deleted.happened() {
			symptom = "deleted-and-failed-in-success"
		}
		for _, k := range p.containers {
			if k.status == nil {
				continue
			}
			t := k.status.State.Terminated
			succeeded := t != nil && t.ExitCode == 0
			failure = failure || k.role != sidecar && !succeeded
			if expectStopped(c, p, k); p.status.Phase == v1.PodSucceeded && k.role == regular && !k.shownRunning() && (t == nil || t.Reason != statusUnknown) {
				c.expect(succeeded || t == nil && k.created() && k.instance().end != nil && k.instance().end.ExitCode == 0,
					p, k, "succeeded-in-failure", "is %s, but the pod is Succeeded.", Describe(k.status.State))
			}
		}
		if p.status.Phase == v1.PodFailed && p.newlyTerminal() {
			c.expect(failure, p, nil, symptom, "is Failed with no reason, though each container exited 0.")
		}
	},
}

// expectStopped tells a status that is a step behind from one that stays wrong, and from a container that does run.
func expectStopped(c check, p *pod, k *container) {
	what := "is running, while the pod is " + string(p.status.Phase) + "."
	if r := k.run(); !k.shownRunning() || r != nil && !r.exit.happened() && !r.term.happened() || !p.newlyTerminal() {
		c.expect(!k.shownRunning(), p, k, "still-running", "%s", what)
		return
	}
	c.broken(p, k, EndedWithOldStatus, "%s", what)
	c.expectEventually(p, k, question{what: what, wait: Prompt, ask: func() answer { return brokenUnless(!k.shownRunning(), "still-running") }})
}
