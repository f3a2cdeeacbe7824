package lifecycle

var initRunsOnce = Rule{
	ID: InitRunsOnce, Source: initContainers,
	Claim:      "An init container that has succeeded does not run again in the same sandbox.",
	Needs:      "an init container that succeeded before a fault or a restart",
	Exceptions: []string{"It runs again after a power cut, after a RestartAllContainers rule has matched, and if a restart cancelled its start."},
	line: func(c check, p *pod, k *container, _ *run, l Line) {
		if r := lastOf(k.runs, 1); l.Action == Start && k.role == plainInit && r != nil && r.exit.happened() && r.code == 0 {
			expectNewSandbox(c, p, k, r.began, func(at Moment) bool { return r.exitLost(p, k, at) })
		}
	},
	container: func(c check, p *pod, k *container) {
		if i := lastOf(k.instances, 1); k.role == plainInit && !k.journals(Start) && i != nil && k.instance().shown == c.now && i.end != nil && i.end.ExitCode == 0 {
			// Its start is known only roughly, so one just after the cut began may have come before.
			expectNewSandbox(c, p, k, i.began(p), func(at Moment) bool {
				return p.node.cut.begin.before(at) && i.began(p).Time.Before(latest(p.node.cut.end.Time, p.node.cut.begin.Time.Add(slack)))
			})
		}
	},
	heldUnseen: func(p *pod) bool {
		return p.keptRunning && p.has(func(k *container) bool { return k.role == plainInit && k.created() })
	},
}

func expectNewSandbox(c check, p *pod, k *container, began Moment, lost func(at Moment) bool) {
	at, hadCause, symptom := c.now, p.initializesAgain(began), "ran-again"
	if p.lostRecord && p.mainContainersExited() {
		symptom = ranAgainWithoutRecord
	}
	c.expectEventually(p, k, question{what: "had succeeded, and ran again in the same sandbox.", wait: Prompt, ask: func() answer {
		return brokenUnless(hadCause || reaches(p.restartedAll, began) || lost(at), symptom)
	}})
}

const ranAgainWithoutRecord = "ran-again-without-record"

// mainContainersExited reports whether the journal has an exit as the latest of each main container.
func (p *pod) mainContainersExited() bool {
	return !p.has(func(k *container) bool { return k.role == regular && (k.run() == nil || !k.run().exit.happened()) })
}
