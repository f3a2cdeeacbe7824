package history

import (
	"maps"
	"slices"
	"strings"
)

// ParseProbeCounts reads a kubelet's counters, named "POD/CONTAINER/TYPE/RESULT"
// as in "web/main/Readiness/failed". It leaves out any other name.
func ParseProbeCounts(counters map[string]int) []ProbeCount {
	counts := []ProbeCount{}
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		if parts := strings.Split(name, "/"); len(parts) == 4 {
			probe := strings.Join(parts[:3], "/")
			counts = append(counts, ProbeCount{
				Pod: parts[0], Container: parts[1], Probe: Action(strings.ToLower(parts[2]) + "-probe"),
				Passed: counters[probe+"/successful"], Failed: counters[probe+"/failed"],
			})
		}
	}
	return slices.Compact(counts) // Each result of a probe gave the same count.
}
