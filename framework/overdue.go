package framework

import (
	"context"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

// pending returns what the model has as due, and no barrier has yet been run for.
func (r *Run) pending() (pending []lifecycle.Pending) {
	r.recorder.Consult(func(m *lifecycle.Model) { pending = m.Pending(time.Now()) })
	return slices.DeleteFunc(pending, func(p lifecycle.Pending) bool { return p.Deadline.Before(r.checked) })
}

func (r *Run) violations() (count int) {
	r.recorder.Consult(func(m *lifecycle.Model) {
		for _, o := range m.Outcomes() {
			count += len(slices.DeleteFunc(o.Findings, func(f lifecycle.Finding) bool { return f.Known() || lifecycle.CodeOnly(f.Rule, f.Symptom) }))
		}
	})
	return count
}

// CheckOverdue runs a barrier if a kubelet has let a deadline of the model pass, and
// reports whether the history then shows a violation. Need and Await call it as they wait.
func (r *Run) CheckOverdue(ctx context.Context) bool {
	ginkgo.GinkgoHelper()
	return r.checkOverdue(ctx, slices.DeleteFunc(r.pending(), func(p lifecycle.Pending) bool { return p.Unexplained }))
}

func (r *Run) checkOverdue(ctx context.Context, pending []lifecycle.Pending) bool {
	now := time.Now()
	late := slices.DeleteFunc(pending, func(p lifecycle.Pending) bool { return p.Deadline.After(now) })
	if len(late) == 0 || r.checking {
		return false
	}
	r.barrier(ctx, func(n *Node) bool {
		return slices.ContainsFunc(r.pending(), func(p lifecycle.Pending) bool {
			return p.Node == n.Name && !p.Deadline.After(time.Now()) && !p.KnownBug && !p.Unexplained
		})
	})
	return r.violations() > 0
}

// barrier records how the nodes stand, once those that are suspect have run a sentinel.
func (r *Run) barrier(ctx context.Context, suspect func(*Node) bool) {
	began := time.Now()
	r.checking = true
	defer func() { r.checked, r.checking = began, false }()
	for _, n := range r.Nodes {
		if n.activeFaults > 0 {
			continue
		}
		if suspect(n) {
			// One that does not finish shows nothing, and the model then waits longer.
			sentinel := n.sentinel(workload.Runs(0))
			_, err := r.Pods().Create(ctx, r.Build(sentinel), metav1.CreateOptions{})
			Must(err)
			r.waitBriefly(ctx, scaled(outcomeTimeout), until.Terminal(sentinel.Name()).Met)
		}
		n.observe(ctx)
	}
	r.Mark(ctx, "checked")
}

// GiveUp ends the spec because a wait ran out. The history is judged as it stands after a barrier.
func (r *Run) GiveUp(ctx context.Context, unmet string) {
	ginkgo.GinkgoHelper()
	r.barrier(ctx, func(*Node) bool { return r.violations() == 0 })
	r.unmet = unmet
	r.kubeletLost = r.kubeletLost || slices.ContainsFunc(r.Nodes, func(n *Node) bool { return n.activeFaults == 0 && r.unmetOf([]until.Condition{n.ready()}) != "" })
	ginkgo.Fail("waited in vain until " + unmet)
}

// longestDue bounds AwaitDue. A long grace period, say, is not waited out, and so not judged.
const longestDue = 3 * time.Minute

// AwaitDue waits until each thing that the model has as due, and that is worth
// it, has been done or found overdue. Every spec ends with it, for what is due already.
func (r *Run) AwaitDue(ctx context.Context, worthIt func(lifecycle.Pending) bool) {
	ginkgo.GinkgoHelper()
	r.awaitedDue = true
	for _, n := range r.Nodes {
		if n.activeFaults == 0 { // Nothing falls due on a node that is not Ready, as one may be for 10 s after its kubelet starts.
			r.waitBriefly(ctx, scaled(outcomeTimeout), n.ready().Met)
		}
	}
	r.barrier(ctx, func(*Node) bool { return false })
	r.checked = time.Time{} // That barrier had no sentinel.
	r.waitOut(ctx, worthIt)
}

// dueAlready leaves out what a known bug would explain, which is not worth the wait.
func dueAlready(p lifecycle.Pending) bool { return !p.KnownBug && p.Since.Before(time.Now()) }

func (r *Run) waitOut(ctx context.Context, worthIt func(lifecycle.Pending) bool) {
	awaited := slices.DeleteFunc(r.pending(), func(p lifecycle.Pending) bool { return !worthIt(p) || time.Until(p.Deadline) > longestDue })
	for {
		pending := r.pending()
		// One that falls due later than it did is the next of its kind.
		awaited = slices.DeleteFunc(awaited, func(p lifecycle.Pending) bool {
			return !slices.ContainsFunc(pending, func(now lifecycle.Pending) bool { return sameDue(p, now) })
		})
		if len(awaited) == 0 {
			return
		}
		r.checkOverdue(ctx, slices.DeleteFunc(pending, func(now lifecycle.Pending) bool {
			return !slices.ContainsFunc(awaited, func(p lifecycle.Pending) bool { return sameDue(p, now) })
		}))
		r.waitBriefly(ctx, pollInterval, func(*history.History) bool { return false })
	}
}

// dueJitter is how far two readings of one due time may differ.
const dueJitter = 100 * time.Millisecond

func sameDue(was, now lifecycle.Pending) bool {
	return was.Rule == now.Rule && was.Symptom == now.Symptom && was.Pod == now.Pod && now.Since.Sub(was.Since) < dueJitter
}
