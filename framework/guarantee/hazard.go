package guarantee

import "strings"

// Hazard is something a spec does that can harm what is not its own. On a
// cluster that podproof did not make, each needs the user's consent.
type Hazard string

// The hazards. Their values are the words of --allow.
const (
	PowerCut        Hazard = "power-cut"
	Shutdown        Hazard = "shutdown"
	Pressure        Hazard = "pressure"
	Eviction        Hazard = "eviction"
	KubeletSettings Hazard = "kubelet-config"
	GhostNode       Hazard = "ghost-node"
)

// Hazards returns every hazard.
func Hazards() []Hazard {
	return []Hazard{PowerCut, Shutdown, Pressure, Eviction, KubeletSettings, GhostNode}
}

// Harm says what the hazard does to other people's things.
func (h Hazard) Harm() string {
	return map[Hazard]string{
		PowerCut:        "kills every pod on the node, daemons too",
		Shutdown:        "ends every pod on the node, daemons too",
		Pressure:        "may evict any pod on the node, daemons too",
		Eviction:        "may evict or preempt any pod on the node, daemons too",
		KubeletSettings: "restarts the kubelet with another configuration, and then with its own",
		GhostNode:       "creates and deletes a Node object that no machine stands behind",
	}[h]
}

// Words writes hazards as --allow takes them.
func Words(hazards []Hazard) string {
	words := make([]string, len(hazards))
	for i, h := range hazards {
		words[i] = string(h)
	}
	return strings.Join(words, ",")
}
