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
	has["condition PodScheduled"] = s.Condition(v1.PodScheduled).Status == v1.ConditionTrue
	for _, field := range slices.Sorted(maps.Keys(has)) {
		c.Expect(has[field], "status-incomplete", s, "Pod %q is Ready, and its status has no %s.", s.Name, field)
	}
}
