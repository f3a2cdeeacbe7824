package explore

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/podproof/podproof/internal/scenario"
)

// replays is how often a finding's scenario is run again, to say how well it reproduces.
const replays = 3

// investigate shrinks a group's scenario, and replays the result.
func (s *Search) investigate(ctx context.Context, g *group) {
	var doubtful atomic.Bool
	k := shrinker{pod: g.first.Pod, more: func() bool { return time.Now().Before(s.deadline) }}
	k.run = func(ctx context.Context, candidate scenario.Scenario, needed bool) (pods []string) {
		name := fmt.Sprint("candidate-", s.aside.Add(1))
		seen, conclusive := s.look(ctx, name, candidate, g, needed)
		for _, finding := range seen {
			pods = append(pods, finding.first.Pod)
		}
		if !conclusive {
			doubtful.Store(true)
		}
		s.discardUnlessKept(name)
		return pods
	}
	isolated := false
	if _, generated := g.scenario.Find("Pod", k.pod); generated {
		g.scenario, isolated = k.guess(ctx, g.scenario, g.fault)
	}
	if isolated {
		s.Log.Printf("%s: shows with %d of the pods; shrinking further", g.name, len(podsOf(g.scenario)))
		g.scenario, g.minimal = k.shrink(ctx, g.scenario)
		g.minimal = g.minimal && !doubtful.Load()
	}
	var replaying sync.WaitGroup
	for i := range replays {
		replaying.Go(func() { s.replay(ctx, g, fmt.Sprintf("%s-%d", g.name, i+1)) })
	}
	replaying.Wait()
	s.Log.Printf("%s: %s", g.name, g.outcome())
}

func (s *Search) replay(ctx context.Context, g *group, name string) {
	seen, conclusive := s.look(ctx, name, g.scenario, g, true)
	defer s.discardUnlessKept(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if conclusive || len(seen) > 0 {
		g.replayed++
	}
	if len(seen) == 0 {
		return
	}
	if g.reproduced++; g.reproduced == 1 {
		g.run, g.rule, g.first, s.kept = name, seen[0].rule, seen[0].first, append(s.kept, name)
	}
}

// look runs a scenario on a spare worker, and returns its findings that belong
// to a group. Any that belongs to no group yet opens one. A run that is not
// needed waits behind those that are, and does not start once the time is up.
func (s *Search) look(ctx context.Context, name string, candidate scenario.Scenario, g *group, needed bool) (seen []group, conclusive bool) {
	if !s.spare.take(ctx, needed) {
		return nil, false
	}
	defer s.spare.give(1)
	if !needed && time.Now().After(s.deadline) {
		return nil, false
	}
	h, rep := s.try(ctx, name, candidate)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, finding := range s.findingsIn(rep) {
		if finding.name == g.name {
			seen = append(seen, finding)
		} else if s.group(finding.name) == nil {
			s.open(ctx, finding, name, candidate, h)
			s.kept = append(s.kept, name)
		}
	}
	return seen, inconclusive(rep) == ""
}

func (s *Search) discardUnlessKept(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.kept, name) {
		s.Cluster.Discard(name)
	}
}
