package invariant

import (
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

// node is what is remembered of a node. Pods that have none share a nameless one.
type node struct {
	name, kubelet string
	// faults counts the faults that have begun, and inForce those yet to end.
	faults, inForce int
	// unready is set while the node is not Ready, and pressed while it has pressure.
	unready, pressed bool
	// troubled is the last time that a fault or the node's readiness began or ended.
	troubled history.Moment
	// faulted is the beginning of the latest fault.
	faulted history.Moment
	// cutting is the beginning of the latest power cut, and cut the latest that has ended.
	cutting history.Moment
	cut     history.Fault
	// harming counts the other faults in force that may kill a container.
	// harmed is when the last of them, or pressure, ended.
	harming int
	harmed  history.Moment
	// claimants holds, by number, the pods that want a host port and have not ended.
	claimants map[int32][]*pod
}

func (n *node) applyStatus(status *history.Node, now history.Moment) {
	unready, pressed := status.Ready != v1.ConditionTrue, len(status.Pressure) > 0
	if unready != n.unready {
		n.troubled = now
	}
	if n.pressed && !pressed {
		n.harmed = now
	}
	n.unready, n.pressed = unready, pressed
}

func (n *node) applyFault(step *history.FaultStep, now history.Moment) {
	n.troubled = now
	if step.Ended {
		n.inForce--
	} else {
		n.faults++
		n.faulted = now
		n.inForce++
	}
	switch step.Name {
	case "kubelet-restart", "kubelet-kill", "kubelet-settings", "runtime-restart":
		// These must kill nothing. A fault that is not named here may.
	case "power-cut", "node-loss":
		if step.Ended {
			n.cut = history.Fault{Begin: n.cutting, End: now}
		} else {
			n.cutting = now
		}
	default:
		if step.Ended {
			n.harming, n.harmed = n.harming-1, now
		} else {
			n.harming++
		}
	}
}

// faultsBefore counts the faults that are surely older than what shows now. What
// shows during a fault that kills nothing may be the old kubelet's last act.
func (n *node) faultsBefore(now history.Moment) int {
	if n.inForce > n.harming && !n.cutSince(now) {
		return n.faults - 1
	}
	return n.faults
}

// cutSince reports whether a power cut may have hit what began at a moment.
func (n *node) cutSince(began history.Moment) bool {
	return n.cut.End.Before(n.cutting) || began.Before(n.cut.End)
}

// mayHaveKilled reports whether the node's troubles explain the death of what began at a moment.
func (n *node) mayHaveKilled(began history.Moment) bool {
	return n.cutSince(began) || n.harming > 0 || n.pressed || reaches(n.harmed, began)
}

// reaches reports whether a cause can have hit what began at a moment. The
// kubelet may start a container before it learns of the cause.
func reaches(cause, began history.Moment) bool {
	return cause.Seq > 0 && began.Time.Sub(cause.Time) < patience
}
