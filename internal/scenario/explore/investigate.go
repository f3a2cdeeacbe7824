package explore

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/podproof/podproof/internal/scenario"
)

// replays is how often a finding's scenario is run again, to say how well it reproduces.
const replays = 3

// investigation makes a group's scenario as small as it can while one pod still shows the symptom, and replays the result.
type investigation struct {
	*Search
	group *group
	pod   string
	// doubtful is set once a candidate has had no verdict, and so may have shown the symptom.
	doubtful atomic.Bool
}

func (k *investigation) investigate(ctx context.Context) {
	g := k.group
	isolated := false
	if _, generated := g.scenario.Find("Pod", k.pod); generated {
		g.scenario, isolated = k.guess(ctx, g.scenario, g.fault)
	}
	if isolated {
		k.Log.Printf("%s: shows with %d of the pods; shrinking further", g.name, len(podsOf(g.scenario)))
		g.scenario, g.minimal = k.shrink(ctx, g.scenario)
		g.minimal = g.minimal && !k.doubtful.Load()
	}
	var replaying sync.WaitGroup
	for i := range replays {
		replaying.Go(func() { k.replay(ctx, fmt.Sprintf("%s-%d", g.name, i+1)) })
	}
	replaying.Wait()
	k.Log.Printf("%s: %s", g.name, g.outcome())
}

func (k *investigation) replay(ctx context.Context, name string) {
	g := k.group
	seen, conclusive := k.look(ctx, name, g.scenario, true)
	defer k.discardUnlessKept(name)
	k.mu.Lock()
	defer k.mu.Unlock()
	if conclusive || len(seen) > 0 {
		g.replayed++
	}
	if len(seen) == 0 {
		return
	}
	if g.reproduced++; g.reproduced == 1 {
		g.run, g.rule, g.first = name, seen[0].rule, seen[0].first
		k.kept.Insert(name)
	}
}

// look runs a scenario on a spare worker, and returns its findings that belong
// to the group. Any that belongs to no group yet opens one. A run that is not
// needed waits behind those that are, and does not start once the time is up.
func (k *investigation) look(ctx context.Context, name string, candidate scenario.Scenario, needed bool) (seen []group, conclusive bool) {
	if !k.spare.take(ctx, needed) {
		return nil, false
	}
	defer k.spare.give(1)
	if !needed && k.timeIsUp() {
		return nil, false
	}
	h, rep := k.try(ctx, name, candidate)
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, finding := range k.findingsIn(rep) {
		if finding.name == k.group.name {
			seen = append(seen, finding)
		} else if k.groupNamed(finding.name) == nil {
			k.open(ctx, finding, name, candidate, h)
		}
	}
	return seen, inconclusive(rep) == ""
}

func (s *Search) discardUnlessKept(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.kept.Has(name) {
		s.Cluster.Discard(name)
	}
}
