package lifecycle

import (
	"slices"
	"time"
)

// stopsBefore reports whether a sidecar must wait for another container.
func (p *pod) stopsBefore(other, k *container) bool {
	return k.role == sidecar && (other.role == regular || other.role == sidecar && slices.Index(p.containers, other) > slices.Index(p.containers, k))
}

var sidecarsStopLast = Rule{
	ID: SidecarsStopLast, Source: sidecars,
	Claim: "When a pod stops, its sidecars get SIGTERM after its other containers have ended, and in reverse order.",
	Needs: "a pod with a sidecar that was stopped",
	Exceptions: []string{
		"Once the grace period is over, all that is left is stopped at once.",
		"A sidecar that is stopped alone, for its own probe or image, waits for nothing.",
	},
	line: func(c check, p *pod, k *container, r *run, l Line) {
		if l.Action == Term && r.term == c.now && k.role == sidecar {
			expectLast(c, p, k, r, c.now.Time)
		}
	},
	container: func(c check, p *pod, k *container) {
		if i := k.instance(); k.role == sidecar && !k.journals(Start) && i != nil && i.shownEnded == c.now {
			if i.end.ExitCode == sigtermCode {
				expectLast(c, p, k, nil, i.diedBy(p))
			} else if p.stopping(c.now) {
				c.notJudged(p, ownExitOrKill)
			}
		}
	},
}

// expectLast judges a sidecar that had got SIGTERM by a time.
func expectLast(c check, p *pod, k *container, r *run, signalled time.Time) {
	at, began := c.now, k.deathOf(p, r, k.instance()).began
	for _, other := range p.containers {
		o, i := other.run(), other.instance()
		if !p.stopsBefore(other, k) || o == nil && i == nil {
			continue
		}
		endedFirst := o != nil && r != nil && !o.alive(p, other)
		c.expectEventually(p, k, question{what: "got SIGTERM while " + quote(other.name) + " still ran, with time left in the grace period.", wait: Prompt, ask: func() answer {
			s, stopping := p.stop(at)
			ends, known := p.graceEnds(k, nil, at)
			failed := k.probeFailed(p, death{run: r, began: began, at: at})
			alone := !stopping || s.began.Sub(signalled) > CatchUp || reaches(k.reshaped, at) || failed == borneOut
			switch {
			case endedFirst || alone || known && signalled.After(ends.Add(-slack)):
				return answer{}
			case !known:
				return answer{unknown: "the kubelet chose a pod's grace period"}
			case o != nil && r != nil && at.before(o.lastLine) && (o.lastLine == o.exit || o.lastLine == o.term),
				o != nil && o.aliveAt(p, other).Sub(signalled) > time.Second, o == nil && i.end != nil && i.diedAfter(p).After(signalled):
				if failed == unseen {
					return answer{unknown: failedUnseen}
				}
				return answer{symptom: "sidecar-first"}
			case o != nil && o.alive(p, other) || o == nil && i.end == nil:
				return answer{unknown: endedTooSoon}
			}
			return answer{}
		}})
	}
}
