package lifecycle

var probesTakeEffect = Rule{
	ID: ProbesTakeEffect, Source: probes,
	Claim: "Once a probe reaches its threshold, the container is killed, turns started, or turns ready or unready. With no such probe, a running container is started and ready.",
	Needs: "a container that ran",
	line: func(c check, p *pod, k *container, r *run, l Line) {
		kind, isProbe := kindOf(l.Action)
		if !isProbe || kind == readiness || r.probes[kind] == nil || r.asked.happened() {
			return
		}
		// The kubelet probes no more once it has decided to kill. So a further probe shows that it has not, and is not merely slow.
		if results, threshold := r.probes[kind], k.probes[kind].threshold[fail]; results.sureOf == fail && results.sure >= threshold {
			c.expect(results.sure == threshold, p, k, "not-killed", "failed its %s probe more often than its threshold of %d, and was not killed.", kind, threshold)
		}
	},
	container: func(c check, p *pod, k *container) {
		if i := k.instance(); i != nil && i.ready == c.now && k.shownRunning() {
			c.held(p)
		}
	},
	due: func(c check, p *pod) {
		eachRunning(expectEffects)(c, p)
		for _, k := range p.containers {
			if k.role != plainInit && k.shownRunning() && k.created() && k.mayRun(p) && !p.stopping(c.now) {
				expectDefaults(c, p, k, k.instance())
			}
		}
	},
}

func expectEffects(c check, p *pod, k *container, i *instance) {
	for _, kind := range [...]probeKind{startup, liveness} {
		// Without a journal, the stop itself may be under way unseen.
		if failed, is := k.decided(kind, fail); is && c.syncOverdue(p, "not-killed", failed, Prompt) {
			c.broken(p, k, "not-killed", "failed its %s probe as often as its threshold, and was not killed.", kind)
		}
	}
	if passed, is := k.decided(startup, pass); is && !isStarted(k.status) && c.overdue(p, "not-started", passed, Prompt) {
		c.broken(p, k, "not-started", "passed its startup probe, and is not shown as started.")
	}
	if failed, is := k.decided(readiness, fail); is && k.ready() && c.overdue(p, "stays-ready", latest(failed, i.ready.Time), Prompt) {
		c.broken(p, k, "stays-ready", "fails its readiness probe, and stays ready.")
	}
	if passed, is := k.decided(readiness, pass); is && !k.ready() && isStarted(k.status) && c.syncOverdue(p, "stays-unready", latest(passed, i.ready.Time, i.started.Time), Prompt) {
		c.broken(p, k, "stays-unready", "passes its readiness probe, and stays unready.")
	}
	if i.unstarted == StartedByRestart && isStarted(k.status) && c.overdue(p, "stays-started", i.started.Time.Add(2*k.probes[startup].period), Prompt) {
		c.broken(p, k, "stays-started", "has counted as started since a kubelet restart, and its startup probe never passed.")
	}
}

func expectDefaults(c check, p *pod, k *container, i *instance) {
	since := latest(i.shownRunning.Time, i.started.Time, i.ready.Time)
	switch started := isStarted(k.status) || k.status.Started == nil; {
	case !started && k.probes[startup] == nil && c.syncOverdue(p, "not-started", since, Prompt):
		c.broken(p, k, "not-started", "has no startup probe, and is not shown as started.")
	case started && !k.ready() && k.probes[readiness] == nil && c.syncOverdue(p, "stays-unready", since, Prompt):
		c.broken(p, k, "stays-unready", "has started and has no readiness probe, yet it stays unready.")
	}
}
