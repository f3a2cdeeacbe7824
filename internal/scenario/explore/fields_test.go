package explore

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	notKubelets = "the kubelet does not act on it"
	ownChoice   = "podproof sets it"
	needsObject = "it needs an object, a driver or a runtime handler that a scenario cannot have"
)

var notDrawn = map[string]string{
	"SchedulerName": notKubelets, "PreemptionPolicy": notKubelets, "TopologySpreadConstraints": notKubelets, "SchedulingGates": notKubelets,
	"SchedulingGroup": notKubelets, "EvictionResponders": notKubelets,
	"NodeName": ownChoice, "Command": ownChoice, "ImagePullPolicy": ownChoice, "Priority": "admission sets it, from PriorityClassName",
	"ServiceAccountName": needsObject, "DeprecatedServiceAccount": needsObject, "ImagePullSecrets": needsObject, "RuntimeClassName": needsObject,
	"Overhead": needsObject, "ResourceClaims": needsObject, "VolumeDevices": needsObject,
	"EphemeralContainers": "a pod cannot be created with one, and no step adds one",
	"HostUsers":           "a container in a user namespace cannot write the journal",
}

func TestEachFieldOfAPodIsDrawnOrListed(t *testing.T) {
	drawn := map[string]bool{}
	see := func(value reflect.Value) {
		for field, set := range value.Fields() {
			drawn[field.Name] = drawn[field.Name] || !set.IsZero()
		}
	}
	for number := 1; number <= 30; number++ {
		for _, pod := range podsOf(Generate(1, number, release)) {
			see(reflect.ValueOf(pod.Spec))
			for _, c := range pod.Spec.Containers {
				see(reflect.ValueOf(c))
			}
		}
	}
	maps.DeleteFunc(drawn, func(_ string, set bool) bool { return set })
	if diff := cmp.Diff(slices.Sorted(maps.Keys(notDrawn)), slices.Sorted(maps.Keys(drawn))); diff != "" {
		t.Errorf("the fields that no generated pod has (-listed +found):\n%s", diff)
	}
}
