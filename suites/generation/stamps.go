// Package generation checks that whoever writes a pod's status says which
// generation of the pod it was looking at.
package generation

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	reference "github.com/podproof/podproof/reference/generation"
)

// finalizer keeps a deleted pod in the API, so that its last status can be seen.
const finalizer = "podproof.io/hold"

func held(pod *workload.Pod) *workload.Pod {
	return pod.With(func(p *v1.Pod) { p.Finalizers = []string{finalizer} })
}

func unlessTracked(apiServer history.Component) string {
	if apiServer.TracksGeneration() {
		return ""
	}
	return fmt.Sprintf("%s does not have %s on", apiServer.Version, history.GenerationGate)
}

// raise takes a new pod to a generation. Specs use different ones, all above
// 2, so that no constant can pass.
func raise(ctx context.Context, r *framework.Run, pod string, to int) {
	for range to - 1 {
		r.Bump(ctx, pod)
	}
}

// startAt starts a pod, and returns once the kubelet has seen it at a generation.
func startAt(ctx context.Context, r *framework.Run, pod *workload.Pod, generation int) {
	r.Start(ctx, pod)
	raise(ctx, r, pod.Name(), generation)
	r.Need(ctx, until.Observed(pod.Name()))
}

// write is one change to a pod in the API.
type write struct{ before, after history.State }

// firstWrite returns the first change after which a pod's state matches.
func firstWrite(pod *history.Pod, match func(history.State) bool) (write, bool) {
	for i := 1; i < len(pod.States); i++ {
		if match(pod.States[i]) {
			return write{pod.States[i-1], pod.States[i]}, true
		}
	}
	return write{}, false
}

// expectCondition judges a condition by the pod as its writer saw it.
func (w write) expectCondition(c *judge.Case, kind v1.PodConditionType, gate bool) {
	c.Given(w.before.Generation > 2, "the pod was only at generation %d", w.before.Generation)
	have, want := w.after.Condition(kind), reference.CalculatePodConditionObservedGeneration(&w.before.Status, w.before.Generation, kind, gate)
	c.Expect(have.ObservedGeneration == want, "wrong-generation", w.after, "%s=%s on pod %q was written at generation %d with observedGeneration %d; expected %d.",
		kind, have.Status, w.after.Name, w.before.Generation, have.ObservedGeneration, want)
}

// expectStatus does the same for the status's own field.
func (w write) expectStatus(c *judge.Case, gate bool) {
	have, want := w.after.Status.ObservedGeneration, reference.CalculatePodStatusObservedGeneration(w.before.Pod, gate)
	c.Expect(have == want, "wrong-status-generation", w.after, "The status of pod %q was written at generation %d with observedGeneration %d; expected %d.",
		w.after.Name, w.before.Generation, have, want)
}

// standing returns a pod's state at a mark as a write, for a value that should
// by then have caught up with the pod.
func standing(c *judge.Case, pod *history.Pod, mark string) write {
	state := c.StateAt(pod, c.Mark(mark).At)
	return write{state, state}
}

func has(kind v1.PodConditionType) func(history.State) bool {
	return func(s history.State) bool { return s.Condition(kind).Status == v1.ConditionTrue }
}
