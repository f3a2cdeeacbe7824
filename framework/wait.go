package framework

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/until"
)

// Need waits for something without which the spec shows nothing. If it does not
// come, the spec ends: violated if a kubelet broke a rule, and otherwise inconclusive.
func (r *Run) Need(ctx context.Context, conditions ...until.Condition) {
	ginkgo.GinkgoHelper()
	if unmet := r.wait(ctx, scaled(setUpTimeout), conditions); unmet != "" {
		r.GiveUp(ctx, unmet)
	}
}

// NeedOfKubelet is Need for what nothing but the node's kubelet can hold up, such as a volume whose driver is there. If it does not come, and
// the kubelet then runs a plain pod, the spec is violated. On an existing cluster, podproof may have misjudged the node, so there it is Need.
func (n *Node) NeedOfKubelet(ctx context.Context, conditions ...until.Condition) {
	ginkgo.GinkgoHelper()
	r := n.run
	if target.Existing != nil {
		r.Need(ctx, conditions...)
	} else if !r.AwaitFor(ctx, kubeletRetries, conditions...) {
		for _, d := range n.drivers {
			Must(d.Check(ctx))
		}
		if unmet := r.unmetOf(conditions); unmet != "" {
			r.Mark(ctx, history.KubeletFailed)
			r.GiveUp(ctx, unmet)
		}
	}
}

// Await waits for something that the guarantee says will happen, and returns
// whether it did. If not, the spec goes on and the judge decides, but only once
// the kubelets have shown that they are not merely slow.
func (r *Run) Await(ctx context.Context, conditions ...until.Condition) bool {
	ginkgo.GinkgoHelper()
	return r.AwaitFor(ctx, 0, conditions...)
}

// AwaitFor is Await for something that one of Kubernetes' own timers delays.
func (r *Run) AwaitFor(ctx context.Context, delay time.Duration, conditions ...until.Condition) bool {
	ginkgo.GinkgoHelper()
	if r.wait(ctx, delay+scaled(outcomeTimeout), conditions) == "" {
		return true
	}
	for _, n := range r.Nodes {
		if n.activeFaults == 0 {
			n.Flush(ctx)
			n.observe(ctx)
		}
	}
	unmet := r.wait(ctx, 0, conditions)
	if unmet != "" {
		r.notePanics(ctx)
		r.Note(ctx, history.GaveUp, map[string]string{"until": unmet})
	}
	return unmet == ""
}

// gaveUp reports whether an Await has run out.
func (r *Run) gaveUp() (marked bool) {
	r.View(func(h *history.History) { _, marked = h.Mark(history.GaveUp) })
	return marked
}

// wait returns what is still unmet after the time-out, or "". It ends the spec
// before that if a kubelet is found to be overdue meanwhile.
func (r *Run) wait(ctx context.Context, timeout time.Duration, conditions []until.Condition) (unmet string) {
	ginkgo.GinkgoHelper()
	all, end := until.All(conditions...), time.Now().Add(timeout)
	ginkgo.By("Waiting until " + all.What)
	for !r.waitBriefly(ctx, min(overdueInterval, time.Until(end)), all.Met) {
		overdue := r.CheckOverdue(ctx)
		if unmet = r.unmetOf(conditions); overdue && unmet != "" {
			r.GiveUp(ctx, unmet)
		}
		if time.Now().After(end) {
			return unmet
		}
	}
	return ""
}

func (r *Run) waitBriefly(ctx context.Context, timeout time.Duration, met func(*history.History) bool) bool {
	ginkgo.GinkgoHelper()
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := r.recorder.Wait(bounded, met)
	if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
		Must(err)
	}
	return err == nil
}

func (r *Run) unmetOf(conditions []until.Condition) string {
	var whats []string
	r.View(func(h *history.History) {
		for _, c := range conditions {
			if !c.Met(h) {
				whats = append(whats, c.What)
			}
		}
	})
	return strings.Join(whats, "; ")
}

// poll waits for something that the history does not show. check returns why
// it is not so yet.
func poll(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, scaled(setUpTimeout), true, func(ctx context.Context) (bool, error) {
		if err := check(ctx); err == nil || ctx.Err() == nil {
			last = err
			return err == nil, nil
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("waited in vain until %s: %w", what, errors.Join(last, err))
	}
	return nil
}

// View lets look read the history so far. It must not keep it.
func (r *Run) View(look func(*history.History)) {
	r.recorder.View(look)
}

// Mark names the present moment for the judge, once all that came before it is recorded.
func (r *Run) Mark(ctx context.Context, name string) history.Moment {
	return r.Note(ctx, name, nil)
}

// Note is Mark with facts that no watch or journal shows.
func (r *Run) Note(ctx context.Context, name string, facts map[string]string) history.Moment {
	return r.recordInOrder(ctx, history.Record{Mark: &history.Mark{Name: name, Facts: maps.Clone(facts)}})
}

// NoteNow is Note with no wait for what came before. Unlike the other methods, any goroutine may call it.
func (r *Run) NoteNow(name string, facts map[string]string) {
	r.recorder.Record(history.Record{Mark: &history.Mark{Name: name, Facts: maps.Clone(facts)}})
}

// NoteWhen is Await and then Note, for facts that look reads off the cluster and settled accepts. It returns whether they were accepted.
func (n *Node) NoteWhen(ctx context.Context, name string, look func() map[string]string, settled func(map[string]string) bool) bool {
	ginkgo.GinkgoHelper()
	var facts map[string]string
	err := wait.PollUntilContextTimeout(ctx, overdueInterval, scaled(outcomeTimeout), true, func(context.Context) (bool, error) {
		n.run.CheckOverdue(ctx)
		facts = look()
		return settled(facts), nil
	})
	if err != nil && n.activeFaults == 0 {
		n.Flush(ctx)
		facts = look()
	}
	n.run.Note(ctx, name, facts)
	return settled(facts)
}

func (r *Run) recordInOrder(ctx context.Context, record history.Record) (at history.Moment) {
	r.sync(ctx)
	r.recorder.Record(record)
	r.View(func(h *history.History) { at = h.Last })
	return at
}

func (r *Run) sync(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, scaled(setUpTimeout))
	defer cancel()
	if err := r.recorder.Sync(ctx); err != nil {
		ginkgo.Fail("the recorder could not catch up: " + err.Error())
	}
}
