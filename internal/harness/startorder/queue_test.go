package startorder_test

import (
	"context"
	"errors"
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/internal/harness/startorder"
)

const (
	patience = startorder.Patience
	// stuck is the start-up time of a pod that never starts.
	stuck = time.Duration(-1)
)

type pod struct {
	uid            types.UID
	priority       int32
	arrives, takes time.Duration
}

type turns = map[types.UID]time.Duration

// play has pods, in order of arrival, go through a queue as the kubelet's do,
// and returns when each got its turn.
func play(t *testing.T, pods []pod) turns {
	var (
		q       startorder.Queue
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	start, got := time.Now(), turns{}
	for _, p := range pods {
		<-time.After(p.arrives - time.Since(start))
		q.Join(p.uid, p.priority)
		workers.Go(func() {
			if err := q.Wait(t.Context(), p.uid); err != nil {
				t.Errorf("Wait(%s): %v", p.uid, err)
			}
			mu.Lock()
			got[p.uid] = time.Since(start)
			mu.Unlock()
			if p.takes != stuck {
				<-time.After(p.takes)
				q.Leave(p.uid)
			}
		})
	}
	workers.Wait()
	for _, p := range pods {
		q.Leave(p.uid)
	}
	return got
}

func TestTurns(t *testing.T) {
	const s = time.Second
	for _, tc := range []struct {
		name string
		pods []pod
		want turns
	}{
		{
			"each priority waits for those above it",
			[]pod{{"high", 10, 0, s}, {"none", 0, 0, 2 * s}, {"negative", -5, 0, s}},
			turns{"high": 0, "none": s, "negative": 3 * s},
		},
		{
			"equal priorities start together, and the slowest holds up the next",
			[]pod{{"quick", 5, 0, s}, {"slow", 5, 0, 4 * s}, {"low", 1, 0, s}},
			turns{"quick": 0, "slow": 0, "low": 4 * s},
		},
		{
			"stuck pods of one priority cost one wait",
			[]pod{{"a", 5, 0, stuck}, {"b", 5, 0, stuck}, {"low", 1, 0, s}},
			turns{"a": 0, "b": 0, "low": patience},
		},
		{
			"patience counts from a pod's turn, so the order outlasts a stuck pod",
			[]pod{{"high", 9, 0, stuck}, {"middle", 5, 0, stuck}, {"low", 1, 0, s}},
			turns{"high": 0, "middle": patience, "low": 2 * patience},
		},
		{
			"a later arrival never delays",
			[]pod{{"middle", 5, 0, 2 * s}, {"low", 1, 0, s}, {"late", 9, s, stuck}},
			turns{"middle": 0, "low": 2 * s, "late": s},
		},
		{
			"a pod that has started holds up nobody",
			[]pod{{"high", 9, 0, s}, {"low", 1, 5 * s, s}},
			turns{"high": 0, "low": 5 * s},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if got := play(t, tc.pods); !maps.Equal(got, tc.want) {
					t.Errorf("turns came at %v, want %v", got, tc.want)
				}
			})
		})
	}
}

func TestWhatEndsAWait(t *testing.T) {
	for _, tc := range []struct {
		name        string
		afterSecond func(q *startorder.Queue, cancel func())
		want        error
		waits       time.Duration
	}{
		{"cancellation", func(_ *startorder.Queue, cancel func()) { cancel() }, context.Canceled, time.Second},
		{"the pod itself leaves", func(q *startorder.Queue, _ func()) { q.Leave("low") }, nil, time.Second},
		{"not a second Join of the pod ahead", func(q *startorder.Queue, _ func()) { q.Join("high", 9) }, nil, patience},
		{"not a stranger leaving", func(q *startorder.Queue, _ func()) { q.Leave("stranger") }, nil, patience},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var q startorder.Queue
				q.Join("high", 9)
				q.Join("low", 1)
				defer q.Leave("high")
				defer q.Leave("low")
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				time.AfterFunc(time.Second, func() { tc.afterSecond(&q, cancel) })

				start := time.Now()
				if err := q.Wait(ctx, "low"); !errors.Is(err, tc.want) || time.Since(start) != tc.waits {
					t.Errorf("Wait = %v after %s, want %v after %s", err, time.Since(start), tc.want, tc.waits)
				}
			})
		})
	}
}

func TestOnlyAQueuedPodsWaitBlocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q startorder.Queue
		start := time.Now()
		q.Join("stuck", 9)
		q.Join("waiting", 5)
		go func() { _ = q.Wait(t.Context(), "waiting") }()
		synctest.Wait()

		q.Join("low", 1)
		if err := q.Wait(t.Context(), "not-queued"); err != nil {
			t.Error(err)
		}
		for _, uid := range []types.UID{"low", "low", "waiting", "stuck"} {
			q.Leave(uid)
		}
		if blocked := time.Since(start); blocked != 0 {
			t.Errorf("the sync loop was blocked for %s", blocked)
		}
	})
}
