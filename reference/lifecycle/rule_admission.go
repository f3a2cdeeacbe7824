package lifecycle

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/internal/ledger"
)

const unknownRejection = "a pod was rejected for something that the history does not show"

// forFeatures are the reasons with which upstream's kubelet rejects a pod for something special that it asks for.
var forFeatures = []string{
	"AppArmor", "InitContainerRestartPolicyForbidden", "PodFeatureUnsupported", "PodLevelResourcesNotSupported", "PodOSNotSupported",
	"SupplementalGroupsPolicyNotSupported", "SysctlForbidden", "TopologyAffinityError", "VolumeAttachmentLimitExceeded",
}

var admission = Rule{
	ID: Admission, Source: podAPI,
	Claim: "A kubelet rejects a pod only for a reason that is true, and runs none that cannot fit or does not select its node. A rejection with no reason is not true.",
	Needs: "a pod that was rejected, or one that has requests or selects a node",
	Exceptions: []string{
		"The kubelet may go by the node's labels and taints as they were up to 30 s before.",
		"A pod that has ended or gone may hold its resources and ports for up to a minute more.",
	},
	status: func(c check, p *pod) {
		if why := p.why; p.newlyTerminal() && p.rejected && why != "" {
			at := c.now
			c.expectEventually(p, nil, question{what: "was rejected with the reason " + quote(why) + ", which is not true of it.", ask: func() answer { return rejectionHolds(p, why, at) }})
		}
	},
	due: expectRoom,
	container: func(c check, p *pod, k *container) {
		n := p.node
		if k != p.containers[0] || len(k.instances) != 1 || k.instance().shown != c.now || n.status == nil || p.mirror || p.resized || p.spec.critical || n.changed.Time.After(p.arrived.Time.Add(-Unhurried)) && n.earlier != nil && p.selects(n.earlier) {
			return
		}
		for name, amount := range p.spec.claim.Amounts {
			if _, listed := n.status.Allocatable[name]; listed && name != v1.ResourcePods {
				c.expect(amount <= ledger.New(n.status.Allocatable).Free(name), p, nil, "admitted-without-room",
					"runs, and asks for %s of %s, where its node has %s; expected it to be rejected.", ledger.Format(name, amount), name, ledger.Format(name, ledger.New(n.status.Allocatable).Free(name)))
			}
		}
		if len(p.spec.selector) > 0 || p.spec.affinity != nil {
			c.expectEventually(p, nil, question{what: "runs on a node that it does not select.", ask: func() answer { return brokenUnless(p.selects(n.status), "admitted-elsewhere") }})
		}
	},
}

// expectRoom expects a running pod to fit beside the running pods that came before it.
func expectRoom(c check, p *pod) {
	holds := func(p *pod) bool {
		return p.status != nil && !p.resized && !p.mirror && !p.stopping(c.now) && p.running()
	}
	if len(p.spec.claim.Amounts) <= 1 || p.node.status == nil || p.spec.critical || !holds(p) {
		return
	}
	held := ledger.New(p.node.status.Allocatable)
	for _, other := range p.node.newestPods() {
		if other.arrived.before(p.arrived) && holds(other) {
			held = held.With(other.spec.claim)
		}
	}
	for _, name := range held.Insufficient(p.spec.claim) {
		// A node offers fewer devices while their plugin is away, and their holders run on.
		if ledger.IsExtended(name) && p.arrived.before(p.node.devicesLost) {
			continue
		}
		if _, listed := p.node.status.Allocatable[name]; listed && c.overdue(p, "admitted-without-room", p.updated.Time, Unhurried) {
			c.broken(p, nil, "admitted-without-room", "runs, and asks for %s of %s, where the pods before it leave %s; expected it to be rejected.",
				ledger.Format(name, p.spec.claim.Amounts[name]), name, ledger.Format(name, held.Free(name)))
		}
	}
}

// rejectionHolds says whether the reason for which a pod was rejected at a moment was true.
func rejectionHolds(p *pod, why string, at Moment) answer {
	n := p.node
	if why == "NodeShutdown" {
		return brokenUnless(n.shutdown.near(at), "rejected-for-nothing")
	}
	if n.status == nil {
		return answer{unknown: "a pod's node was not recorded"}
	}
	held := ledger.New(n.status.Allocatable)
	for _, other := range n.pods {
		// One that was itself rejected at once never held anything.
		if other != p && (!other.atRest() || at.Time.Sub(other.updated.Time) < Stall && (!other.rejected || other.has((*container).created))) {
			held = held.With(other.spec.claim)
		}
	}
	lately := func(is func(*NodeStatus) bool) bool {
		return is(n.status) || n.earlier != nil && p.givenUp.Time.Sub(n.changed.Time) < Unhurried && is(n.earlier)
	}
	switch resource, lacks := strings.CutPrefix(why, "OutOf"); {
	case lacks:
		return brokenUnless(slices.Contains(held.Insufficient(p.spec.claim), v1.ResourceName(resource)), "rejected-for-nothing")
	case why == "NodePorts":
		return brokenUnless(held.Ports.Conflict(p.spec.claim.Ports), "rejected-for-nothing")
	case why == "NodeAffinity":
		return brokenUnless(lately(func(s *NodeStatus) bool { return !p.selects(s) }), "rejected-for-nothing")
	case why == "TaintToleration":
		return brokenUnless(lately(p.repelledBy), "rejected-for-nothing")
	case why == "NodeName", why == noReason, p.plain() && slices.Contains(forFeatures, why), why == "UnexpectedAdmissionError" && !p.spec.needsOthers && len(p.spec.claim.Amounts) <= 1:
		return answer{symptom: "rejected-for-nothing"}
	}
	return answer{unknown: unknownRejection}
}
