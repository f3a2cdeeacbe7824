package lifecycle

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

type probeKind int

const (
	startup probeKind = iota
	readiness
	liveness
	probeKinds
)

var probeActions = [...]Action{startup: StartupProbe, readiness: ReadinessProbe, liveness: LivenessProbe}

func (kind probeKind) String() string { return [...]string{"startup", "readiness", "liveness"}[kind] }

func kindOf(a Action) (probeKind, bool) {
	i := slices.Index(probeActions[:], a)
	return probeKind(i), i >= 0
}

// result is what a probe says once, and its verdict once a threshold of them agree.
type result int

const (
	fail result = iota
	pass
)

type probeSpec struct {
	delay, period, timeout time.Duration
	threshold              [2]int
	exec                   bool
	// grace, if set, replaces the pod's when this probe stops the container.
	grace *int64
}

func newProbeSpec(p *v1.Probe) *probeSpec {
	if p == nil {
		return nil
	}
	return &probeSpec{
		delay: seconds(p.InitialDelaySeconds), period: seconds(cmp.Or(p.PeriodSeconds, 10)), timeout: seconds(cmp.Or(p.TimeoutSeconds, 1)),
		threshold: [...]int{fail: int(cmp.Or(p.FailureThreshold, 3)), pass: int(cmp.Or(p.SuccessThreshold, 1))},
		exec:      p.Exec != nil, grace: p.TerminationGracePeriodSeconds,
	}
}

// exact reports whether the journal has every result that the kubelet had. A
// time-out, or a connection made before the program listens, fails unseen.
func (k *containerSpec) exact(kind probeKind) bool {
	return k.journals(probeActions[kind]) && k.probes[kind].exec && k.probes[kind].timeout >= Prompt
}

// probeResults is what a probe has said. The journal gives results one by one, and
// the kubelet's counters several at a time, in no order. So it keeps two accounts:
// the verdicts that may have been reached, and the one that surely has.
type probeResults struct {
	last Moment
	// streak is the longest that may be under way, by result.
	streak [2]int
	// Each verdict may have stood from turned, was last borne out at confirmed, and fell at ended.
	turned, confirmed, ended [2]Moment
	// sure counts the results in a row, all sureOf, since the last fault. decided is when they reached their threshold.
	sure    int
	sureOf  result
	decided Moment
	// carried is streak as a kubelet counts it that does not start again with each run.
	// carriedOver is set once only that has reached a threshold.
	carried     [2]int
	carriedOver [2]bool
	pace
}

// add takes the results that came between two moments.
func (l *probeResults) add(spec *probeSpec, count [2]int, from, to Moment) {
	l.last = to
	for r, n := range count {
		other := 1 - r
		if n == 0 {
			continue
		}
		if l.streak[r] += n; l.streak[r] >= spec.threshold[r] {
			if !l.stands(result(r)) {
				l.turned[r], l.ended[r] = from, Moment{}
			}
			if l.confirmed[r] = to; count[other] == 0 && l.stands(result(other)) {
				l.ended[other] = to
			}
		}
	}
	if count[fail] > 0 && count[pass] > 0 {
		l.streak = count
		l.forgetStreak()
		return
	}
	r := result(min(1, count[pass]))
	if l.streak[1-r] = 0; l.sureOf != r {
		l.forgetStreak()
	}
	if l.sureOf, l.sure = r, l.sure+count[r]; l.sure >= spec.threshold[r] {
		l.decided = cmp.Or(l.decided, to)
	}
}

func (l *probeResults) addLine(spec *probeSpec, line Line, now Moment, duringFault bool) {
	var count [2]int
	r := fail
	if line.Detail == "pass" {
		r = pass
	}
	count[r] = 1
	l.add(spec, count, now, now)
	l.step(spec, line.Uptime)
	if l.carried[r], l.carried[1-r] = l.carried[r]+1, 0; l.carried[r] >= spec.threshold[r] {
		l.carriedOver[r] = l.carriedOver[r] || l.streak[r] < spec.threshold[r]
		if r == fail && l.streak[r] >= spec.threshold[r] {
			l.carried[r] = 0
		}
	}
	if duringFault {
		l.forgetStreak()
	}
}

func (l *probeResults) forgetStreak() { l.sure, l.decided, l.pace = 0, Moment{}, pace{} }

func (l *probeResults) stands(r result) bool { return l.turned[r].happened() && !l.ended[r].happened() }

// journalLag is how much later than a status the line that explains it may seem to have been written.
const journalLag = 1500 * time.Millisecond

// claim is the kubelet's acting, at a moment, on a verdict of a probe.
type claim struct {
	kind    probeKind
	verdict result
	at      Moment
	// began is the start of the container, and since the oldest that the verdict may be.
	began, since time.Time
	// exactOrder is set if the results that led to it cannot be observed after it.
	exactOrder bool
}

func (l *probeResults) supports(c claim) bool {
	r := c.verdict
	inTime := l.turned[r].before(c.at) || !c.exactOrder && l.turned[r].Time.Sub(c.at.Time) <= journalLag
	return l.turned[r].happened() && inTime && !l.confirmed[r].Time.Before(c.began) && (l.stands(r) || l.ended[r].Time.After(c.since))
}

