package explore

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/podproof/podproof/internal/scenario"
)

// podsPerRun bounds how many pods of candidates share a run.
const podsPerRun = 24

// shrinker makes a scenario as small as it can while one pod still shows one symptom.
type shrinker struct {
	// run runs a scenario, and returns the pods that showed the symptom.
	run func(ctx context.Context, s scenario.Scenario) (pods []string)
	pod string
	// more reports whether there is time for another round.
	more func() bool
	// failed holds the candidates that did not show it.
	failed map[string]bool
}

// guess tries, smallest first, what most often does: the pod on its own, with the
// fault that its symptom followed. That is the fault of the given number, or 0.
func (k *shrinker) guess(ctx context.Context, s scenario.Scenario, fault int) (scenario.Scenario, bool) {
	for _, span := range slices.Compact([][2]int{{max(fault, 1), fault}, {max(fault-1, 1), fault}, {1, fault}, {1, math.MaxInt}}) {
		// Each is there several times, because a race may show in only some.
		var candidates []scenario.Scenario
		for _, cast := range casts(keepFaults(s, span[0], span[1]), k.pod) {
			candidates = append(candidates, cast, cast, cast)
		}
		if i := slices.Index(k.test(ctx, candidates), true); i >= 0 {
			return candidates[i], true
		}
	}
	return s, false
}

// shrink returns the smallest scenario that it saw show the symptom, and whether it got to the end.
func (k *shrinker) shrink(ctx context.Context, s scenario.Scenario, fault int) (_ scenario.Scenario, finished bool) {
	k.failed = map[string]bool{}
	s, showed := k.guess(ctx, s, fault)
	for showed && k.more() && ctx.Err() == nil {
		var ways []reduction
		var candidates []scenario.Scenario
		seen := map[string]bool{text(s): true}
		for _, way := range reductions(s, k.pod) {
			if candidate := apply(s, way); !seen[text(candidate)] && !k.failed[text(candidate)] {
				seen[text(candidate)] = true
				ways, candidates = append(ways, way), append(candidates, candidate)
			}
		}
		var good []reduction
		for i, showed := range k.test(ctx, candidates) {
			if showed {
				good = append(good, ways[i])
			}
		}
		if len(good) == 0 {
			return s, ctx.Err() == nil
		}
		s = k.combine(ctx, s, good)
	}
	return s, false
}

// combine makes as many of the reductions as go together, each of which is known to do alone.
func (k *shrinker) combine(ctx context.Context, s scenario.Scenario, good []reduction) scenario.Scenario {
	// Those that leave the skeleton alone come first, so that they share a run.
	own := func(way reduction) bool { return skeleton(apply(s, way)) == skeleton(s) }
	good = slices.Concat(slices.DeleteFunc(slices.Clone(good), func(way reduction) bool { return !own(way) }), slices.DeleteFunc(slices.Clone(good), own))
	var chain []scenario.Scenario
	for i := range good {
		chain = append(chain, apply(s, good[:i+1]...))
	}
	best := chain[0]
	for i, showed := range k.test(ctx, chain[1:]) {
		if showed {
			best = chain[i+1]
		}
	}
	return best
}

// test reports which candidates show the symptom. They share runs as far as they can.
func (k *shrinker) test(ctx context.Context, candidates []scenario.Scenario) []bool {
	var batches [][]int
	open, pods := map[string]int{}, map[int]int{}
	for i, candidate := range candidates {
		key, size := skeleton(candidate), len(podsOf(candidate))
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
			showing := k.run(ctx, merge(members))
			for member, i := range batch {
				showed[i] = slices.Contains(showing, copyName(k.pod, member))
			}
		})
	}
	running.Wait()
	for i, candidate := range candidates {
		k.failed[text(candidate)] = !showed[i]
	}
	return showed
}
