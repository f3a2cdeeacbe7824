package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/progress"
	"github.com/podproof/podproof/internal/scenario"
)

const (
	// replays is how often a finding's scenario is run again, to say how well it reproduces.
	replays = 3
	// maxInconclusive in a row mean that the cluster is past use.
	maxInconclusive = 6
)

// Cluster runs scenarios.
type Cluster interface {
	// Try runs a scenario as the spec of that name, and judges it.
	Try(ctx context.Context, name string, s scenario.Scenario) (*history.History, *report.Report)
	// Discard removes what the run of that name wrote.
	Discard(name string)
}

// Search is one exploration.
type Search struct {
	Seed     uint64
	Duration time.Duration
	// Strict switches the list of known bugs off: they are findings like any other.
	Strict  bool
	Release history.Component
	Cluster Cluster
	// Explorers is how many generated scenarios run at once, and Workers how many runs of any kind.
	Explorers, Workers int
	Log                *progress.Log

	deadline time.Time
	// slots are the workers that are left for shrinking.
	slots     *semaphore.Weighted
	shrinking sync.WaitGroup
	aside     atomic.Int64

	mu                        sync.Mutex
	generated, judged, inARow int
	coverage                  coverage
	groups                    []*group
	// kept names the runs that the report is made of.
	kept []string
}

// group is the findings of one symptom, or of one known bug.
type group struct {
	name string
	// rule and first are of the earliest finding, or once it is shrunk of its replay.
	rule  string
	first guarantee.Finding
	// run names the history that first is from, and scenario is what made it.
	run      string
	scenario scenario.Scenario
	// fault counts the scenario's faults before the finding.
	fault int
	found time.Duration
	pods  int
	known bool

	minimal              bool
	replayed, reproduced int
}

// Run explores until the time is up, and then finishes the runs and replays that are under way.
func (s *Search) Run(ctx context.Context) error {
	s.deadline = time.Now().Add(s.Duration)
	explorers := min(s.Explorers, max(1, s.Workers/2))
	s.slots = semaphore.NewWeighted(int64(max(1, s.Workers-explorers)))
	var exploring sync.WaitGroup
	for range explorers {
		exploring.Go(func() {
			for number := s.next(ctx); number > 0; number = s.next(ctx) {
				s.explore(ctx, number)
			}
		})
	}
	exploring.Wait()
	s.shrinking.Wait()
	if s.inARow >= maxInconclusive {
		return errors.New("the search stopped, because one scenario after another was inconclusive")
	}
	return nil
}

// Kept returns the names of the runs that were not discarded.
func (s *Search) Kept() []string {
	return slices.Compact(slices.Sorted(slices.Values(s.kept)))
}

// next returns the number of the next scenario, or 0.
func (s *Search) next(ctx context.Context) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil || s.generated > 0 && time.Now().After(s.deadline) || s.inARow >= maxInconclusive {
		return 0
	}
	s.generated++
	return s.generated
}

func (s *Search) explore(ctx context.Context, number int) {
	name, generated := fmt.Sprintf("seed-%d-%d", s.Seed, number), Generate(s.Seed, number, s.Release)
	h, rep := s.Cluster.Try(ctx, name, generated)

	s.mu.Lock()
	defer s.mu.Unlock()
	keep, note := s.judged == 0, ""
	if why := inconclusive(rep); why != "" {
		s.inARow++
		keep, note = true, "; inconclusive: "+why
	} else {
		s.judged, s.inARow = s.judged+1, 0
		s.coverage.add(h)
	}
	for _, sighting := range s.sightings(rep) {
		i := slices.IndexFunc(s.groups, func(g *group) bool { return g.name == sighting.name })
		if i >= 0 {
			s.groups[i].pods++
			continue
		}
		g := &sighting
		g.run, g.scenario, g.pods, g.found = name, generated, 1, s.Duration-time.Until(s.deadline)
		for _, f := range h.Faults {
			if f.Begin.Seq < g.first.Line && slices.Contains(scenario.Faults(), f.Name) {
				g.fault++
			}
		}
		s.groups, keep = append(s.groups, g), true
		s.Log.Printf("%s", oneLine("%s %s: %s", map[bool]string{true: "Known bug", false: "Found"}[g.known], g.name, g.first.Message))
		if !g.known {
			s.shrinking.Go(func() { s.investigate(ctx, g) })
		}
	}
	if keep {
		s.kept = append(s.kept, name)
	} else {
		s.Cluster.Discard(name)
	}
	s.Log.Printf("%s", oneLine("Scenario %d: %s so far%s", number, &s.coverage, note))
}

func oneLine(format string, args ...any) string {
	return strings.TrimSuffix(report.Line(format, args...), "\n")
}

func inconclusive(rep *report.Report) string {
	for _, e := range rep.Guarantees {
		if e.ID == guarantee.Tried && e.Specs[0].Result == guarantee.Inconclusive {
			return e.Reason
		}
	}
	return strings.Join(rep.Problems, "; ")
}

// sightings returns a report's findings, one for each group and pod. Rules that see the same fault give it the same symptom.
func (s *Search) sightings(rep *report.Report) (all []group) {
	for _, e := range rep.Guarantees {
		for _, spec := range e.Specs {
			for _, c := range spec.Cases {
				for _, f := range c.Findings {
					g := group{name: f.Symptom, rule: e.ID, first: f}
					if !e.Invariant {
						g.rule += " " + c.Name
					}
					if g.known = f.Bug != nil && !s.Strict; g.known {
						g.name = f.Bug.ID
					}
					if !slices.ContainsFunc(all, func(other group) bool { return other.name == g.name && other.first.Pod == f.Pod }) {
						all = append(all, g)
					}
				}
			}
		}
	}
	return all
}

// investigate shrinks a group's scenario, and replays the result.
func (s *Search) investigate(ctx context.Context, g *group) {
	k := shrinker{pod: g.first.Pod, more: func() bool { return time.Now().Before(s.deadline) }}
	k.run = func(ctx context.Context, candidate scenario.Scenario) (pods []string) {
		name := fmt.Sprint("candidate-", s.aside.Add(1))
		for _, sighting := range s.look(ctx, name, candidate, g) {
			pods = append(pods, sighting.first.Pod)
		}
		s.Cluster.Discard(name)
		return pods
	}
	if _, generated := g.scenario.Find("Pod", k.pod); generated {
		g.scenario, g.minimal = k.shrink(ctx, g.scenario, g.fault)
	}
	var replaying sync.WaitGroup
	for i := range replays {
		replaying.Go(func() { s.replay(ctx, g, fmt.Sprintf("%s-%d", g.name, i+1)) })
	}
	replaying.Wait()
	s.Log.Printf("%s: %s", g.name, g.outcome())
}

func (s *Search) replay(ctx context.Context, g *group, name string) {
	seen := s.look(ctx, name, g.scenario, g)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		g.replayed++
	}
	if len(seen) > 0 {
		g.reproduced++
	}
	if len(seen) == 0 || g.reproduced > 1 {
		s.Cluster.Discard(name)
		return
	}
	g.run, g.rule, g.first, s.kept = name, seen[0].rule, seen[0].first, append(s.kept, name)
}

// look runs a scenario on a spare worker, and returns its findings that belong to a group.
func (s *Search) look(ctx context.Context, name string, candidate scenario.Scenario, g *group) []group {
	if s.slots.Acquire(ctx, 1) != nil {
		return nil
	}
	defer s.slots.Release(1)
	_, rep := s.Cluster.Try(ctx, name, candidate)
	return slices.DeleteFunc(s.sightings(rep), func(sighting group) bool { return sighting.name != g.name })
}
