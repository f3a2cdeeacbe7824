package lifecycle

import (
	"slices"
	"time"
)

// Watches and journals reach the recorder by different paths, so an effect may be
// observed before its cause, and a kubelet takes time. These are the allowances.
const (
	// CatchUp bounds how much later than its effect a cause may be observed.
	CatchUp = 2 * time.Second
	// Prompt is allowed for what a kubelet does by itself: run a probe, send a signal, write a status.
	Prompt = 10 * time.Second
	// Unhurried is allowed for what needs the runtime or a retry: starting a container, removing a pod.
	Unhurried = 30 * time.Second
	// Stall is how long a kubelet on a Ready node may take before no Sentinel is needed to call it late.
	Stall = time.Minute
	// PerPod is added to Unhurried, and twice to Stall, for each pod on the node.
	PerPod = time.Second

	// retry is how long a kubelet waits after a sync has failed, as it does while the runtime is down.
	retry = 15 * time.Second
	// reconnect is how long a kubelet may take to give up a dead connection to the API server, and to watch again.
	reconnect = time.Minute
	// slack covers timestamps in whole seconds, and a program's time to its first line.
	slack = 3 * time.Second
)

// answer is what the history has shown so far of a question. The zero answer is that the rule held.
type answer struct {
	// symptom is set if it is broken, and unknown says why the history cannot tell.
	symptom, unknown string
}

func brokenUnless(held bool, symptom string) answer {
	if held {
		return answer{}
	}
	return answer{symptom: symptom}
}

// question is something that one witness showed, and that another may yet explain.
type question struct {
	// what goes on from the name of the container, in the finding.
	what string
	ask  func() answer
	// wait is how long after it a barrier must come, for the last answer to stand.
	wait time.Duration
	// early, if set, says that the explanation would be there by now, whatever wait says.
	early func() bool

	check     check
	container *container
	at        Moment
}

// maxQuestions bounds a pod's memory.
const maxQuestions = 64

// expectEventually exercises the rule once the question is answered, either way.
func (c check) expectEventually(p *pod, k *container, q question) {
	switch {
	case q.ask() == answer{}:
		c.held(p)
	case len(p.questions) >= maxQuestions:
		c.notJudged(p, "too much of one pod was unexplained at once")
	default:
		q.check, q.container, q.at = c, k, c.now
		p.questions = append(p.questions, q)
		if !p.watched {
			p.watched, c.watched = true, append(c.watched, p)
		}
	}
}

// explain closes the questions that a new observation has answered.
func (*Model) explain(p *pod) {
	p.questions = slices.DeleteFunc(p.questions, func(q question) bool {
		held := q.ask() == answer{}
		if held {
			q.check.held(p)
		}
		return held
	})
}

// conclude takes the last answer to each question that a barrier has put beyond doubt.
func (m *Model) conclude(p *pod) {
	m.explain(p)
	p.questions = slices.DeleteFunc(p.questions, func(q question) bool {
		final := m.settled(q.at) && (q.wait == 0 || q.early != nil && q.early() || m.stood(q.at, q.wait) && p.node.inForce == 0)
		switch a := q.ask(); {
		case final && a.symptom != "":
			q.check.brokenAt(q.at, p, q.container, a.symptom, "%s", q.what)
		case a.unknown != "" && (m.ended || m.stood(q.at, max(q.wait, Stall))):
			q.check.notJudged(p, a.unknown)
		case m.ended:
			q.check.notJudged(p, endedTooSoon)
		default:
			return false
		}
		return true
	})
}

// settled reports whether all that happened before a moment has been observed by now.
func (m *Model) settled(at Moment) bool {
	return at.before(m.barriers[0]) || m.stood(at, CatchUp)
}

// stood reports whether the last barrier came at least that long after a moment.
func (m *Model) stood(at Moment, long time.Duration) bool {
	return at.before(m.barriers[1]) && m.barriers[1].Time.Sub(at.Time) >= long
}

