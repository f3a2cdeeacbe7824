// Package podmove checks the pod mover against real controllers.
package podmove

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	"github.com/onsi/ginkgo/v2"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/mover"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// app is the name of every spec's owner.
const app = "app"

// The kinds of owner.
const (
	deployment            = "deployment"
	replicaSet            = "replicaset"
	replicationController = "replicationcontroller"
)

// deploy creates an owner whose pods all start on the spec's first node and
// may then run on the second, and returns their names.
func deploy(ctx context.Context, r *framework.Run, kind string, replicas int32, options ...workload.Option) []string {
	template := r.Template(workload.New(app, options...).Selecting(r.Nodes[0].Label(ctx)))
	meta, selector := metav1.ObjectMeta{Name: app}, &metav1.LabelSelector{MatchLabels: template.Labels}
	switch kind {
	case deployment:
		framework.CreateOwner(ctx, r, r.Client.AppsV1().Deployments(r.Namespace),
			&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}})
	case replicaSet:
		framework.CreateOwner(ctx, r, r.Client.AppsV1().ReplicaSets(r.Namespace),
			&appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: selector, Template: template}})
	case replicationController:
		framework.CreateOwner(ctx, r, r.Client.CoreV1().ReplicationControllers(r.Namespace),
			&v1.ReplicationController{ObjectMeta: meta, Spec: v1.ReplicationControllerSpec{Replicas: &replicas, Template: &template}})
	}
	r.Need(ctx, steady(int(replicas)))
	r.Nodes[1].Label(ctx)
	r.Mark(ctx, "deployed")

	var names []string
	r.View(func(h *history.History) {
		for _, s := range members(h, h.Last) {
			names = append(names, s.Name)
		}
	})
	return names
}

func isClone(s history.State) bool {
	return s.Annotations[mover.CloneOfAnnotation] != ""
}

// members returns the owner's pods and their clones, adopted or not, that are
// not on their way out.
func members(h *history.History, at history.Moment) history.States {
	return h.PodsAt(at).Where(func(s history.State) bool {
		return s.DeletionTimestamp == nil && (s.Labels[framework.OwnerLabel] == app || isClone(s))
	})
}

// steady holds when the owner has just its replicas, all Ready, and its status says so.
func steady(replicas int) until.Condition {
	return until.That(fmt.Sprintf("%d replicas are Ready", replicas), func(h *history.History) bool {
		pods, o := members(h, h.Last), ownerAt(h, h.Last)
		ready := pods.Where(func(s history.State) bool { return until.Ready(s.Name).Met(h) })
		return len(pods) == replicas && len(ready) == replicas && o.ready == replicas && (o.deployment == nil || int(o.deployment.Status.AvailableReplicas) == replicas)
	})
}

// owner is the spec's owner at one moment.
type owner struct {
	deployment *appsv1.Deployment
	// The rest is of the ReplicaSet or ReplicationController.
	uids        sets.Set[types.UID]
	template    v1.PodTemplateSpec
	annotations map[string]string
	ready       int
}

func ownerAt(h *history.History, at history.Moment) owner {
	o := owner{uids: sets.New[types.UID]()}
	for _, version := range h.Owners {
		switch rs, rc := version.ReplicaSet, version.ReplicationController; {
		case at.Before(version.At):
		case version.Deployment != nil:
			o.deployment = version.Deployment
		case rs != nil:
			o.uids, o.template, o.annotations, o.ready = o.uids.Insert(rs.UID), rs.Spec.Template, rs.Annotations, int(rs.Status.ReadyReplicas)
		case rc != nil:
			o.uids, o.template, o.annotations, o.ready = o.uids.Insert(rc.UID), *rc.Spec.Template, rc.Annotations, int(rc.Status.ReadyReplicas)
		}
	}
	return o
}

// move moves a pod to the spec's second node, and notes the answer under a mark.
func move(ctx, moveCtx context.Context, r *framework.Run, m *mover.Mover, pod, mark string) {
	result, err := m.Move(logr.NewContext(moveCtx, ginkgo.GinkgoLogr), r.Namespace, pod, r.Nodes[1].Name)
	facts := map[string]string{"pod": pod, "target": r.Nodes[1].Name, "strays": strings.Join(result.StraysDeleted, " ")}
	if err != nil {
		facts["error"] = err.Error()
	}
	r.Note(ctx, mark, facts)
}
