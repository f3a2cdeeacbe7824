// Package until holds the conditions that specs wait for. Each is a function of
// the history so far, so a wait sees every change that the recorder saw.
package until

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework/history"
)

// Condition is something to wait for.
type Condition struct {
	// What completes the sentence "waiting until ...".
	What string
	Met  func(*history.History) bool
}

// That makes a condition of any function of the history.
func That(what string, met func(*history.History) bool) Condition {
	return Condition{What: what, Met: met}
}

// Pods holds when the latest state of each named pod matches.
func Pods(what string, match func(history.State) bool, names ...string) Condition {
	return That(fmt.Sprintf("%s: %s", strings.Join(names, ", "), what), every(names, func(h *history.History, name string) bool {
		state, ok := h.Pod(name).States.Last()
		return ok && match(state)
	}))
}

// every tests each item, from the one that failed last time. A wait tests its
// condition after each record, and would otherwise cost records times items.
func every[T any](items []T, holds func(*history.History, T) bool) func(*history.History) bool {
	var failed atomic.Int64
	return func(h *history.History) bool {
		first := int(failed.Load())
		for i := range items {
			if at := (first + i) % len(items); !holds(h, items[at]) {
				failed.Store(int64(at))
				return false
			}
		}
		return true
	}
}

// Ready holds when the pods are Ready, and their containers have journaled
// the starts that the API reports.
func Ready(names ...string) Condition {
	return All(Pods("Ready", history.State.Ready, names...), Journaled(names...))
}

// Journaled holds when the journal has the start of every container that the
// API shows running. A container writes it a moment after it starts.
func Journaled(names ...string) Condition {
	return That("the journal has caught up", every(names, func(h *history.History, name string) bool {
		pod := h.Pod(name)
		state, ok := pod.States.Last()
		return !ok || !slices.ContainsFunc(state.Containers(), func(c v1.ContainerStatus) bool {
			unheard := int(c.RestartCount) - pod.Journal.Starts(c.Name)
			return c.State.Running != nil && unheard >= 0 && unheard >= neverRan(pod, c.Name)
		})
	}))
}

// neverRan counts the containers of a name that were created, and so raised its restart count, but that no status shows to have started.
func neverRan(pod *history.Pod, name string) int {
	created, ran, least := sets.New[string](), sets.New[string](), 0
	for _, s := range pod.States {
		c := s.Container(name)
		if c.LastTerminationState.Waiting != nil {
			least = 1 // That state has no ID.
		}
		if created.Insert(c.ContainerID); c.State.Running != nil || c.ContainerID == "" {
			ran.Insert(c.ContainerID)
		}
		for _, end := range []*v1.ContainerStateTerminated{c.State.Terminated, c.LastTerminationState.Terminated} {
			if end != nil {
				if created.Insert(end.ContainerID); end.StartedAt.Unix() > 0 || end.ContainerID == "" {
					ran.Insert(end.ContainerID)
				}
			}
		}
	}
	return max(least, created.Difference(ran).Len())
}

// Terminal holds when the pods have Succeeded or Failed.
func Terminal(names ...string) Condition {
	return Pods("Succeeded or Failed", history.State.Terminal, names...)
}

// Decided holds when each pod is Ready or has ended, as by rejection.
func Decided(names ...string) Condition {
	return All(Pods("Ready or ended", func(s history.State) bool { return s.Ready() || s.Terminal() }, names...), Journaled(names...))
}

// Gone holds when the pods have left the API.
func Gone(names ...string) Condition {
	return Pods("gone", func(s history.State) bool { return s.Deleted }, names...)
}

// Running holds when the API shows a container running after at least that
// many restarts, and the journal agrees.
func Running(pod, container string, restarts int) Condition {
	return All(Pods(fmt.Sprintf("%s is running after %d restarts", container, restarts), func(s history.State) bool {
		c := s.Container(container)
		return c.State.Running != nil && int(c.RestartCount) >= restarts
	}, pod), Journaled(pod))
}

// Observed holds when the kubelet has reported on each pod's latest generation.
func Observed(names ...string) Condition {
	return Pods("latest generation observed", func(s history.State) bool { return s.Status.ObservedGeneration == s.Generation }, names...)
}

// Did holds when a container has journaled an action count times after a moment.
func Did(pod, container string, action history.Action, count int, after history.Moment) Condition {
	return That(fmt.Sprintf("%s/%s: %d × %s in the journal", pod, container, count, action), func(h *history.History) bool {
		return len(h.Pod(pod).Journal.Of(container).Did(action).After(after)) >= count
	})
}

// Aged holds when a pod's own journal, which its probes keep writing, spans a time.
func Aged(pod string, age time.Duration) Condition {
	return That(fmt.Sprintf("%s: probed for %s", pod, age), func(h *history.History) bool {
		journal := h.Pod(pod).Journal
		return len(journal) > 0 && journal[len(journal)-1].Since(journal[0]) >= age
	})
}

// Node holds when the latest state of a leased node matches.
func Node(name, what string, match func(history.Node) bool) Condition {
	return That(name+": "+what, func(h *history.History) bool {
		node, ok := h.NodeAt(name, h.Last)
		return ok && match(node)
	})
}

// All holds when every condition does.
func All(conditions ...Condition) Condition {
	return That(describe(conditions, "; "), every(conditions, func(h *history.History, c Condition) bool { return c.Met(h) }))
}

// Any holds when at least one condition does.
func Any(conditions ...Condition) Condition {
	return That(describe(conditions, ", or "), func(h *history.History) bool {
		return slices.ContainsFunc(conditions, func(c Condition) bool { return c.Met(h) })
	})
}

func describe(conditions []Condition, separator string) string {
	whats := make([]string, len(conditions))
	for i, c := range conditions {
		whats[i] = c.What
	}
	return strings.Join(whats, separator)
}
