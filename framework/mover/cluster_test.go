package mover_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	k8stesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/framework/mover"
	"github.com/podproof/podproof/reference/podmove"
)

const (
	namespace = "shop"
	scheduler = "custom-scheduler"
	replicas  = 2
	original  = "web-0"
	lockTTL   = 4 * time.Second

	source    = "source"
	target    = "target"
	rejecting = "rejecting" // its kubelet fails every pod
	silent    = "silent"    // its kubelet starts no pod
)

var owners = []podmove.Owner{podmove.Deployment, podmove.ReplicaSet, podmove.ReplicationController}

// cluster holds one workload, named web. It fails the test the moment that
// fewer than minReady pods are Ready, or a rollout would begin.
type cluster struct {
	t    *testing.T
	kind podmove.Owner

	mu                        sync.Mutex
	store                     k8stesting.ObjectTracker
	version, quietAt, created int
	seenDeployment, seenOwner object
	minReady                  int
	stalled, quotaFull        bool
}

// inCluster runs a subtest on a settled cluster, under a simulated clock.
func inCluster(t *testing.T, name string, kind podmove.Owner, test func(t *testing.T, c *cluster)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			c := &cluster{t: t, kind: kind, store: k8stesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())}
			c.populate()
			go c.run(t.Context())
			c.settle()
			c.locked(func() { c.minReady = replicas })
			test(t, c)
		})
	})
}

func (c *cluster) populate() {
	for _, name := range []string{source, target, rejecting, silent} {
		c.must(c.store.Create(nodes, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, ""))
	}
	labels := map[string]string{"app": "web"}
	meta, selector := metav1.ObjectMeta{Name: "web", Labels: labels}, &metav1.LabelSelector{MatchLabels: labels}
	template := v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: v1.PodSpec{SchedulerName: scheduler}}
	count := new(int32(replicas))
	switch c.kind {
	case podmove.ReplicationController:
		c.create(controllers, &v1.ReplicationController{ObjectMeta: meta, Spec: v1.ReplicationControllerSpec{Replicas: count, Selector: labels, Template: &template}})
		return
	case podmove.Deployment:
		d := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: count, Selector: selector, Template: template}}
		c.create(deployments, d)
		meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
	}
	c.create(replicaSets, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: count, Selector: selector, Template: template}})
}

func (c *cluster) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tick):
			c.locked(c.tick)
		}
	}
}

// settle lets the simulated controllers do all that they have to.
func (c *cluster) settle() {
	time.Sleep(20 * tick) //nolint:forbidigo // It moves synctest's clock, and takes no time.
}

func (c *cluster) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *cluster) must(err error) {
	if err != nil {
		panic(err)
	}
}

// hooks say what to do after some steps. They run under the cluster's lock.
type hooks map[podmove.Step]func()

func (c *cluster) mover(intercept interceptor, after hooks) *mover.Mover {
	return mover.New(c.client(intercept), mover.Options{
		ReadyTimeout: 10 * time.Second,
		LockTTL:      lockTTL,
		AfterStep: func(_ context.Context, step podmove.Step) {
			if hook := after[step]; hook != nil {
				c.locked(hook)
			}
		},
	})
}

func (c *cluster) ownerResource() schema.GroupVersionResource {
	if c.kind == podmove.ReplicationController {
		return controllers
	}
	return replicaSets
}

func (c *cluster) scaleUp() {
	more := new(int32(replicas + 1))
	switch c.kind {
	case podmove.Deployment:
		edit(c, deployments, "web", func(d *appsv1.Deployment) { d.Spec.Replicas = more })
	case podmove.ReplicaSet:
		edit(c, replicaSets, "web", func(rs *appsv1.ReplicaSet) { rs.Spec.Replicas = more })
	case podmove.ReplicationController:
		edit(c, controllers, "web", func(rc *v1.ReplicationController) { rc.Spec.Replicas = more })
	}
}

func (c *cluster) pods() []*v1.Pod {
	list, err := c.store.List(pods, v1.SchemeGroupVersion.WithKind("Pod"), namespace)
	c.must(err)
	var all []*v1.Pod
	for _, pod := range list.(*v1.PodList).Items {
		all = append(all, &pod)
	}
	return all
}

func (c *cluster) livePods() []*v1.Pod {
	return slices.DeleteFunc(c.pods(), func(pod *v1.Pod) bool { return pod.DeletionTimestamp != nil })
}

func (c *cluster) activePods() []*v1.Pod {
	return slices.DeleteFunc(c.livePods(), func(pod *v1.Pod) bool { return pod.Status.Phase == v1.PodFailed })
}

func (c *cluster) clone() string {
	all := c.pods()
	return all[slices.IndexFunc(all, isClone)].Name
}

func isClone(pod *v1.Pod) bool {
	return pod.Annotations[mover.CloneOfAnnotation] != ""
}

func (c *cluster) checkReady() {
	ready := slices.DeleteFunc(c.activePods(), func(pod *v1.Pod) bool { return len(pod.Status.Conditions) == 0 })
	if len(ready) < c.minReady {
		c.t.Errorf("only %d pods are Ready, want at least %d", len(ready), c.minReady)
	}
}
