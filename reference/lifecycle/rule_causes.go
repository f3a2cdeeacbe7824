package lifecycle

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/podproof/podproof/reference/internal/ledger"
)

var deadline = Rule{
	ID: Deadline, Source: podAPI,
	Claim:      "A pod fails with DeadlineExceeded once activeDeadlineSeconds have passed since its start time, and not before.",
	Needs:      "a pod with activeDeadlineSeconds",
	Exceptions: []string{"A pod that had ended, or had another cause to stop, by then."},
	status: func(c check, p *pod) {
		_, by, _ := p.deadline()
		s, _ := p.stop(c.now)
		switch {
		case !p.newlyTerminal():
		case p.status.Reason == deadlineExceeded:
			c.expect(p.pastDeadline(c.now.Time), p, nil, "too-soon", "failed with DeadlineExceeded, and no deadline had passed.")
		case p.spec.deadline != nil && s.began.Equal(by) && c.now.Time.Sub(by) > slack && !p.abandoned && !p.givenUp.happened() && !p.deleted.happened() && !p.node.fault.since(p.arrived):
			c.expect(!p.has(func(k *container) bool { r := k.run(); return r != nil && r.term.happened() && k.role == regular }),
				p, nil, "wrong-outcome", "was stopped at its deadline, and is %s with the reason %q.", p.status.Phase, p.status.Reason)
		}
	},
	due: func(c check, p *pod) {
		if _, by, has := p.deadline(); has && !p.terminal() && !p.deleted.happened() && p.postStartRunning() == nil &&
			c.overdue(p, "outlived", p.stoppedBy(stop{by, p.spec.grace}), Prompt+p.lag()) {
			c.broken(p, nil, "outlived", "has activeDeadlineSeconds %d, and is still %s long after.", *p.spec.deadline, p.status.Phase)
		}
	},
}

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
			pressed, shutDown := n.pressure.near(recently) || n.memoryTaken.near(recently), n.shutdown.near(recently)
			forCritical := slices.ContainsFunc(n.pods, func(other *pod) bool { return other != p && (other.spec.critical || other.mirror) })
			switch {
			case why == evicted && ownLimit:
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
				return brokenUnless(pressed || shutDown || forCritical || p.spec.storageLimit, "disrupted-for-nothing")
			case !p.has((*container).created):
				return answer{unknown: unknownRejection}
			}
			return answer{symptom: "unknown-reason"}
		}})
	},
}

const unknownRejection = "a pod was rejected for something that the history does not show"

var admission = Rule{
	ID: Admission, Source: podAPI,
	Claim: "A kubelet rejects a pod only for a reason that is true, and runs none that cannot fit or does not select its node.",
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
	container: func(c check, p *pod, k *container) {
		n := p.node
		if k != p.containers[0] || len(k.instances) != 1 || k.instance().shown != c.now || n.status == nil || p.mirror || p.spec.critical || n.changed.Time.After(p.arrived.Time.Add(-Unhurried)) && n.earlier != nil && p.selects(n.earlier) {
			return
		}
		for name, amount := range p.spec.claim.Amounts {
			if _, listed := n.status.Allocatable[name]; listed && name != v1.ResourcePods {
				c.expect(amount <= ledger.New(n.status.Allocatable).Free(name), p, nil, "admitted-without-room", "runs, and asks for more %s than its node has.", name)
			}
		}
		if len(p.spec.selector) > 0 || p.spec.affinity != nil {
			c.expectEventually(p, nil, question{what: "runs on a node that it does not select.", ask: func() answer { return brokenUnless(p.selects(n.status), "admitted-elsewhere") }})
		}
	},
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
	case why == "NodeName", why == "UnexpectedAdmissionError" && !p.spec.needsOthers && len(p.spec.claim.Amounts) <= 1:
		return answer{symptom: "rejected-for-nothing"}
	}
	return answer{unknown: unknownRejection}
}

func samePlacement(a, b *NodeStatus) bool {
	return maps.Equal(a.Labels, b.Labels) && slices.EqualFunc(a.Taints, b.Taints, func(x, y v1.Taint) bool { return x.MatchTaint(&y) && x.Value == y.Value })
}

// selects reports whether the pod's node selector and required affinity match a node.
func (p *pod) selects(n *NodeStatus) bool {
	matches := func(terms []v1.NodeSelectorRequirement, values labels.Set) bool {
		return !slices.ContainsFunc(terms, func(t v1.NodeSelectorRequirement) bool {
			r, err := labels.NewRequirement(t.Key, operators[t.Operator], t.Values)
			return err != nil || !r.Matches(values)
		})
	}
	return labels.SelectorFromValidatedSet(p.spec.selector).Matches(labels.Set(n.Labels)) &&
		(p.spec.affinity == nil || slices.ContainsFunc(p.spec.affinity.NodeSelectorTerms, func(t v1.NodeSelectorTerm) bool {
			byName := !slices.ContainsFunc(t.MatchFields, func(f v1.NodeSelectorRequirement) bool {
				return slices.Contains(f.Values, n.Name) != (f.Operator == v1.NodeSelectorOpIn)
			})
			return len(t.MatchExpressions)+len(t.MatchFields) > 0 && byName && matches(t.MatchExpressions, n.Labels)
		}))
}

var operators = map[v1.NodeSelectorOperator]selection.Operator{
	v1.NodeSelectorOpIn: selection.In, v1.NodeSelectorOpNotIn: selection.NotIn, v1.NodeSelectorOpExists: selection.Exists,
	v1.NodeSelectorOpDoesNotExist: selection.DoesNotExist, v1.NodeSelectorOpGt: selection.GreaterThan, v1.NodeSelectorOpLt: selection.LessThan,
}

// repelledBy reports whether a node has a NoExecute taint that the pod does not tolerate. The kubelet minds no other kind.
func (p *pod) repelledBy(n *NodeStatus) bool {
	return slices.ContainsFunc(n.Taints, func(taint v1.Taint) bool {
		return taint.Effect == v1.TaintEffectNoExecute && !slices.ContainsFunc(p.spec.tolerations, func(t v1.Toleration) bool {
			return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) && (t.Operator == v1.TolerationOpExists || t.Value == taint.Value)
		})
	})
}
