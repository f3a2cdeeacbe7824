package lifecycle

import "time"

var startTimeIsFixed = Rule{
	ID: StartTime, Source: podAPI, anyFault: true,
	Claim:      "A pod's startTime never changes once the kubelet has set it.",
	Needs:      "a second status of a pod that a kubelet had acknowledged",
	Exceptions: []string{"A new kubelet does not read a static pod's status back."},
	status: func(c check, p *pod) {
		switch was, now := p.was.StartTime, p.status.StartTime; {
		case was == nil || p.mirror && p.disturbed():
		case was.Equal(now):
			c.held(p)
		default:
			c.broken(p, nil, "start-time-changed", "had the start time %s, and now has another, or none.", was.UTC().Format(time.RFC3339))
		}
	},
}

var qosClassIsFixed = Rule{
	ID: QOSClass, Source: podAPI, anyFault: true,
	Claim: "A pod keeps the QoS class that it was given.",
	Needs: "a second status of a pod",
	status: func(c check, p *pod) {
		symptom := "qos-class-changed"
		if p.status.QOSClass == "" && len(p.status.ContainerStatuses) == 0 {
			symptom = "lost-at-rejection"
		}
		if was := p.was.QOSClass; was != "" {
			c.expect(p.status.QOSClass == was, p, nil, symptom, "had the QoS class %q, and now has %q.", was, p.status.QOSClass)
		}
	},
}
