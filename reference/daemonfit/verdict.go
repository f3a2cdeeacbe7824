package daemonfit

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
)

// Verdict is whether a daemon pod fits a node, with every reason why not.
type Verdict struct {
	// Fits is true if nothing is insufficient and no port conflicts.
	Fits bool
	// Insufficient lists the resources of which too little is left: "pods",
	// CPU, memory and ephemeral storage in that order, then others by name.
	Insufficient []v1.ResourceName
	// PortConflict is true if a host port that the pod wants is taken.
	PortConflict bool
	// Event is the 2016 controller's FailedPlacement event for this verdict,
	// under either model. It is nil if the pod fits.
	Event *Event
}

// Event is an event about a DaemonSet.
type Event struct {
	// Type is "Normal".
	Type string
	// Reason is "FailedPlacement".
	Reason string
	// Message names the node and one cause: "insufficient free resources" if
	// that applies, and otherwise "host port conflict".
	Message string
}

func verdict(node string, insufficient []v1.ResourceName, portConflict bool) Verdict {
	var cause string
	switch {
	case len(insufficient) > 0:
		cause = "insufficient free resources"
	case portConflict:
		cause = "host port conflict"
	default:
		return Verdict{Fits: true}
	}
	return Verdict{Insufficient: insufficient, PortConflict: portConflict, Event: &Event{
		Type:    v1.EventTypeNormal,
		Reason:  "FailedPlacement",
		Message: fmt.Sprintf("failed to place pod on %q: %s", node, cause),
	}}
}

// SchedulerCauses returns the fragments that today's FailedScheduling message
// holds for this verdict: "didn't have free ports", "Too many pods", or
// "Insufficient" and a resource name. It returns nil if the pod fits.
//
// The scheduler checks ports before resources and reports only the first check
// that fails, so a port conflict hides every shortage. That is the opposite of
// the 2016 controller and of the kubelet.
func (v Verdict) SchedulerCauses() []string {
	if v.PortConflict {
		return []string{"didn't have free ports"}
	}
	var causes []string
	for _, name := range v.Insufficient {
		if name == v1.ResourcePods {
			causes = append(causes, "Too many pods")
		} else {
			causes = append(causes, "Insufficient "+string(name))
		}
	}
	return causes
}
