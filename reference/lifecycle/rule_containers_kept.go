package lifecycle

import (
	"cmp"
	"regexp"
)

var containersKept = Rule{
	ID: ContainersKept, Source: kubeletRestart,
	Claim: "A restart of the kubelet or the runtime does not reject a running pod, change its IP or kill its containers.",
	Needs: "a running pod and a restart of the kubelet or the runtime",
	Exceptions: []string{
		"A container may die then of any cause that no-unexplained-restart accepts.",
		"A restarted kubelet rejects a pod that does not tolerate a NoExecute taint, and with PodStartingOrderByPriority one that loses to another.",
	},
	status: expectStillAdmitted, container: expectKept,
	heldUnseen: func(p *pod) bool { return p.keptRunning },
}

// pluginIsAway matches the words in which a kubelet says that no plugin has told it of any device.
var pluginIsAway = regexp.MustCompile(`no healthy devices present|unregistered device`)

func (p *pod) missesPlugin() bool {
	return p.lacksDevice(p.why) && pluginIsAway.MatchString(p.rejection)
}

func expectStillAdmitted(c check, p *pod) {
	wiped, n := len(p.status.ContainerStatuses) == 0 && len(p.was.ContainerStatuses) > 0, p.node
	if !wiped && (!p.newlyTerminal() || !p.rejected) || isTerminal(p.was) || p.abandoned || p.deleted.happened() || !p.has((*container).created) {
		return
	}
	if _, done := p.workDone(); done && n.cut.since(p.arrived) && n.status != nil && p.selects(n.status) {
		return
	}
	c.expectEventually(p, nil, question{what: "had been admitted and had run, and was put through admission again and failed it.", ask: func() answer {
		switch restarted := n.restart.since(p.arrived); {
		case n.status == nil || !restarted:
		case n.kubelet.Gates[priorityOrderGate], p.repelledBy(n.status), n.shutdown.since(n.restart.begin) && p.why == "NodeShutdown":
			return answer{}
		case n.cut.since(n.restart.begin) && p.missesPlugin():
			return answer{symptom: "rejected-for-device-after-power-cut"}
		case p.missesPlugin() && p.has(func(k *container) bool { return k.role == plainInit && k.wantsDevice }):
			return answer{symptom: "rejected-for-device-of-init"}
		case p.missesPlugin() && p.has(func(k *container) bool { return k.wantsDevice && len(k.instances) > 1 }):
			return answer{symptom: "rejected-for-device-of-old-run"}
		case !p.selects(n.status) && cmp.Or(p.why, "NodeAffinity") == "NodeAffinity":
			return answer{symptom: "rejected-for-node-affinity"}
		}
		return answer{symptom: "rejected"}
	}})
}

func expectKept(c check, p *pod, k *container) {
	n := p.node
	if k.shownRunning() && k.was != nil && k.was.State.Running != nil && p.was.PodIP != "" && p.status.PodIP != p.was.PodIP && !p.stopping(c.now) {
		c.broken(p, nil, "ip-changed", "went from IP %q to %q, while container %q ran on.", p.was.PodIP, p.status.PodIP, k.name)
	}
	if i := k.find(k.status.ContainerID); i != nil && i.end == nil && k.was != nil && k.was.State.Running != nil && !k.shownRunning() && !p.restartedAll.happened() {
		c.broken(p, k, "container-state-changed", "had been running, has not ended, and is now %s.", Describe(k.status.State))
	}
	// Without a journal, it takes a signal at the time of a restart to tell a kill from an exit.
	// So a program that exits with such a code by itself, within seconds of a restart, is blamed on the restart.
	for _, i := range k.instances {
		if k.journals(Start) || i.shownEnded != c.now || i.deathChecked || i.end.ExitCode != failedCode && i.end.ExitCode != sigtermCode {
			continue
		}
		d := k.deathOf(p, nil, i)
		atRestart := func(s span) bool { return s.since(d.began) && s.near(d.at) && noLaterThan(s.begin, d.at) }
		if !atRestart(n.restart) && !atRestart(n.runtimeRestart) {
			continue
		}
		i.deathChecked = true
		c.expectEventually(p, k, question{what: "was killed at a restart, and nothing in the history gave cause.", wait: Prompt, ask: func() answer {
			return causeOf(p, k, d, "container-killed")
		}})
	}
}