// countedProbe is a probe as the kubelet's counters have it, over all of a container's runs.
type countedProbe struct {
	probeResults
	total ProbeCount
	// read is a moment before the latest reading that can be relied on.
	read Moment
	// lost is the latest moment up to which results may have gone uncounted.
	lost Moment
	// first is the first reading that had a result.
	first Moment
}

func (l *countedProbe) applyFault(newKubelet bool) {
	if l.forgetStreak(); newKubelet {
		l.total = ProbeCount{}
	}
}

func (k *container) applyCounts(p *pod, counts ProbeCounts, now Moment) {
	for kind, spec := range k.probes {
		if spec == nil || k.exact(probeKind(kind)) || p.reusesName {
			continue
		}
		if k.counts[kind] == nil {
			k.counts[kind] = &countedProbe{}
		}
		l := k.counts[kind]
		total, listed := counts.Counts[ProbeName{p.name, k.name, probeActions[kind]}]
		added := [2]int{fail: total.Failed - l.total.Failed, pass: total.Passed - l.total.Passed}
		// The kubelet drops a probe's counters once it will not run again.
		dropped := !listed && (p.stopping(now) || !k.restartsAfter(0) || !k.restartsAfter(1))
		switch {
		case added[fail] < 0 || added[pass] < 0:
			l.lost = now
		case added != [2]int{}:
			l.add(spec, added, cmp.Or(l.read, p.arrived), now)
			l.first = cmp.Or(l.first, now)
			// Results from around a replacement may be either container's. A new kubelet counts from nothing.
			if i, from := k.instance(), l.read.orAfter(p.node.restart.end); i == nil || i.count > 0 && from.before(i.shown) || p.node.fault.since(from) {
				l.forgetStreak()
			}
			if kind != int(readiness) && l.streak[fail] >= spec.threshold[fail] {
				l.streak[fail] -= spec.threshold[fail]
			}
		}
		if l.total = total; !dropped {
			l.read = counts.Asked
		}
	}
}

// evidence is whether the history bears out a claim.
type evidence int

const (
	refuted evidence = iota
	unseen
	borneOut
)

// evidenceFor looks in a run's journal, if r is not nil, and in the kubelet's counters.
func (k *container) evidenceFor(p *pod, r *run, c claim) evidence {
	journaled := r != nil && r.probes[c.kind] != nil && k.journals(probeActions[c.kind])
	l := k.counts[c.kind]
	switch {
	case k.probes[c.kind] == nil:
		return refuted
	case journaled && r.probes[c.kind].supports(c):
		return borneOut
	case journaled && (c.verdict == pass || k.exact(c.kind) || r.answers(k.probes[c.kind], c)):
		return refuted
	case l == nil:
		return unseen
	case l.supports(claim{verdict: c.verdict, at: c.at, began: c.began, since: c.since, exactOrder: true}):
		return borneOut
	// A restart loses the counts since the last reading.
	case l.read.Seq < c.at.Seq || p.node.restart.since(c.at) && l.read.Seq > p.node.restart.begin.Seq || !l.lost.Time.Before(c.began):
		return unseen
	}
	return refuted
}

// answers reports whether the run was listening for a probe before a claim, and had ample time to answer it.
func (r *run) answers(spec *probeSpec, c claim) bool {
	passed := r.probes[c.kind].turned[pass]
	// An exit that follows SIGTERM in the journal cannot be why a probe failed before it.
	exitedFirst := noLaterThan(r.exit, c.at) && (!c.exactOrder || r.exit.before(c.at))
	return spec.timeout >= Prompt && passed.happened() && c.at.Time.Sub(passed.Time) > slack && !exitedFirst
}

// results returns the best account of a probe of the container that runs now, or nil.
func (k *container) results(kind probeKind) *probeResults {
	if i := k.instance(); i != nil && i.run != nil && k.journals(probeActions[kind]) {
		return i.run.probes[kind]
	}
	if l := k.counts[kind]; l != nil {
		return &l.probeResults
	}
	return nil
}

// decided returns when a probe of the running container surely reached a verdict that still stands.
func (k *container) decided(kind probeKind, verdict result) (time.Time, bool) {
	l := k.results(kind)
	if verdict == pass && k.counts[kind] != nil {
		l = &k.counts[kind].probeResults // A pass in the journal may have come too late for the kubelet.
	} else if verdict == pass && l != nil && !k.exact(kind) {
		l = nil
	}
	if l == nil || l.sureOf != verdict {
		return time.Time{}, false
	}
	return l.decided.Time, l.decided.happened()
}

// WantsProbeCounts reports whether a pod on the node has a probe that only the kubelet's counters can tell of.
func (m *Model) WantsProbeCounts(node string) bool {
	return slices.ContainsFunc(m.node(node).pods, func(p *pod) bool {
		return !p.atRest() && p.has(func(k *container) bool {
			return slices.ContainsFunc([]probeKind{startup, readiness, liveness}, func(kind probeKind) bool { return k.probes[kind] != nil && !k.exact(kind) })
		})
	})
}
