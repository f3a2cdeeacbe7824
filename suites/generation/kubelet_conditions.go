package generation

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "generation.kubelet-conditions",
	Claim: "Each condition that the kubelet writes carries the pod's generation, whether it is true or false, and in terminal phases too. " +
		"A false Initialized or ContainersReady gives a reason.",
}, framework.Spec{
	Name: "whole-life", Workers: 1, Takes: 15 * time.Second, Unless: unlessTracked,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pods := r.Create(ctx,
			workload.New("succeeds", workload.Probe(history.ReadinessProbe, workload.Pass)).Init("init", workload.Runs(workload.Waits)).On(n.Name).Once(),
			workload.New("fails", workload.Probe(history.ReadinessProbe, workload.Pass)).Init("init", workload.Runs(workload.Waits)).On(n.Name).Once())
		// Each stage of the pods' lives is reached at a new generation.
		stage := func(name string, reach func(pod string) until.Condition) {
			for _, pod := range pods {
				r.Bump(ctx, pod)
			}
			r.Await(ctx, until.Observed(pods...))
			r.Need(ctx, reach(pods[0]), reach(pods[1]))
			r.Mark(ctx, name)
		}
		raise(ctx, r, "succeeds", 2)
		raise(ctx, r, "fails", 3)
		stage("initializing", func(pod string) until.Condition { return until.Running(pod, "init", 0) })
		stage("ready", func(pod string) until.Condition {
			n.Exit(ctx, pod, "init", 0)
			return until.Ready(pod)
		})
		stage("unready", func(pod string) until.Condition {
			n.SetProbes(ctx, pod, workload.Main, workload.Fail, history.ReadinessProbe)
			return until.Pods("unready", func(s history.State) bool { return !s.Ready() }, pod)
		})
		stage("ended", func(pod string) until.Condition {
			n.Exit(ctx, pod, workload.Main, slices.Index(pods, pod))
			return until.Terminal(pod)
		})
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, kind := range kubeletConditions {
			j.Case(string(kind), func(c *judge.Case) {
				judgeCondition(c, c.Pod("succeeds"), kind)
				judgeCondition(c, c.Pod("fails"), kind)
			})
		}
	},
}, framework.Spec{
	Name: "image-replaced", Workers: 1, Uncertified: true, Unless: unlessTracked, Cause: replaceMissingImage,
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, mark := range []string{"missing", "replaced"} {
			j.Case(mark, func(c *judge.Case) {
				w := standing(c, c.Pod("late"), mark)
				c.Given(w.after.Ready() == (mark == "replaced"), "the image was not %s", mark)
				for _, kind := range kubeletConditions {
					w.expectCondition(c, kind, c.Kubelet(w.after).TracksGeneration())
				}
			})
		}
	},
})

var kubeletConditions = []v1.PodConditionType{v1.PodReady, v1.ContainersReady, v1.PodInitialized, v1.PodReadyToStartContainers, v1.PodScheduled}

func replaceMissingImage(ctx context.Context, r *framework.Run) {
	pod := r.Build(workload.New("late").On(r.Node().Name))
	main := &pod.Spec.Containers[0]
	patch := fmt.Sprintf(`{"spec": {"containers": [{"name": %q, "image": %q}]}}`, main.Name, main.Image)
	// A name that is not valid fails before any registry is asked.
	main.Image = "localhost/NOT-AN-IMAGE"
	_, err := r.Pods().Create(ctx, pod, metav1.CreateOptions{})
	framework.Must(err)
	r.Need(ctx, until.Pods("without an image", func(s history.State) bool {
		waiting := s.Container(main.Name).State.Waiting
		return waiting != nil && waiting.Reason == "InvalidImageName"
	}, pod.Name))
	raise(ctx, r, pod.Name, 3)
	r.Await(ctx, until.Observed(pod.Name))
	r.Mark(ctx, "missing")
	r.Patch(ctx, pod.Name, patch)
	r.Need(ctx, until.Ready(pod.Name))
	r.Mark(ctx, "replaced")
}

func judgeCondition(c *judge.Case, pod *history.Pod, kind v1.PodConditionType) {
	gate := c.Kubelet(c.Final(pod)).TracksGeneration()
	seen := map[v1.ConditionStatus]bool{}
	for _, mark := range []string{"initializing", "ready", "unready", "ended"} {
		w := standing(c, pod, mark)
		w.expectCondition(c, kind, gate)
		have := w.after.Condition(kind)
		seen[have.Status] = true
		if have.Status == v1.ConditionFalse && (kind == v1.PodInitialized || kind == v1.ContainersReady) {
			c.Expect(have.Reason != "", "no-reason", w.after, "%s on pod %q is False, and has no reason.", kind, pod.Name)
		}
	}
	c.Given(seen[v1.ConditionTrue] && (seen[v1.ConditionFalse] || kind == v1.PodScheduled), "%s was not seen both true and false", kind)

	// A wrong value that a later write corrects is still wrong.
	for _, s := range pod.States {
		if have := s.Condition(kind); have.Type == kind {
			c.Expect(have.ObservedGeneration == s.Status.ObservedGeneration, "disagrees-with-status", s,
				"%s on pod %q has observedGeneration %d in a status that has %d.", kind, pod.Name, have.ObservedGeneration, s.Status.ObservedGeneration)
		}
	}
}
