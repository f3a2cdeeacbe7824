package mover

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/podmove"
)

// begin checks a move and claims the owner for it. It returns nil and no error
// if the owner changed meanwhile, and the caller should try again.
func (m *Mover) begin(ctx context.Context, namespace, name, node string) (*move, error) {
	pods := m.client.CoreV1().Pods(namespace)
	pod, err := pods.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	o, err := ownerOf(ctx, m.client, pod)
	if err != nil {
		return nil, err
	}
	// Another move of this pod may have ended just before the owner was read.
	if pod, err = pods.Get(ctx, name, metav1.GetOptions{}); err != nil || o.claimed() {
		return nil, err
	}
	kind, err := m.check(ctx, pod, o, node)
	if err != nil {
		return nil, err
	}
	replicas, err := o.activePods(ctx, m.client)
	if err != nil {
		return nil, err
	}
	rec := record{
		FormatVersion: recordVersion,
		Original:      podRef{pod.Name, pod.UID},
		Clone:         cloneName(o.Name),
		Labels:        podmove.AdoptionLabels(pod),
		Scheduler:     o.Spec.Template.Spec.SchedulerName,
		Spared:        strays(replicas, nil),
	}
	if kind == podmove.Deployment {
		rec.Deployment = metav1.GetControllerOf(o).Name
	}
	c, err := m.acquire(ctx, o, rec)
	if c == nil {
		return nil, err
	}
	return &move{
		mover: m, claim: c, rec: rec,
		plan: podmove.Plan(kind), original: pod, node: node, minReady: time.Duration(o.Spec.MinReadySeconds) * time.Second, afterStep: m.opts.AfterStep,
	}, nil
}

// check gathers what podmove.Check needs, and makes sure that the node exists.
func (m *Mover) check(ctx context.Context, pod *v1.Pod, o *owner, node string) (podmove.Owner, error) {
	request := podmove.Request{Pod: pod, Node: node}
	if o != nil {
		if request.ReplicationController = o.rc; o.rc == nil {
			request.ReplicaSet = o.ReplicaSet
		}
		if err := m.addDeployment(ctx, &request, o); err != nil {
			return "", err
		}
	}
	kind, err := podmove.Check(request)
	if err != nil {
		return "", err
	}
	_, err = m.client.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", refuse(pod.Namespace, pod.Name, fmt.Sprintf("node %s does not exist", node))
	}
	return kind, err
}

func (m *Mover) addDeployment(ctx context.Context, request *podmove.Request, o *owner) error {
	parent := metav1.GetControllerOf(o)
	if parent == nil || parent.Kind != string(podmove.Deployment) {
		return nil
	}
	deployment, err := getDeployment(ctx, m.client, o.ref.namespace, parent.Name)
	if deployment == nil {
		return err
	}
	revisions, err := m.client.AppsV1().ReplicaSets(o.ref.namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)})
	if err != nil {
		return err
	}
	request.Deployment, request.Revisions = deployment, revisions.Items
	return nil
}

func refuse(namespace, pod, reason string) error {
	return &podmove.Refusal{Pod: namespace + "/" + pod, Reason: reason}
}
