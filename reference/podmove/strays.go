package podmove

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// NewPendingInvalidPods returns the strays of a move: the pods of after that
// are not in before, are Pending, and ask for the given scheduler. A pod that
// reuses an older pod's name under another UID is new. Either list may be nil.
//
// The pods keep their order. Each is a copy that shares no memory with the
// others or with the lists.
func NewPendingInvalidPods(before, after *v1.PodList, scheduler string) []*v1.Pod {
	if after == nil {
		return nil
	}
	old := map[identity]bool{}
	if before != nil {
		for i := range before.Items {
			old[identify(&before.Items[i])] = true
		}
	}
	var strays []*v1.Pod
	for i := range after.Items {
		pod := &after.Items[i]
		if !old[identify(pod)] && pod.Status.Phase == v1.PodPending && pod.Spec.SchedulerName == scheduler {
			strays = append(strays, pod.DeepCopy())
		}
	}
	return strays
}

// identity includes the name because pods built by hand often have no UID.
type identity struct {
	namespace, name string
	uid             types.UID
}

func identify(pod *v1.Pod) identity {
	return identity{pod.Namespace, pod.Name, pod.UID}
}
