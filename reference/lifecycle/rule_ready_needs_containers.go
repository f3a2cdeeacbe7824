package lifecycle

import v1 "k8s.io/api/core/v1"

var readyNeedsContainers = Rule{
	ID: ReadyNeeds, Source: podLifecycle, anyFault: true,
	Claim: "A pod is Ready only with ContainersReady, and that only while each of its containers and sidecars is ready.",
	Needs: "a pod that was Ready",
	status: func(c check, p *pod) {
		if !isTrue(p.status, v1.ContainersReady) {
			if isTrue(p.status, v1.PodReady) {
				c.broken(p, nil, "ready-without-containers", "is Ready, but ContainersReady is not true.")
			}
			return
		}
		for _, k := range p.containers {
			if k.role != plainInit {
				c.expect(k.ready(), p, k, "container-unready", "is not ready, but the pod has ContainersReady.")
			}
		}
	},
}
