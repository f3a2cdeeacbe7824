package framework

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestCleanUpGoesByPhaseThenBackwardsAndPastAFailure(t *testing.T) {
	var r Run
	var taken []string
	failure := errors.New("it failed")
	add := func(phase cleanUpPhase, name string, err error) {
		r.onCleanUp(phase, func(context.Context) error {
			taken = append(taken, name)
			return err
		})
	}
	add(restoreNodes, "kubelet", nil)
	add(removePods, "pods", nil)
	add(endFaults, "first fault", nil)
	add(endFaults, "second fault", failure)
	add(removeObjects, "owner", nil)
	err := r.putBack(t.Context(), false)
	if want := []string{"second fault", "first fault", "owner", "pods", "kubelet"}; !slices.Equal(taken, want) || !errors.Is(err, failure) {
		t.Errorf("it took %q and returned %v, want %q and the failure", taken, err, want)
	}
}

func TestAStepThatHangsLeavesTheNextItsOwnTime(t *testing.T) {
	for hurry, limit := range map[bool]time.Duration{false: cleanUpTimeout, true: hurriedTimeout} {
		synctest.Test(t, func(t *testing.T) {
			var r Run
			for range 2 {
				r.onCleanUp(endFaults, func(ctx context.Context) error {
					<-ctx.Done()
					return ctx.Err()
				})
			}
			began := time.Now()
			if err := r.putBack(t.Context(), hurry); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != 2*limit {
				t.Errorf("it returned %v after %s, want a time-out after %s", err, time.Since(began), 2*limit)
			}
		})
	}
}
