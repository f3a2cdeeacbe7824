package podmove_test

import (
	"errors"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/reference/podmove"
)

type request = podmove.Request

func controlledBy(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
}

func revision(name string, replicas int32) appsv1.ReplicaSet {
	labels := map[string]string{"app": "web", appsv1.DefaultDeploymentUniqueLabelKey: name}
	return appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), OwnerReferences: controlledBy("apps/v1", "Deployment", "web")},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}},
		},
	}
}

// safeRequest moves a pod of a Deployment that has finished one rollout.
func safeRequest() request {
	pod := admittedPod()
	pod.OwnerReferences = controlledBy("apps/v1", "ReplicaSet", "web-2")
	pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "web-2"
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "web"}}
	deployment.Spec.Template.Labels = map[string]string{"app": "web"}
	return request{
		Pod: pod, Node: "to", ReplicaSet: new(revision("web-2", 3)), Deployment: deployment,
		Revisions: []appsv1.ReplicaSet{revision("web-1", 0), revision("web-2", 3)},
	}
}

func underReplicationController(r *request) {
	r.Pod.OwnerReferences = controlledBy("v1", "ReplicationController", "web")
	r.ReplicationController = &v1.ReplicationController{
		ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "web"},
		Spec:       v1.ReplicationControllerSpec{Selector: map[string]string{"app": "web"}, Template: &v1.PodTemplateSpec{}},
	}
}

func ownedBy(apiVersion, kind string) func(*request) {
	return func(r *request) { r.Pod.OwnerReferences = controlledBy(apiVersion, kind, "web-2") }
}

func reading(path string) func(*request) {
	return func(r *request) {
		r.Pod.Spec.Containers[0].Env = []v1.EnvVar{{Name: "X", ValueFrom: &v1.EnvVarSource{FieldRef: &v1.ObjectFieldSelector{FieldPath: path}}}}
	}
}

func TestCheckAccepts(t *testing.T) {
	tests := map[string]struct {
		change func(*request)
		want   podmove.Owner
	}{
		"Deployment":            {func(*request) {}, podmove.Deployment},
		"paused Deployment":     {func(r *request) { r.Deployment.Spec.Paused = true }, podmove.Deployment},
		"stranger's ReplicaSet": {func(r *request) { r.Revisions = append(r.Revisions, appsv1.ReplicaSet{}) }, podmove.Deployment},
		"zone in a variable":    {reading("metadata.labels['" + v1.LabelTopologyZone + "']"), podmove.Deployment},
		"name in a variable":    {reading("metadata.name"), podmove.Deployment},
		"bare ReplicaSet":       {func(r *request) { r.ReplicaSet.OwnerReferences = nil }, podmove.ReplicaSet},
		"ReplicationController": {underReplicationController, podmove.ReplicationController},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := safeRequest()
			test.change(&r)
			if got, err := podmove.Check(r); got != test.want || err != nil {
				t.Errorf("Check() = %q, %v; want %q", got, err, test.want)
			}
		})
	}
}

var refusals = []struct {
	reason string
	change func(*request)
}{
	{"no owner", func(r *request) { r.Pod.OwnerReferences = nil }},
	{"owner is StatefulSet", ownedBy("apps/v1", "StatefulSet")},
	{"owner is DaemonSet", ownedBy("apps/v1", "DaemonSet")},
	{"owner is Job", ownedBy("batch/v1", "Job")},
	{"owner is Node", ownedBy("v1", "Node")},
	{"(example.com/v1)", ownedBy("example.com/v1", "ReplicaSet")},
	{"ReplicaSet web-2 is gone", func(r *request) { r.ReplicaSet = nil }},
	{"ReplicaSet web-2 is gone", func(r *request) { r.ReplicaSet.UID = "recreated" }},
	{"ReplicaSet web-2 is gone", func(r *request) { r.ReplicaSet.DeletionTimestamp = &metav1.Time{} }},
	{"Deployment web is gone", func(r *request) { r.Deployment = nil }},
	{"ReplicationController web-2 is gone", ownedBy("v1", "ReplicationController")},
	{"controlled by Rollout", func(r *request) { r.ReplicaSet.OwnerReferences = controlledBy("example.com/v1", "Rollout", "web") }},
	{"controlled by Config", func(r *request) {
		underReplicationController(r)
		r.ReplicationController.OwnerReferences = controlledBy("example.com/v1", "Config", "web")
	}},
	{"no pod template", func(r *request) {
		underReplicationController(r)
		r.ReplicationController.Spec.Template = nil
	}},
	{"not its current revision", func(r *request) { r.Deployment.Spec.Template.Spec.Hostname = "new" }},
	{"web-1 still has replicas", func(r *request) { *r.Revisions[0].Spec.Replicas = 1 }},
	{"web-1 still has replicas", func(r *request) { r.Revisions[0].Status.Replicas = 1 }},
	{"sets nodeName", func(r *request) { r.ReplicaSet.Spec.Template.Spec.NodeName = "from" }},
	{"already asks for scheduler", func(r *request) { r.ReplicaSet.Spec.Template.Spec.SchedulerName = podmove.InvalidScheduler }},
	{"selects pods without labels", func(r *request) {
		r.ReplicaSet.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "canary", Operator: metav1.LabelSelectorOpDoesNotExist},
		}}
	}},
	{"is invalid", func(r *request) {
		r.ReplicaSet.Spec.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Operator: "Near"}}
	}},
	{"would not select the clone", func(r *request) { r.Pod.Labels["app"] = "quarantined" }},
	{"no node", func(r *request) { r.Node = "" }},
	{"on node from already", func(r *request) { r.Node = "from" }},
	{"not on any node", func(r *request) { r.Pod.Spec.NodeName = "" }},
	{"it is being deleted", func(r *request) { r.Pod.DeletionTimestamp = &metav1.Time{} }},
	{"phase Failed", func(r *request) { r.Pod.Status.Phase = v1.PodFailed }},
	{"PersistentVolumeClaim", func(r *request) {
		r.Pod.Spec.Volumes[0].PersistentVolumeClaim = &v1.PersistentVolumeClaimVolumeSource{}
	}},
	{"ephemeral claim", func(r *request) { r.Pod.Spec.Volumes[0].Ephemeral = &v1.EphemeralVolumeSource{} }},
	{"ResourceClaim", func(r *request) { r.Pod.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpu"}} }},
	{"ResourceClaim", func(r *request) { r.Pod.Status.ExtendedResourceClaimStatus = &v1.PodExtendedResourceClaimStatus{} }},
	{"scheduling group", func(r *request) { r.Pod.Spec.SchedulingGroup = &v1.PodSchedulingGroup{} }},
	{"reads label app into $X", reading("metadata.labels['app']")},
}

func TestCheckRefuses(t *testing.T) {
	for _, test := range refusals {
		t.Run(test.reason, func(t *testing.T) {
			r := safeRequest()
			test.change(&r)
			_, err := podmove.Check(r)
			refusal, ok := errors.AsType[*podmove.Refusal](err)
			if !ok || refusal.Pod != "shop/web-a" || !strings.Contains(refusal.Reason, test.reason) {
				t.Errorf("got %v, want a refusal of shop/web-a that says %q", err, test.reason)
			}
		})
	}
}
