package mover_test

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podproof/podproof/reference/podmove"
)

// This file plays the controllers, the scheduler and the kubelets. They act
// once a tick, on the spec they saw a tick earlier, so that a mover that does
// not wait for them is caught.

const tick = 50 * time.Millisecond

func (c *cluster) tick() {
	if c.version == c.quietAt || c.stalled {
		return
	}
	before := c.version
	c.syncDeployment()
	c.syncOwner()
	for _, pod := range c.pods() {
		c.syncPod(pod)
	}
	c.checkReady()
	latestDeployment, latestOwner := c.get(deployments, "web"), c.get(c.ownerResource(), "web")
	if c.version == before && generation(latestDeployment) == generation(c.seenDeployment) && generation(latestOwner) == generation(c.seenOwner) {
		c.quietAt = before
	}
	c.seenDeployment, c.seenOwner = latestDeployment, latestOwner
}

func generation(o object) int64 {
	if o == nil {
		return 0
	}
	return o.GetGeneration()
}

func (c *cluster) syncDeployment() {
	seen, ok := c.seenDeployment.(*appsv1.Deployment)
	if !ok {
		return
	}
	edit(c, replicaSets, "web", func(rs *appsv1.ReplicaSet) {
		if !seen.Spec.Paused && rs.Spec.Template.Spec.SchedulerName != seen.Spec.Template.Spec.SchedulerName {
			c.t.Error("the Deployment would have rolled out")
		}
		rs.Spec.Replicas = seen.Spec.Replicas
	})
	edit(c, deployments, "web", func(d *appsv1.Deployment) { d.Status.ObservedGeneration = seen.Generation })
}

func (c *cluster) syncOwner() {
	switch seen := c.seenOwner.(type) {
	case *appsv1.ReplicaSet:
		ref := metav1.NewControllerRef(seen, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))
		count := c.manage(*ref, &seen.Spec.Template, int(*seen.Spec.Replicas))
		edit(c, replicaSets, "web", func(rs *appsv1.ReplicaSet) {
			rs.Status = appsv1.ReplicaSetStatus{Replicas: count, ObservedGeneration: seen.Generation}
			if c.quotaFull && count < *seen.Spec.Replicas {
				rs.Status.Conditions = []appsv1.ReplicaSetCondition{{Type: appsv1.ReplicaSetReplicaFailure, Status: v1.ConditionTrue}}
			}
		})
	case *v1.ReplicationController:
		ref := metav1.NewControllerRef(seen, v1.SchemeGroupVersion.WithKind("ReplicationController"))
		count := c.manage(*ref, seen.Spec.Template, int(*seen.Spec.Replicas))
		edit(c, controllers, "web", func(rc *v1.ReplicationController) {
			rc.Status = v1.ReplicationControllerStatus{Replicas: count, ObservedGeneration: seen.Generation}
		})
	}
}

// manage adopts, creates and deletes pods. It returns how many it found, not how many it left.
func (c *cluster) manage(ref metav1.OwnerReference, template *v1.PodTemplateSpec, want int) int32 {
	var active []*v1.Pod
	for _, pod := range c.activePods() {
		if labels.SelectorFromSet(template.Labels).Matches(labels.Set(pod.Labels)) {
			edit(c, pods, pod.Name, func(pod *v1.Pod) { pod.OwnerReferences = []metav1.OwnerReference{ref} })
			active = append(active, pod)
		}
	}
	for i := len(active); i < want && !c.quotaFull; i++ {
		pod := &v1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: v1.PodStatus{Phase: v1.PodPending}}
		pod.Name, pod.OwnerReferences = fmt.Sprint("web-", c.created), []metav1.OwnerReference{ref}
		c.created++
		c.create(pods, pod)
	}
	slices.SortStableFunc(active, func(a, b *v1.Pod) int { return cmp.Compare(worth(a), worth(b)) })
	for _, pod := range active[:max(len(active)-want, 0)] {
		c.terminate(pod.Name)
	}
	return int32(len(active))
}

// worth orders a surplus: unscheduled pods go first, and then, as the newest, clones.
func worth(pod *v1.Pod) int {
	switch {
	case pod.Spec.NodeName == "":
		return 0
	case isClone(pod):
		return 1
	}
	return 2
}

func (c *cluster) syncPod(pod *v1.Pod) {
	if pod.DeletionTimestamp != nil {
		if len(pod.Finalizers) == 0 {
			c.must(c.store.Delete(pods, namespace, pod.Name))
			c.version++
		}
		return
	}
	edit(c, pods, pod.Name, func(pod *v1.Pod) {
		switch {
		case pod.Status.Phase != v1.PodPending:
		case pod.Spec.NodeName == "" && pod.Spec.SchedulerName != podmove.InvalidScheduler:
			pod.Spec.NodeName = source
		case pod.Spec.NodeName == rejecting:
			pod.Status = v1.PodStatus{Phase: v1.PodFailed, Reason: "NodePorts", Message: "port 80 is taken"}
		case pod.Spec.NodeName == source || pod.Spec.NodeName == target:
			pod.Status = v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}}
		}
	})
}
