package lifecycle

import (
	"slices"
	"time"
)

var initOrder = Rule{
	ID: InitOrder, Source: initContainers,
	Claim: "A container's first start in a sandbox follows the init containers and sidecars before it.",
	Needs: "a pod with an init container or a sidecar",
	Exceptions: []string{
		"A sidecar with no startup probe counts as started before it has written its first line.",
		"What follows a sidecar that is wrongly shown as started is not blamed again: ready-is-earned reports the sidecar.",
		"A start during a power cut, before any status shows the cut, may follow the init containers of the old sandbox.",
	},
	line: orderInJournal, container: orderInStatus,
}

// orderInJournal compares lines of one journal, which are in their true order.
func orderInJournal(c check, p *pod, k *container, _ *run, l Line) {
	index := slices.Index(p.containers, k)
	switch {
	case l.Action == Exit && l.Detail == "0" && k.role == plainInit, l.Action == StartupProbe && l.Detail == "pass",
		l.Action == Start && k.role == sidecar && !k.journals(StartupProbe):
		k.initialized = c.now
	case l.Action == Start && k.role == plainInit && k.initialized.happened() && p.initializesAgain(k.initialized):
		for _, later := range p.containers[index:] {
			later.initialized, later.ordered = Moment{}, Moment{}
		}
	}
	sandbox := p.node.cut.begin
	if sandbox.before(p.restartedAll) && (k.restartsAllAfter(k.lastCode()) || c.now.Time.Sub(p.restartedAll.Time) > Prompt) {
		sandbox = p.restartedAll
	}
	if l.Action != Start || p.gone || sandbox.before(k.ordered) {
		return
	}
	k.ordered = c.now
	// Until a status shows a power cut, a line between its two records may be from either side of it.
	if cut := p.node.cut; cut.open() && sandbox == cut.begin {
		k.ordered, sandbox = cut.begin, Moment{}
	}
	for _, earlier := range p.containers[:index] {
		if earlier.role != regular && earlier.journals(Start) {
			expectInitialized(c, p, earlier, k, sandbox)
		}
	}
}

// lastCode returns the exit code of the run before the present one.
func (k *container) lastCode() int32 {
	if r := lastOf(k.runs, 1); r != nil {
		return r.code
	}
	return 0
}

func expectInitialized(c check, p *pod, k, later *container, sandbox Moment) {
	done, at, booted := sandbox.before(k.initialized), c.now, p.node.cut.end
	switch {
	case k.role == plainInit:
		c.expect(done, p, later, p.skippedInit(), "started before init container %q had succeeded.", k.name)
	case k.journals(StartupProbe):
		c.expectEventually(p, later, question{what: "started before sidecar " + quote(k.name) + " had passed its startup probe.", wait: Prompt, ask: func() answer {
			wronglyStarted := slices.ContainsFunc(k.instances, func(i *instance) bool { return i.unstarted != "" && !i.shown.before(booted) })
			return brokenUnless(done || wronglyStarted, "before-sidecar")
		}, early: func() bool { return later.shownRunning() }})
	default:
		c.expectEventually(p, later, question{what: "started, and sidecar " + quote(k.name) + " had not.", wait: Prompt, ask: func() answer {
			began := slices.ContainsFunc(k.runs, func(r *run) bool { return sandbox.before(r.began) && r.began.Time.Sub(at.Time) < slack })
			killedFirst := k.created() && (p.stopping(c.now) || p.node.cut.since(at))
			return brokenUnless(done || began || killedFirst, "without-sidecar")
		}})
	}
}

// skippedInit returns the symptom of a container that starts before an init container is done.
func (p *pod) skippedInit() string {
	switch cut := p.node.cut; {
	case !cut.since(p.arrived):
	case p.has(func(k *container) bool { return k.role != regular && cut.begin.before(k.removalFailed) }):
		return "init-skipped-after-failed-removal"
	case p.has(func(k *container) bool {
		return k.role == regular && slices.ContainsFunc(k.instances, (*instance).onlyCreated)
	}):
		return "init-skipped-beside-created-container"
	}
	return "before-init"
}

// orderInStatus covers containers that keep no journal.
func orderInStatus(c check, p *pod, k *container) {
	i := k.instance()
	if i == nil || i.shown != c.now || p.mirror || p.restartedAll.happened() || k.role != regular && p.initializesAgain(p.arrived) {
		return
	}
	if before := lastOf(k.instances, 1); before != nil && (before.end == nil || !p.node.cut.since(before.shown) || !isSet(i.startedAt) || i.began(p).Time.Before(p.node.cut.end.Time)) {
		return // It restarts in its sandbox.
	}
	for _, earlier := range p.containers[:slices.Index(p.containers, k)] {
		e := earlier.instance()
		switch {
		case earlier.role == regular || earlier.journals(Start) && k.journals(Start):
		case earlier.role == plainInit:
			done := e != nil && e.end != nil && e.end.ExitCode == 0 && (!isSet(i.startedAt) || e.end.FinishedAt.Sub(i.startedAt) <= time.Second)
			c.expect(done && !e.shown.before(p.node.cut.begin) || done && i.began(p).Time.Before(p.node.cut.end.Time) || earlier.miscounted,
				p, k, "before-init", "started before init container %q had succeeded.", earlier.name)
		default:
			stale := e != nil && e.shown.before(p.node.cut.begin) && isSet(i.startedAt) && i.began(p).Time.After(p.node.cut.end.Time) && !earlier.miscounted
			c.expect(e != nil && !stale && (earlier.probes[startup] == nil || earlier.startedBefore.happened() || e.count > 0 || e.end != nil || p.node.justRestarted(c.now) || p.node.cut.since(p.arrived) || p.stopping(c.now)),
				p, k, "before-sidecar", "started before sidecar %q had.", earlier.name)
		}
	}
}