// overdue reports whether something that a kubelet has had to do since a time is
// late by now. The clock stands still during a fault, and starts again after it.
func (c check) overdue(p *pod, symptom string, since time.Time, allowed time.Duration) bool {
	n := p.node
	if n.inForce > 0 || c.said(p, symptom) {
		return false
	}
	if n.unready.open() {
		if c.ended {
			c.notJudged(p, "the history ended with something due on a node that was not Ready")
		}
		return false
	}
	if n.status == nil && n.kubelet.Node == "" && n.faults == 0 && p.status.StartTime == nil {
		if c.ended {
			c.notJudged(p, "nothing shows that a pod's node has a kubelet")
		}
		return false
	}
	since, crowd := latest(since, n.quiet), time.Duration(len(n.pods))*PerPod
	if allowed >= Unhurried {
		allowed += crowd
	}
	if since.Sub(n.runtimeRestart.end.Time) < retry {
		allowed += retry
	}
	if since.Sub(n.cutOff.end.Time) < reconnect {
		allowed += reconnect
	}
	deadline := latest(since, p.exitsReleased).Add(allowed)
	switch {
	case c.pending != nil:
		*c.pending = append(*c.pending, Pending{Rule: c.rule.ID, Symptom: symptom, Pod: p.name, Node: n.name, Since: since, Deadline: deadline, KnownBug: c.known(p, symptom)})
	case !c.now.Time.Before(deadline) && (!n.keptUpUntil().Before(deadline) || c.now.Time.Sub(latest(since, p.exitsReleased)) >= max(Stall+2*crowd, 2*allowed) || c.known(p, symptom)):
		// A known bug is told by its course, which a slow kubelet does not follow.
		return true
	case c.ended && c.now.Time.Sub(since) > CatchUp:
		c.notJudged(p, endedTooSoon)
	case c.now.Time.After(deadline) && !slices.Contains(p.late, remark{c.index, symptom}):
		p.late = append(p.late, remark{c.index, symptom})
	}
	return false
}

// keptUpUntil returns until when a kubelet is known not to have been slow. Probes may keep their pace while the runtime or the status lags,
// as a sentinel shows that is still under way, or that took long.
func (n *node) keptUpUntil() time.Time {
	if n.sentinel.before(n.lastSentinel) {
		return n.proven
	}
	return latest(n.proven, n.onPace.Add(-max(Prompt, n.sentinelTook)))
}

// countLate counts as not judged what came after its allowance, with nothing to show that the kubelet was not slow.
func (m *Model) countLate(p *pod) {
	for _, late := range p.late {
		if c := m.checks[late.rule]; !c.said(p, late.text) && !c.said(p, endedTooSoon) {
			c.notJudged(p, "the kubelet was late, and may only have been slow")
		}
	}
}

func (c check) known(p *pod, symptom string) bool {
	_, known := KnownBug(string(c.rule.ID), symptom, p.node.kubelet.Version)
	return known
}

// syncOverdue is overdue for what only a sync of the pod can do. A pod's syncs do
// not overlap, so a hook or a stop that is under way holds the next one back.
func (c check) syncOverdue(p *pod, symptom string, since time.Time, allowed time.Duration) bool {
	if p.postStartRunning() || p.statusFrozen() {
		return false
	}
	return c.overdue(p, symptom, latest(since, p.syncFree()), allowed+p.unseenStops())
}

// Pending is something that a later barrier may turn into a finding.
type Pending struct {
	Rule               RuleID
	Symptom, Pod, Node string
	// Since is when it falls due. A Sentinel created after Deadline, and then a Barrier, make it overdue.
	Since, Deadline time.Time
	// KnownBug is set if it would be one.
	KnownBug bool
	// Unexplained is set if it has happened and lacks only its cause. It needs no Sentinel.
	Unexplained bool
}

// Pending returns what is due, or will be, as things stand at a time.
func (m *Model) Pending(now time.Time) (pending []Pending) {
	at := m.now
	m.pending, m.now.Time = &pending, now
	defer func() { m.pending, m.now = nil, at }()
	for _, p := range m.watched {
		m.checkDue(p)
		for _, q := range p.questions {
			if a := q.ask(); a.symptom != "" {
				pending = append(pending, Pending{
					Rule: q.check.rule.ID, Symptom: a.symptom, Pod: p.name, Node: p.node.name, Since: q.at.Time, Deadline: q.at.Time.Add(q.wait),
					KnownBug: q.check.known(p, a.symptom), Unexplained: true,
				})
			}
		}
	}
	return pending
}

func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func seconds[N int32 | int64](n N) time.Duration {
	const fiftyYears = 50 * 365 * 24 * 3600 // Sums of such durations cannot overflow.
	return time.Duration(min(int64(n), fiftyYears)) * time.Second
}

// noLaterThan reports whether a cause happened, and no later than its effect, as far as can be told.
func noLaterThan(cause, effect Moment) bool {
	return cause.happened() && (cause.before(effect) || cause.Time.Sub(effect.Time) <= CatchUp)
}

// reaches reports whether a cause can have hit what began at a moment. The
// kubelet may start a container before it learns of the cause.
func reaches(cause, began Moment) bool {
	return cause.happened() && began.Time.Sub(cause.Time) < Prompt
}
