package framework

import (
	"testing"

	statsapi "k8s.io/kubelet/pkg/apis/stats/v1alpha1"
)

func TestAnEvictionThresholdLeavesRoomForWhatIsReserved(t *testing.T) {
	const mi, capacity = 1 << 20, 16 << 30
	for name, m := range map[string]memory{
		"nothing reserved":        {available: capacity - 500*mi, allocatable: capacity},
		"reserved as on EKS":      {available: capacity - 500*mi, allocatable: capacity - 1465*mi},
		"daemons that ask a lot":  {available: capacity - 500*mi, allocatable: capacity - 1465*mi, ofPods: 3000 * mi},
		"more used than reserved": {available: capacity - 9000*mi, allocatable: capacity - 100*mi},
	} {
		threshold, take, err := m.threshold()
		if err != nil || threshold >= m.available || threshold+m.ofPods >= m.allocatable || m.available-take >= threshold || take > m.available*3/4 {
			t.Errorf("%s: a threshold of %d MiB and %d to take, %v", name, threshold/mi, take/mi, err)
		}
	}
	if _, _, err := (memory{available: capacity, allocatable: capacity, ofPods: capacity - 2000*mi}).threshold(); err == nil {
		t.Error("nearly all the memory of a node that is spoken for would be taken")
	}
}

func TestMemoryUseIsThatOfTheSpecsOwnContainer(t *testing.T) {
	own := statsapi.PodReference{Namespace: "spec", Name: "web"}
	using := func(pod statsapi.PodReference, bytes *uint64) statsapi.PodStats {
		return statsapi.PodStats{PodRef: pod, Containers: []statsapi.ContainerStats{{Name: "main", Memory: &statsapi.MemoryStats{WorkingSetBytes: bytes}}}}
	}
	other := using(statsapi.PodReference{Namespace: "other", Name: "web"}, new(uint64(99)))
	for want, pod := range map[int64]statsapi.PodStats{0: using(own, nil), 7: using(own, new(uint64(7)))} {
		if got := containerUse(statsapi.Summary{Pods: []statsapi.PodStats{pod, other}}, own, "main"); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
