package explore

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/podproof/podproof/internal/scenario"
)

// podsPerRun bounds how many pods of candidates share a run.
const podsPerRun = 24

// guess tries, smallest first, what most often does: the pod on its own, with the
// fault that its symptom followed. That is the fault of the given number, or 0.
func (k *investigation) guess(ctx context.Context, s scenario.Scenario, fault int) (scenario.Scenario, bool) {
	for _, span := range slices.Compact([][2]int{{max(fault, 1), fault}, {max(fault-1, 1), fault}, {1, fault}, {1, math.MaxInt}}) {
		// Each is there twice, because a race may show in only one.
		var candidates []scenario.Scenario
		for _, subset := range podSubsets(keepFaults(s, span[0], span[1]), k.pod) {
			candidates = append(candidates, subset, subset)
		}
		if i := slices.Index(k.test(ctx, candidates, true), true); i >= 0 {
			return candidates[i], true
		}
	}
	return s, false
}

// shrink returns the smallest scenario that it saw show the symptom, and whether it got to the end.
func (k *investigation) shrink(ctx context.Context, s scenario.Scenario) (_ scenario.Scenario, finished bool) {
	for _, ways := range []func(scenario.Scenario, string) []reduction{removals, simplifications} {
		for done := false; !done; {
			if k.timeIsUp() || ctx.Err() != nil {
				return s, false
			}
			s, done = k.round(ctx, s, ways(s, k.pod))
		}
	}
	return s, true
}

// round tries each reduction alone, and then makes those that did. It is done
// if they all go together: one that failed would not do better on less.
func (k *investigation) round(ctx context.Context, s scenario.Scenario, all []reduction) (_ scenario.Scenario, done bool) {
	var ways, good []reduction
	var candidates []scenario.Scenario
	seen := map[string]int{s.YAML(): 1}
	for _, way := range all {
		candidate := apply(s, way)
		text := candidate.YAML()
		if seen[text]++; seen[text] == 1 {
			ways, candidates = append(ways, way), append(candidates, candidate)
		}
	}
	twins := false // Of two steps that are alike, only one goes in a round.
	for i, showed := range k.test(ctx, candidates, false) {
		if showed {
			good, twins = append(good, ways[i]), twins || seen[candidates[i].YAML()] > 1 && len(candidates[i].Steps) < len(s.Steps)
		}
	}
	for count := len(good); count > 1; count /= 2 {
		if together := apply(s, good[:count]...); slices.Contains(k.test(ctx, []scenario.Scenario{together, together}, true), true) {
			return together, count == len(good) && !twins
		}
	}
	return apply(s, good[:min(1, len(good))]...), len(good) <= 1 && !twins
}

// test reports which candidates show the symptom. They share runs as far as they can.
func (k *investigation) test(ctx context.Context, candidates []scenario.Scenario, needed bool) []bool {
	var batches [][]int
	open, pods := map[string]int{}, map[int]int{}
	for i, candidate := range candidates {
		key, size := nodeSteps(candidate), len(podsOf(candidate))
		if at, ok := open[key]; !ok || pods[at]+size > podsPerRun {
			open[key], batches = len(batches), append(batches, nil)
		}
		batches[open[key]], pods[open[key]] = append(batches[open[key]], i), pods[open[key]]+size
	}
	showed := make([]bool, len(candidates))
	var running sync.WaitGroup
	for _, batch := range batches {
		running.Go(func() {
			var members []scenario.Scenario
			for _, i := range batch {
				members = append(members, candidates[i])
			}
			name := fmt.Sprint("candidate-", k.candidates.Add(1))
			defer k.discardUnlessKept(name)
			seen, conclusive := k.look(ctx, name, merge(members), needed)
			if !conclusive {
				k.doubtful.Store(true)
			}
			for member, i := range batch {
				showed[i] = slices.ContainsFunc(seen, func(g group) bool { return g.first.Pod == copyName(k.pod, member) })
			}
		})
	}
	running.Wait()
	return showed
}
