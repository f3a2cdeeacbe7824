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

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/scenario"
)

// maxInconclusive in a row mean that the cluster is past use.
const maxInconclusive = 6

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
	Faults  []fault.Fault
	Cluster Cluster
	// Explorers is how many generated scenarios run at once, and Workers how many runs of any kind.
	Explorers, Workers int
	Log                *progress.Log

	deadline  time.Time
	spare     spare
	shrinking sync.WaitGroup
	// candidates numbers the runs of all investigations.
	candidates atomic.Int64

	mu                        sync.Mutex
	generated, judged, inARow int
	coverage                  coverage
	groups                    []*group
	// kept names the runs that the report is made of.
	kept     sets.Set[string]
	cutShort bool
	problems error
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
	s.deadline, s.kept = time.Now().Add(s.Duration), sets.New[string]()
	s.coverage = newCoverage(s.Faults)
	explorers := min(s.Explorers, max(1, s.Workers/2))
	// More would take the CPU from the explorers, until they are done.
	aside := max(1, min(s.Workers-explorers, explorers+1))
	s.spare = spare{free: make(chan struct{}, s.Workers), urgent: make(chan struct{})}
	s.spare.give(aside)
	var exploring sync.WaitGroup
	for range explorers {
		exploring.Go(func() {
			for number := s.next(ctx); number > 0; number = s.next(ctx) {
				s.explore(ctx, number)
			}
		})
	}
	exploring.Wait()
	s.spare.give(s.Workers - aside)
	s.shrinking.Wait()
	s.cutShort = ctx.Err() != nil
	if s.inARow >= maxInconclusive {
		return errors.Join(s.problems, errors.New("the search stopped, because one scenario after another was inconclusive"))
	}
	return s.problems
}

func (s *Search) timeIsUp() bool { return !time.Now().Before(s.deadline) }

// next returns the number of the next scenario, or 0. Of the next few, it takes the one that aims at the most that is new.
func (s *Search) next(ctx context.Context) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil || s.generated > 0 && s.timeIsUp() || s.inARow >= maxInconclusive {
		return 0
	}
	best, most := 0, -1.0
	for number := s.generated*choices + 1; number <= (s.generated+1)*choices; number++ {
		if novelty := s.coverage.novelty(generate(s.Seed, number, s.Release, s.Faults)); novelty > most {
			best, most = number, novelty
		}
	}
	s.generated++
	return best
}

func (s *Search) explore(ctx context.Context, number int) {
	name, generated := fmt.Sprintf("seed-%d-%d", s.Seed, number), generate(s.Seed, number, s.Release, s.Faults)
	h, rep := s.try(ctx, name, generated)
	defer s.discardUnlessKept(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	why, note := inconclusive(rep), ""
	// The report needs one run that was judged, and every one that was not.
	if why != "" || s.judged == 0 {
		s.kept.Insert(name)
	}
	if why != "" {
		s.inARow, note = s.inARow+1, "; inconclusive: "+why
	} else {
		s.judged, s.inARow = s.judged+1, 0
		s.coverage.add(h)
	}
	for _, finding := range s.findingsIn(rep) {
		if g := s.groupNamed(finding.name); g != nil {
			g.pods++
		} else {
			s.open(ctx, finding, name, generated, h)
		}
	}
	s.say("Scenario %d: %s so far%s", number, &s.coverage, note)
}

// try runs a scenario. What goes wrong around it, such as a node that is not put back, leaves the search with no verdict.
func (s *Search) try(ctx context.Context, name string, described scenario.Scenario) (*history.History, *report.Report) {
	h, rep := s.Cluster.Try(ctx, name, described)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, problem := range rep.Problems {
		if ctx.Err() == nil {
			s.problems = errors.Join(s.problems, fmt.Errorf("%s: %s", name, problem))
		}
	}
	return h, rep
}

func (s *Search) groupNamed(name string) *group {
	if i := slices.IndexFunc(s.groups, func(g *group) bool { return g.name == name }); i >= 0 {
		return s.groups[i]
	}
	return nil
}

// open makes a group of a first finding, keeps its run, and has it investigated unless it is a known bug.
func (s *Search) open(ctx context.Context, g group, run string, in scenario.Scenario, h *history.History) {
	g.run, g.scenario, g.pods, g.found = run, in, 1, s.Duration-time.Until(s.deadline)
	for _, f := range h.Faults {
		if f.Begin.Seq < g.first.Line && slices.Contains(scenario.Faults(), f.Name) {
			g.fault++
		}
	}
	s.groups = append(s.groups, &g)
	s.kept.Insert(run)
	s.say("%s %s: %s", map[bool]string{true: "Known bug", false: "Found"}[g.known], g.name, g.first.Message)
	if !g.known {
		s.shrinking.Go(func() { (&investigation{Search: s, group: &g, pod: g.first.Pod}).investigate(ctx) })
	}
}

// say logs text that may have come from the cluster.
func (s *Search) say(format string, args ...any) {
	s.Log.Printf("%s", strings.TrimSuffix(report.Line(format, args...), "\n"))
}

func inconclusive(rep *report.Report) string {
	for _, e := range rep.Guarantees {
		if e.ID == guarantee.Tried && e.Specs[0].Result == guarantee.Inconclusive {
			return e.Reason
		}
	}
	return strings.Join(rep.Problems, "; ")
}

// findingsIn returns a report's findings, one for each group and pod. Rules that see the same fault give it the same symptom.
func (s *Search) findingsIn(rep *report.Report) (all []group) {
	for _, e := range rep.Guarantees {
		if !e.Invariant {
			continue // A scenario has no rule but the invariants.
		}
		for _, spec := range e.Specs {
			for _, f := range spec.Findings() {
				g := group{name: f.Symptom, rule: e.ID, first: f}
				if g.known = f.Bug != nil && !s.Strict; g.known {
					g.name = f.Bug.ID
				}
				if !slices.ContainsFunc(all, func(other group) bool { return other.name == g.name && other.first.Pod == f.Pod }) {
					all = append(all, g)
				}
			}
		}
	}
	return all
}
