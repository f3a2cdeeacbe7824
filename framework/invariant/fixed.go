package invariant

import (
	"time"

	"github.com/podproof/podproof/framework/history"
)

var startTimeIsFixed = Invariant{
	ID:    "invariant.start-time-is-fixed",
	Claim: "A pod's startTime never changes once the kubelet has set it.",
	Needs: "a second status of a pod that a kubelet had acknowledged",
	status: func(c check, p *pod, s history.State) {
		// A new kubelet does not read a static pod's status back.
		if p.startTime.IsZero() || p.mirror && p.disturbed() {
			return
		}
		if now := s.Status.StartTime; now != nil && now.Time.Equal(p.startTime) {
			c.outcome.Exercised++
			return
		}
		c.expect(false, p, "start-time-changed", "The start time of pod %q went from %s to %s.", p.name, p.startTime.UTC().Format(time.RFC3339), startTime(s))
	},
}

func startTime(s history.State) string {
	if s.Status.StartTime == nil {
		return "none"
	}
	return s.Status.StartTime.UTC().Format(time.RFC3339)
}

var qosClassIsFixed = Invariant{
	ID:    "invariant.qos-class-is-fixed",
	Claim: "A pod keeps the QoS class that it was given.",
	Needs: "a second status of a pod",
	status: func(c check, p *pod, s history.State) {
		// An older kubelet that rejects a pod writes a status with nothing else in it.
		if wiped := s.Status.QOSClass == "" && len(s.Status.ContainerStatuses) == 0; p.qosClass != "" && !wiped {
			c.expect(s.Status.QOSClass == p.qosClass, p, "qos-class-changed", "The QoS class of pod %q went from %q to %q.", p.name, p.qosClass, s.Status.QOSClass)
		}
	},
}
