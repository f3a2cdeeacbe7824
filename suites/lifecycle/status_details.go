package lifecycle

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
)

// expectDetails expects the fields that a running pod's status must have, and that no rule needs.
func expectDetails(c *judge.Case, s history.State) {
	main := s.Container(workload.Main)
	has := map[string]bool{
		"hostIP": s.Status.HostIP != "", "hostIPs": len(s.Status.HostIPs) > 0, "podIPs": len(s.Status.PodIPs) > 0,
		"image": main.Image != "", "imageID": main.ImageID != "",
	}
	for _, kind := range []v1.PodConditionType{v1.PodScheduled, v1.PodInitialized, v1.ContainersReady, v1.PodReady} {
		has["time for the condition "+string(kind)] = !s.Condition(kind).LastTransitionTime.Time.IsZero()
	}
	for _, field := range slices.Sorted(maps.Keys(has)) {
		c.Expect(has[field], "status-incomplete", s, "Pod %q is Ready, and its status has no %s.", s.Name, field)
	}
}
