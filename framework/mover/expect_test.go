package mover_test

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// expectMoved wants the original replaced by a clone on the target, and no other trace.
func (c *cluster) expectMoved() {
	c.t.Helper()
	c.expectRestored()
	c.expectPodsOn(source, target)
	if c.exists(original) {
		c.t.Error("the original is still there")
	}
}

// expectUndone wants no trace of the move.
func (c *cluster) expectUndone() {
	c.t.Helper()
	c.expectRestored()
	c.expectPodsOn(source, source)
	if !c.exists(original) {
		c.t.Error("the original is gone")
	}
}

func (c *cluster) exists(name string) (found bool) {
	c.locked(func() { found = slices.ContainsFunc(c.livePods(), func(pod *v1.Pod) bool { return pod.Name == name }) })
	return found
}

// expectRestored looks at once, before any controller can make up for the mover.
func (c *cluster) expectRestored() {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	owner := c.get(c.ownerResource(), "web")
	if got := schedulerOf(owner); got != scheduler {
		c.t.Errorf("the owner's scheduler is %q, want %q", got, scheduler)
	}
	if len(owner.GetAnnotations()) > 0 {
		c.t.Errorf("the owner is left with annotations %v", owner.GetAnnotations())
	}
	c.expectDeploymentPaused(false)
}

func schedulerOf(owner object) string {
	if rs, ok := owner.(*appsv1.ReplicaSet); ok {
		return rs.Spec.Template.Spec.SchedulerName
	}
	return owner.(*v1.ReplicationController).Spec.Template.Spec.SchedulerName
}

func (c *cluster) expectDeploymentPaused(want bool) {
	c.t.Helper()
	if d, ok := c.get(deployments, "web").(*appsv1.Deployment); ok && (d.Spec.Paused != want || len(d.Labels) != 1) {
		c.t.Errorf("the Deployment has paused=%v and labels %v, want paused=%v and its own label", d.Spec.Paused, d.Labels, want)
	}
}

// expectPodsOn wants one running, owned pod on each of the nodes, given in order of name, and no other pod.
func (c *cluster) expectPodsOn(want ...string) {
	c.t.Helper()
	c.settle()
	c.mu.Lock()
	defer c.mu.Unlock()
	var got []string
	for _, pod := range c.livePods() {
		got = append(got, pod.Spec.NodeName)
		if pod.Status.Phase != v1.PodRunning || metav1.GetControllerOf(pod) == nil {
			c.t.Errorf("pod %s is %s, with owners %v", pod.Name, pod.Status.Phase, pod.OwnerReferences)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		c.t.Errorf("pods are on nodes %q, want %q", got, want)
	}
}

func (c *cluster) expectNoError(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("unexpected error: %v", err)
	}
}

func (c *cluster) expectError(err error, text string) {
	c.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		c.t.Errorf("got error %v, want one that says %q", err, text)
	}
}
