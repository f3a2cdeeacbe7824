package podmove

import (
	"maps"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/mover"
	reference "github.com/podproof/podproof/reference/podmove"
)

// expectMoved expects the move noted under a mark to have left a running clone
// on the target, adopted by the owner, in place of the original.
func expectMoved(c *judge.Case, h *history.History, mark string) {
	answer := c.Mark(mark)
	original := c.Final(c.Pod(answer.Facts["pod"]))
	if !c.Expect(answer.Facts["error"] == "", "move-failed", original, "The move of pod %q failed: %s", original.Name, answer.Facts["error"]) {
		return
	}
	c.Expect(original.DeletionTimestamp != nil, "original-remains", original, "Pod %q was moved, yet it is still there.", original.Name)
	clone, found := members(h, h.Last).First(func(s history.State) bool { return s.Annotations[mover.CloneOfAnnotation] == original.Name })
	if !c.Expect(found, "clone-lost", original, "Pod %q has no clone left.", original.Name) {
		return
	}
	c.Expect(clone.Ready() && clone.Spec.NodeName == answer.Facts["target"], "clone-not-ready", clone, "Clone %q is not Ready on the target.", clone.Name)
	controller := metav1.GetControllerOf(clone.Pod)
	c.Expect(controller != nil && controller.UID == metav1.GetControllerOf(original.Pod).UID, "clone-not-adopted", clone, "Clone %q was not adopted.", clone.Name)
	expectUndisturbed(c, h.Pod(clone.Name))
}

func expectUndisturbed(c *judge.Case, pod *history.Pod) {
	final := c.Final(pod)
	c.Expect(final.DeletionTimestamp == nil && len(pod.Journal.Did(history.Start, history.Term)) == 1, "pod-disturbed", final,
		"Pod %q should have started once and kept running.", pod.Name)
}

// expectRestored expects the owner, at a mark, to be as it was deployed.
func expectRestored(c *judge.Case, h *history.History, mark string) {
	at := c.Mark(mark).At
	was, now := ownerAt(h, c.Mark("deployed").At), ownerAt(h, at)
	c.Expect(now.uids.Len() == 1, "rolled-out", judge.At(at), "The Deployment has had %d ReplicaSets.", now.uids.Len())
	c.Expect(equality.Semantic.DeepEqual(was.template, now.template), "template-changed", judge.At(at),
		"The owner's template is not as it was; its scheduler is %q.", now.template.Spec.SchedulerName)
	c.Expect(sets.KeySet(was.annotations).Equal(sets.KeySet(now.annotations)), "marks-left", judge.At(at),
		"The owner is left with the annotations %v.", sets.List(sets.KeySet(now.annotations)))
	if now.deployment != nil {
		c.Expect(!now.deployment.Spec.Paused && maps.Equal(was.deployment.Labels, now.deployment.Labels), "left-paused", judge.At(at), "The Deployment was not resumed.")
	}
	for _, s := range members(h, at) {
		c.Expect(s.Spec.SchedulerName != reference.InvalidScheduler, "stray-left", s, "Stray pod %q was left behind.", s.Name)
		c.Expect(s.Labels[framework.OwnerLabel] == app, "clone-left", s, "Clone %q was left without an owner.", s.Name)
	}
}

// expectAvailable expects at least that many Ready pods, clones counted, after
// every single change to a pod.
func expectAvailable(c *judge.Case, h *history.History, replicas int) {
	deployed := c.Mark("deployed").At
	for _, pod := range h.Pods {
		for _, s := range pod.States.After(deployed) {
			ready := len(members(h, s.At).Where(history.State.Ready))
			c.Expect(ready >= replicas, "availability-dipped", s, "Only %d of %d pods were Ready after a change to pod %q.", ready, replicas, s.Name)
		}
	}
}
