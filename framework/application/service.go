package application

import (
	"maps"
	"slices"
	"time"

	"github.com/podproof/podproof/framework/history"
)

// reply is a ServiceMark. Its caller knows better than the recorder when it began.
type reply struct {
	port    string
	answers bool
	since   time.Time
	heard   history.Moment
}

func repliesOf(h *history.History, service string) (all []reply) {
	for _, m := range h.Marks {
		if m.Name == ServiceMark && m.Facts["service"] == service {
			since, err := time.Parse(time.RFC3339Nano, m.Facts["since"])
			if err != nil {
				since = m.At.Time
			}
			_, fails := m.Facts["fails"]
			all = append(all, reply{m.Facts["port"], !fails, since, m.At})
		}
	}
	slices.SortStableFunc(all, func(a, b reply) int { return a.since.Compare(b.since) })
	return all
}

// downtime sums the time in a window for which a port failed that answered at its beginning. called is false if none did.
func downtime(replies []reply, w window) (down time.Duration, called, back bool) {
	answering := map[string]bool{}
	for _, r := range replies {
		if r.heard.Before(w.begin) {
			answering[r.port] = r.answers
		}
	}
	maps.DeleteFunc(answering, func(_ string, answers bool) bool { return !answers })
	failing := func() bool { return slices.Contains(slices.Collect(maps.Values(answering)), false) }
	last := w.begin.Time
	for _, r := range replies {
		if _, counts := answering[r.port]; !counts || r.heard.Before(w.begin) || w.end.Before(r.heard) {
			continue
		}
		if r.since.After(last) {
			if failing() {
				down += r.since.Sub(last)
			}
			last = r.since
		}
		answering[r.port] = r.answers
	}
	if failing() {
		down += max(0, w.end.Time.Sub(last))
	}
	return down, len(answering) > 0, !failing()
}

// silentPorts returns those that never answered.
func silentPorts(replies []reply) []string {
	answered := map[string]bool{}
	for _, r := range replies {
		answered[r.port] = answered[r.port] || r.answers
	}
	maps.DeleteFunc(answered, func(_ string, did bool) bool { return did })
	return slices.Sorted(maps.Keys(answered))
}
