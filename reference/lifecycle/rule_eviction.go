package lifecycle

import (
	"slices"
	"strings"
)

var evictionHasCause = Rule{
	ID: EvictionHasCause, Source: nodePressure,
	Claim: "A kubelet evicts a pod only under node pressure or for the pod's own storage limit, preempts it only for a critical pod, and terminates it only in a shutdown. It evicts no critical pod.",
	Needs: "a pod that its kubelet evicted, preempted or shut down",
	status: func(c check, p *pod) {
		n, at, why := p.node, p.givenUp, p.why
		if !p.newlyTerminal() || !at.happened() || p.rejected {
			return
		}
		recently := Moment{at.Seq, at.Time.Add(-p.spec.grace)}
		ownLimit := p.spec.storageLimit && !strings.Contains(p.status.Message, "The node ")
		c.expectEventually(p, nil, question{what: "was ended by its kubelet with the reason " + quote(why) + ", and nothing in the history gave cause.", wait: Prompt + slack, ask: func() answer {
			pressed, shutDown := n.pressure.near(recently) || n.memoryTaken.near(recently), n.shutdown.near(recently) || n.shutdown.since(p.arrived)
			// Room is made as a critical pod is admitted or grows, and a restarted kubelet admits each pod again.
			forCritical := slices.ContainsFunc(n.pods, func(other *pod) bool {
				return other != p && (other.spec.critical || other.mirror) && (other.resized || recently.Time.Sub(latest(other.arrived.Time, n.quiet)) < Stall)
			})
			switch {
			case why == evicted && ownLimit, why == "" && p.spec.storageLimit:
				return answer{unknown: "the history does not show a pod's use of the disk"}
			case why == evicted && pressed:
				return brokenUnless(!p.spec.critical && !p.mirror || !p.has((*container).created), "critical-pod-evicted")
			case why == evicted:
				return answer{symptom: "evicted-for-nothing"}
			case why == preempting:
				return brokenUnless(forCritical, "preempted-for-nothing")
			case why == terminated:
				return brokenUnless(shutDown, "terminated-for-nothing")
			case why == "":
				return brokenUnless(pressed || shutDown || forCritical, "disrupted-for-nothing")
			case !p.has((*container).created):
				return answer{unknown: unknownRejection}
			}
			return answer{symptom: "unknown-reason"}
		}})
	},
}
