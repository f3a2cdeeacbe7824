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
		parts := strings.Split(name, "/")
		if len(parts) != 4 {
			continue
		}
		probe := ProbeCount{Pod: parts[0], Container: parts[1], Probe: Action(strings.ToLower(parts[2]) + "-probe")}
		if n := len(counts); n == 0 || counts[n-1].Pod != probe.Pod || counts[n-1].Container != probe.Container || counts[n-1].Probe != probe.Probe {
			counts = append(counts, probe)
		}
		switch count := &counts[len(counts)-1]; parts[3] {
		case "successful":
			count.Passed = counters[name]
		case "failed":
			count.Failed = counters[name]
		}
	}
	return counts
}
