package podmove_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/reference/podmove"
)

func listed(name string, uid types.UID, phase v1.PodPhase, scheduler string) v1.Pod {
	return v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid, Labels: map[string]string{"app": "web"}},
		Spec:       v1.PodSpec{SchedulerName: scheduler},
		Status:     v1.PodStatus{Phase: phase},
	}
}

func stuck(name string, uid types.UID) v1.Pod {
	return listed(name, uid, v1.PodPending, "none")
}

func list(pods ...v1.Pod) *v1.PodList {
	return &v1.PodList{Items: pods}
}

func names(pods []*v1.Pod) []string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return names
}

func TestNewPendingInvalidPods(t *testing.T) {
	tests := map[string]struct {
		before, after *v1.PodList
		want          []string
	}{
		"both nil":          {},
		"after nil":         {before: list(stuck("a", "1"))},
		"before nil":        {after: list(stuck("b", "2"), stuck("a", "1")), want: []string{"b", "a"}},
		"older pod":         {list(stuck("a", "1")), list(stuck("a", "1"), stuck("b", "2")), []string{"b"}},
		"name reused":       {list(stuck("a", "1")), list(stuck("a", "2")), []string{"a"}},
		"no UIDs":           {list(stuck("a", "")), list(stuck("a", ""), stuck("b", "")), []string{"b"}},
		"running":           {after: list(listed("a", "1", v1.PodRunning, "none"))},
		"failed":            {after: list(listed("a", "1", v1.PodFailed, "none"))},
		"another scheduler": {after: list(listed("a", "1", v1.PodPending, v1.DefaultSchedulerName))},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if got := names(podmove.NewPendingInvalidPods(test.before, test.after, "none")); !slices.Equal(got, test.want) {
				t.Errorf("selected %v, want %v", got, test.want)
			}
		})
	}
}

// The clone comes last, where pointers to one shared variable would all end up.
func TestSelectedPodsDoNotAlias(t *testing.T) {
	after := list(stuck("a", "1"), stuck("b", "2"), listed("clone", "3", v1.PodRunning, v1.DefaultSchedulerName))
	strays := podmove.NewPendingInvalidPods(nil, after, "none")
	if got := names(strays); !slices.Equal(got, []string{"a", "b"}) {
		t.Fatalf("selected %v, want a and b", got)
	}
	strays[0].Labels["app"] = "changed"
	if strays[1].Labels["app"] != "web" {
		t.Error("changing one selected pod changed another")
	}
	if after.Items[0].Labels["app"] != "web" {
		t.Error("changing a selected pod changed the list")
	}
}
