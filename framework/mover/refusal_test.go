package mover_test

import (
	"cmp"
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	k8stesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/reference/podmove"
)

func (c *cluster) readOnly(action k8stesting.Action, serve func() error) error {
	if isWrite(action) {
		c.t.Errorf("unexpected write: %s %s", action.GetVerb(), action.GetResource().Resource)
	}
	return serve()
}

func ownedBy(kind string) func(*cluster) {
	return func(c *cluster) { edit(c, pods, original, func(pod *v1.Pod) { pod.OwnerReferences[0].Kind = kind }) }
}

func recording(text string) func(*cluster) {
	return func(c *cluster) {
		edit(c, replicaSets, "web", func(rs *appsv1.ReplicaSet) { rs.Annotations = map[string]string{"podproof.io/move": text} })
	}
}

var refusals = map[string]struct {
	node    string
	prepare func(*cluster)
}{
	"StatefulSet": {prepare: ownedBy("StatefulSet")},
	"DaemonSet":   {prepare: ownedBy("DaemonSet")},
	"Job":         {prepare: ownedBy("Job")},
	"no owner":    {prepare: func(c *cluster) { edit(c, pods, original, func(pod *v1.Pod) { pod.OwnerReferences = nil }) }},
	"ReplicaSet web is gone": {prepare: func(c *cluster) {
		c.must(c.store.Delete(replicaSets, namespace, "web"))
	}},
	"not its current revision": {prepare: func(c *cluster) {
		edit(c, deployments, "web", func(d *appsv1.Deployment) { d.Spec.Template.Spec.Hostname = "new" })
	}},
	"web-old still has replicas": {prepare: func(c *cluster) {
		old := c.get(replicaSets, "web")
		old.SetName("web-old")
		c.create(replicaSets, old)
	}},
	"version 2 needs a newer mover": {prepare: recording(`{"formatVersion":2,"clone":[]}`)},
	"required fields are missing":   {prepare: recording(`{}`)},
	"cannot read annotation":        {prepare: recording(`garbage`)},
	"node nowhere does not exist":   {node: "nowhere", prepare: func(*cluster) {}},
	"on node source already":        {node: source, prepare: func(*cluster) {}},
}

func TestRefusalsMakeNoWrite(t *testing.T) {
	for reason, test := range refusals {
		inCluster(t, reason, podmove.Deployment, func(t *testing.T, c *cluster) {
			c.locked(func() { c.stalled = true; test.prepare(c) })
			_, err := c.mover(c.readOnly, nil).Move(t.Context(), namespace, original, cmp.Or(test.node, target))
			if _, ok := errors.AsType[*podmove.Refusal](err); !ok {
				t.Errorf("got %v, want a refusal", err)
			}
			c.expectError(err, reason)
		})
	}
}

func TestNothingToDoMakesNoWrite(t *testing.T) {
	inCluster(t, "no such pod", podmove.Deployment, func(t *testing.T, c *cluster) {
		if _, err := c.mover(c.readOnly, nil).Move(t.Context(), namespace, "typo", target); !apierrors.IsNotFound(err) {
			t.Errorf("got %v, want NotFound", err)
		}
	})
	inCluster(t, "no move to recover", podmove.Deployment, func(t *testing.T, c *cluster) {
		c.expectNoError(c.mover(c.readOnly, nil).Recover(t.Context(), namespace))
	})
	inCluster(t, "a newer mover's record", podmove.Deployment, func(t *testing.T, c *cluster) {
		c.locked(func() { recording(`{"formatVersion":2}`)(c) })
		c.expectError(c.mover(c.readOnly, nil).Recover(t.Context(), namespace), "needs a newer mover")
	})
}
