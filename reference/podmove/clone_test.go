package podmove_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/reference/podmove"
)

func admittedPod() *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: "web-a", GenerateName: "web-", UID: "1", ResourceVersion: "7", Generation: 2,
			Labels:          map[string]string{"app": "web", v1.LabelTopologyZone: "a", v1.LabelTopologyRegion: "north"},
			Annotations:     map[string]string{"note": "kept"},
			Finalizers:      []string{"example.com/hold"},
			OwnerReferences: controlledBy("apps/v1", "ReplicaSet", "web"),
		},
		Spec: v1.PodSpec{
			NodeName:            "from",
			Containers:          []v1.Container{{Name: "main", Image: "busybox"}},
			EphemeralContainers: []v1.EphemeralContainer{{}},
			Volumes:             []v1.Volume{{Name: "kube-api-access-abcde"}},
			PriorityClassName:   "high",
			Priority:            new(int32(10)),
			PreemptionPolicy:    new(v1.PreemptNever),
			Overhead:            v1.ResourceList{v1.ResourceCPU: resource.MustParse("10m")},
		},
		Status: v1.PodStatus{Phase: v1.PodRunning},
	}
}

func TestClone(t *testing.T) {
	want := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web-b", GenerateName: "web-", Annotations: map[string]string{"note": "kept"}},
		Spec: v1.PodSpec{
			NodeName:          "to",
			Containers:        []v1.Container{{Name: "main", Image: "busybox"}},
			Volumes:           []v1.Volume{{Name: "kube-api-access-abcde"}},
			PriorityClassName: "high",
		},
	}
	if diff := cmp.Diff(want, podmove.Clone(admittedPod(), "web-b", "to")); diff != "" {
		t.Errorf("clone (-want +got):\n%s", diff)
	}
}

func TestAdoptionLabelsLeaveOutTheOldNodes(t *testing.T) {
	if diff := cmp.Diff(map[string]string{"app": "web"}, podmove.AdoptionLabels(admittedPod())); diff != "" {
		t.Errorf("labels (-want +got):\n%s", diff)
	}
}

func TestOriginalIsUntouched(t *testing.T) {
	original := admittedPod()
	clone := podmove.Clone(original, "web-b", "to")
	clone.Annotations["note"] = "changed"
	clone.Spec.Containers[0].Image = "changed"
	podmove.AdoptionLabels(original)["app"] = "changed"
	if diff := cmp.Diff(admittedPod(), original); diff != "" {
		t.Errorf("original (-before +after):\n%s", diff)
	}
}
