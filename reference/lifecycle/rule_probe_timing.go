package lifecycle

import "time"

var probeTiming = Rule{
	ID: ProbeTiming, Source: probes,
	Claim: "A probe waits for its initial delay, and then keeps to its period.",
	Needs: "a journaled probe, or a counted one with an initial delay",
	Exceptions: []string{
		"A readiness probe may run more often while its container is not ready.",
		"A few probes may come close together after one that was slow, or after a fault.",
	},
	line: expectPace, due: eachRunning(expectCountedDelay),
}

// expectCountedDelay judges only a first instance, since the counters do not say whose a result was.
func expectCountedDelay(c check, p *pod, k *container, i *instance) {
	for kind, l := range k.counts {
		if probe := k.probes[kind]; l != nil && l.first.happened() && i.count == 0 && !k.miscounted && !k.mayCountAnew(p) && !p.mirror && p.status.StartTime != nil &&
			!p.node.cut.since(p.arrived) && isSet(i.startedAt) && probe.delay > slack {
			c.expect(l.first.Time.Sub(i.beganAfter(p)) >= probe.delay-slack, p, k, "before-initial-delay", "got its %s probe before its initial delay of %s.", probeKind(kind), probe.delay)
		}
	}
}

// pace is how the lines of a probe are spaced, since the last fault.
type pace struct {
	uptime time.Duration
	// ahead is by how much the probes have outrun their period.
	ahead time.Duration
	// gap is the last, and evenGaps counts those in a row that were as long.
	gap      time.Duration
	evenGaps int
}

func (p *pace) step(spec *probeSpec, uptime time.Duration) {
	if gap := uptime - p.uptime; p.uptime > 0 {
		if p.ahead, p.evenGaps = max(0, p.ahead+spec.period-gap), p.evenGaps+1; (gap - p.gap).Abs() > time.Second/10 {
			p.gap, p.evenGaps = gap, 1
		}
	}
	p.uptime = uptime
}

// A busy node spaces probes unevenly, so this many even gaps are the kubelet's own pace. bunched probes may come at once.
const evenGaps, bunched = 5, 4

func expectPace(c check, p *pod, k *container, r *run, line Line) {
	kind, isProbe := kindOf(line.Action)
	if !isProbe || r.probes[kind] == nil || line.Uptime == 0 {
		return
	}
	probe, l := k.probes[kind], r.probes[kind]
	if kind == readiness && (l.sureOf != pass || l.sure <= probe.threshold[pass]+1) {
		l.ahead = 0
	}
	switch age := line.Uptime - r.uptime; {
	case age >= 0 && age < probe.delay-slack && !r.mayHaveOthersProbe(k):
		c.broken(p, k, "before-initial-delay", "got its %s probe after %s, and its initial delay is %s.", kind, age.Round(time.Second/10), probe.delay)
	case l.ahead > bunched*probe.period+slack:
		c.broken(p, k, "too-often", "gets its %s probe more often than its period of %s.", kind, probe.period)
	case l.evenGaps >= evenGaps && l.gap >= probe.period+max(CatchUp, probe.period/2)-time.Second/10:
		c.broken(p, k, "too-seldom", "gets its %s probe every %s, and its period is %s.", kind, l.gap.Round(time.Second/10), probe.period)
	case kind == startup && l.sureOf == pass && l.sure > 2:
		c.broken(p, k, "startup-probed-again", "still gets its startup probe, which has passed.")
	default:
		c.held(p)
	}
}

// mayHaveOthersProbe reports whether a probe over the network may have been meant for the run before.
func (r *run) mayHaveOthersProbe(k *container) bool {
	return r.number > 1 && (r.instance == nil || r.lastLine.Time.Sub(r.instance.shown.Time) < CatchUp) && k.counts != [probeKinds]*countedProbe{}
}
