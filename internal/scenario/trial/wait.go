package trial

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/reference/lifecycle"
)

const (
	// A pod that is neither Ready nor ended is steady once its status has stood for one of
	// these: the first if its containers are scripted, and so hold no surprise, and the
	// third if the kubelet has yet to start any.
	steadyScripted = 3 * time.Second
	steadyOther    = 10 * time.Second
	steadyCreating = time.Minute
	// ownerLag is allowed for a controller to make its next pod.
	ownerLag    = 2 * time.Second
	settleLimit = 5 * time.Minute
	lookEvery   = 200 * time.Millisecond
)

func (t *trial) wait(ctx context.Context, w scenario.Wait) {
	if d, ok := w.Duration(); ok {
		end := time.Now().Add(d)
		framework.Must(t.watch(ctx, d+time.Minute, func(*history.History) bool { return time.Now().After(end) }))
		return
	}
	if w == scenario.Held {
		t.awaitHeld(ctx)
		return
	}
	name, state, ok := w.Pod()
	if !ok {
		if t.settle(ctx); w == scenario.Recovered {
			t.awaitApplication(ctx)
		}
		return
	}
	t.flush(ctx) // Until then, the API may show the pod as it was before the last step.
	met := inState(name, state).Met
	err := t.watch(ctx, settleLimit, func(h *history.History) bool { return met(h) || t.overdue })
	if what := fmt.Sprintf("pod %s is %s", name, state); ctx.Err() == nil && (wait.Interrupted(err) || err == nil && !t.is(inState(name, state)) && t.overdue) {
		t.GiveUp(ctx, what)
	} else if err != nil {
		framework.Must(fmt.Errorf("waiting until %s: %w", what, err))
	}
}

func inState(name, state string) until.Condition {
	anyContainer := func(match func(v1.ContainerStatus) bool) until.Condition {
		return until.All(until.Pods(state, func(s history.State) bool { return slices.ContainsFunc(s.Containers(), match) }, name), journaled(name))
	}
	// A StatefulSet's pod that is on its way out is not the one that a step means.
	staying := until.Pods("not being replaced", func(s history.State) bool { return s.DeletionTimestamp == nil || metav1.GetControllerOf(s) == nil }, name)
	return map[string]until.Condition{
		"running":   until.All(anyContainer(func(c v1.ContainerStatus) bool { return c.State.Running != nil }), staying),
		"restarted": anyContainer(func(c v1.ContainerStatus) bool { return c.State.Running != nil && c.RestartCount > 0 }),
		"ready":     until.All(until.Pods(state, history.State.Ready, name), journaled(name), staying),
		"unready":   until.Pods(state, func(s history.State) bool { return !s.Ready() }, name),
		"ended":     until.Terminal(name),
		"gone":      until.Gone(name),
	}[state]
}

// journaled is until.Journaled for a pod that may keep no journal.
func journaled(name string) until.Condition {
	return until.Any(until.Journaled(name), until.Pods("not scripted", func(s history.State) bool {
		return slices.ContainsFunc(slices.Concat(s.Spec.InitContainers, s.Spec.Containers), func(c v1.Container) bool { return !workload.Journals(&c) })
	}, name))
}

// settle waits until each pod has been Ready, ended, or steadily neither. It
// need not stay so: pods that crash over and over are never all quiet at once.
func (t *trial) settle(ctx context.Context) {
	t.flush(ctx)
	hasOwners := slices.ContainsFunc(t.scenario.AllObjects(), func(o scenario.Object) bool { return o.Pod() == nil && o.Containers() != nil })
	settled, waitingFor, last := map[types.UID]bool{}, "", time.Now()
	err := t.watch(ctx, settleLimit, func(h *history.History) bool {
		waitingFor = ""
		for _, s := range h.PodsAt(h.Last) {
			if !settled[s.UID] {
				if settled[s.UID], last = isSettled(s, lastChange(h.Pod(s.Name).States)), time.Now(); !settled[s.UID] {
					waitingFor = s.Name
				}
			}
		}
		return waitingFor == "" && (!hasOwners || time.Since(last) > ownerLag) || t.overdue
	})
	if ctx.Err() == nil && (wait.Interrupted(err) || t.overdue && waitingFor != "") {
		t.GiveUp(ctx, "pod "+waitingFor+" has settled")
	}
	framework.Must(err)
}

// lastChange is when a pod last changed. One that is only written again, with new times in its conditions, has not.
func lastChange(states history.States) time.Time {
	changes := slices.CompactFunc(slices.Clone(states), func(a, b history.State) bool {
		return a.UID == b.UID && a.DeletionTimestamp.Equal(b.DeletionTimestamp) && equality.Semantic.DeepEqual(a.Spec, b.Spec) &&
			lifecycle.SameButForTimes(&a.Status, &b.Status)
	})
	return changes[len(changes)-1].At.Time
}

func isSettled(s history.State, changed time.Time) bool {
	if s.Terminal() || s.Ready() && s.DeletionTimestamp == nil {
		return true
	}
	steady := steadyScripted
	for _, c := range slices.Concat(s.Spec.InitContainers, s.Spec.Containers) {
		usual := steadyOther
		if workload.Journals(&c) {
			usual = steadyScripted
		}
		steady = max(steady, usual)
		for _, probe := range []*v1.Probe{c.StartupProbe, c.ReadinessProbe} {
			if probe != nil {
				steady = max(steady, min(time.Duration(probe.InitialDelaySeconds+probe.PeriodSeconds+1)*time.Second, settleLimit/2))
			}
		}
	}
	begun := slices.ContainsFunc(s.Containers(), func(c v1.ContainerStatus) bool {
		w := c.State.Waiting
		return c.ContainerID != "" || w != nil && w.Reason != "ContainerCreating" && w.Reason != "PodInitializing"
	})
	if s.Spec.NodeName != "" && !begun {
		steady = max(steady, steadyCreating)
	}
	return time.Since(changed) > steady
}

// watch waits for something that may come about with no new record. It ends at
// once if a pod cannot have its image.
func (t *trial) watch(ctx context.Context, limit time.Duration, met func(*history.History) bool) error {
	return wait.PollUntilContextTimeout(ctx, lookEvery, limit, true, func(context.Context) (done bool, err error) {
		t.fireCrashPoint(ctx)
		t.overdue = t.CheckOverdue(ctx)
		t.View(func(h *history.History) { done, err = met(h), missingImage(h) })
		return done, err
	})
}

func missingImage(h *history.History) error {
	for _, s := range h.PodsAt(h.Last) {
		for _, c := range s.Containers() {
			if w := c.State.Waiting; w != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, w.Reason) {
				return fmt.Errorf("pod %q cannot have the image %s (%s: %s); on podproof's own cluster, --load-image brings one", s.Name, c.Image, w.Reason, w.Message)
			}
		}
	}
	return nil
}
