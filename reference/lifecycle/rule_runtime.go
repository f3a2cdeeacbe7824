package lifecycle

import (
	"cmp"
	"slices"
)

var runtimeAgrees = Rule{
	ID: RuntimeAgrees, Source: podAPI,
	Claim: "Once the pods have settled, the API and the runtime agree on which containers run, and on how the others ended. " +
		"A pod has at most one live sandbox, and none once it has ended.",
	Needs:      "a container that ran, and a node whose runtime can be read",
	Exceptions: []string{"The status may take a few seconds to follow the runtime."},
	runtime:    compareWithRuntime,
	due: func(c check, p *pod) {
		expectNoStraySandbox(c, p)
		for _, k := range p.containers {
			i := k.instance()
			if p.gone || p.rejected || p.statusFrozen() || i != nil && i.run != nil && i.run.exit.happened() {
				continue // An exit that the journal has is for status-matches-journal to judge.
			}
			if i != nil && i.missing.happened() && k.shownRunning() {
				expectReported(c, p, k, i.missing.Time, "death-not-reported", "is running by the API, and not by the runtime.")
			}
			if k.hidden() && !k.journals(Start) && !p.stopping(c.now) && !p.postStartRunning() {
				expectReported(c, p, k, k.unreported.Time, "start-not-reported", "is running by the runtime, and not by the API.")
			}
		}
	},
}

func (p *pod) applySandboxes(r Runtime) {
	allowed := 1
	if (p.terminal() || p.gone) && p.updated.Seq <= r.Asked.Seq && !p.mirror {
		allowed = 0
	}
	if p.reusesName || r.Sandboxes[p.name] <= allowed {
		p.straySince = Moment{}
		return
	}
	p.straySince, p.strayLast = cmp.Or(p.straySince, r.Asked), r.Asked
}

func expectNoStraySandbox(c check, p *pod) {
	const symptom = "stray-sandbox"
	// A pod that was deleted by force, or rejected, is stopped after it has ended.
	allowed := Unhurried + p.spec.grace
	if p.straySince.happened() && c.overdue(p, symptom, p.straySince.Time, allowed) && p.strayLast.Time.Sub(latest(p.straySince.Time, p.node.quiet)) >= allowed {
		c.broken(p, nil, symptom, "has long had a live sandbox too many, by the runtime.")
	}
}

// hidden reports whether the runtime has had a container running that the API has yet to show.
func (k *container) hidden() bool {
	return k.unreported.happened() && (!k.created() || k.instance().shown.Seq <= k.unreported.Seq)
}

func compareWithRuntime(c check, p *pod, k *container, found []RuntimeContainer, asked Moment) {
	if k.created() {
		c.held(p)
	}
	running := 0
	for _, has := range found {
		at := slices.IndexFunc(k.instances, func(i *instance) bool { return i.is(has) })
		if has.Running {
			running++
		}
		switch {
		case at < 0 && has.Running && p.terminal() && !p.gone && p.ended.Seq <= asked.Seq && !p.rejected && !p.abandoned && !p.mirror:
			c.broken(p, k, "still-runs", "runs, by the runtime, although its pod is %s.", p.status.Phase)
		case at < 0 && has.Running && !k.hidden():
			k.unreported = asked
		case at < 0, k.instances[at].end == nil || k.instances[at].end.Reason == statusUnknown || asked.before(k.instances[at].shownEnded):
		case has.Running:
			c.broken(p, k, "still-runs", "is shown as terminated, but the runtime has it running.")
		case has.Exited && !k.instances[at].lost():
			code := k.instances[at].end.ExitCode
			c.expect(has.ExitCode == code, p, k, "exit-code-differs", "has exit code %d by the API, and %d by the runtime.", code, has.ExitCode)
		}
	}
	if running > 1 {
		c.broken(p, k, "runs-twice", "runs %d times at once, by the runtime.", running)
	}
}
