package recorder

import (
	"context"
	"errors"
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// Caller names the one pod that is not recorded. It calls a trial's Services, from a node that is not under test.
const Caller = protocol.OwnPrefix + "caller"

// WatchPods records a namespace's pods and events.
func (r *Recorder) WatchPods(ctx context.Context, client kubernetes.Interface, namespace string) error {
	return errors.Join(
		follow(ctx, r, "pods", client.CoreV1().Pods(namespace), "metadata.name!="+Caller, func(pod *v1.Pod, deleted bool) history.Record {
			return history.Record{Pod: &history.PodVersion{Deleted: deleted, Metadata: pod.ObjectMeta, Spec: &pod.Spec, Status: pod.Status}}
		}),
		follow(ctx, r, "events", client.CoreV1().Events(namespace), "involvedObject.name!="+Caller, func(e *v1.Event, _ bool) history.Record {
			return history.Record{Event: &history.Event{Kind: e.InvolvedObject.Kind, Name: e.InvolvedObject.Name, Reason: e.Reason, Message: e.Message}}
		}))
}

// WatchOwners records a namespace's objects that make pods.
func (r *Recorder) WatchOwners(ctx context.Context, client kubernetes.Interface, namespace string) error {
	apps := client.AppsV1()
	return errors.Join(
		follow(ctx, r, "deployments", apps.Deployments(namespace), "", func(o *appsv1.Deployment, deleted bool) history.Record {
			return history.Record{Owner: &history.Owner{Deleted: deleted, Deployment: o}}
		}),
		follow(ctx, r, "replicasets", apps.ReplicaSets(namespace), "", func(o *appsv1.ReplicaSet, deleted bool) history.Record {
			return history.Record{Owner: &history.Owner{Deleted: deleted, ReplicaSet: o}}
		}),
		follow(ctx, r, "daemonsets", apps.DaemonSets(namespace), "", func(o *appsv1.DaemonSet, deleted bool) history.Record {
			return history.Record{Owner: &history.Owner{Deleted: deleted, DaemonSet: o}}
		}),
		follow(ctx, r, "jobs", client.BatchV1().Jobs(namespace), "", func(o *batchv1.Job, deleted bool) history.Record {
			return history.Record{Owner: &history.Owner{Deleted: deleted, Job: o}}
		}),
		follow(ctx, r, "replicationcontrollers", client.CoreV1().ReplicationControllers(namespace), "",
			func(o *v1.ReplicationController, deleted bool) history.Record {
				return history.Record{Owner: &history.Owner{Deleted: deleted, ReplicationController: o}}
			}))
}

// WatchNode records one node, less what other people's pods have taken of it, and which of a namespace's volumes it has in use.
func (r *Recorder) WatchNode(ctx context.Context, client kubernetes.Interface, name, namespace string, taken v1.ResourceList) error {
	return follow(ctx, r, "node "+name, client.CoreV1().Nodes(), "metadata.name="+name, func(node *v1.Node, _ bool) history.Record {
		summary := Summarize(node, taken)
		summary.VolumesInUse = history.VolumesInUse(node, namespace)
		return history.Record{Node: &summary}
	})
}

// startingUp matches what a kubelet says of itself before its first checks have run.
var startingUp = regexp.MustCompile(`may not have completed yet|has yet to be successful|is not yet initialized`)

// pressures leaves out the conditions that add-ons give a node, many of which are true when all is well.
var pressures = []v1.NodeConditionType{v1.NodeMemoryPressure, v1.NodeDiskPressure, v1.NodePIDPressure}

// Summarize keeps what guarantees need of a node.
func Summarize(node *v1.Node, taken v1.ResourceList) history.Node {
	n := history.Node{Name: node.Name, Labels: node.Labels, Taints: node.Spec.Taints, Allocatable: node.Status.Allocatable}
	if len(taken) > 0 {
		n.Allocatable = quota.SubtractWithNonNegativeResult(n.Allocatable, taken)
	}
	for _, c := range node.Status.Conditions {
		if c.Type == v1.NodeReady {
			n.Ready = c.Status
			n.Starting = c.Status == v1.ConditionFalse && startingUp.MatchString(c.Message)
		} else if c.Status == v1.ConditionTrue && slices.Contains(pressures, c.Type) {
			n.Pressure = append(n.Pressure, c.Type)
		}
	}
	return n
}
