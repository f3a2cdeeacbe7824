package guarantee

import (
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/fault"
)

// Hazard is something a spec does that can harm what is not its own. On a
// cluster that podproof did not make, each needs the user's consent.
type Hazard string

// The values of hazards are the words of --allow. A fault may bring a word of its own.
const (
	PowerCut        Hazard = "power-cut"
	Shutdown        Hazard = "shutdown"
	Pressure        Hazard = "pressure"
	Eviction        Hazard = "eviction"
	KubeletSettings Hazard = "kubelet-config"
	GhostNode       Hazard = "ghost-node"
	Partition       Hazard = "partition"
	DataLoss        Hazard = "data-loss"
	KubeletBinary   Hazard = "kubelet-binary"
)

// Optional reports whether a spec that lacks consent to the hazard only lacks an optional feature, so that a profile still has a verdict.
func (h Hazard) Optional() bool { return h == Partition || h.NeedsOwnWord() }

// NeedsOwnWord reports whether consent to all faults leaves the hazard out.
func (h Hazard) NeedsOwnWord() bool { return h == DataLoss || h == KubeletBinary }

// Hazards returns every hazard.
func Hazards() []Hazard {
	all := []Hazard{PowerCut, Shutdown, Pressure, Eviction, KubeletSettings, GhostNode}
	for _, f := range fault.All() {
		if h := Hazard(f.Consent.Word); h != "" && !slices.Contains(all, h) {
			all = append(all, h)
		}
	}
	return all
}

// Harm says what the hazard does to other people's things.
func (h Hazard) Harm() string {
	for _, f := range fault.All() {
		if h != "" && f.Consent.Word == string(h) {
			return f.Consent.Harm
		}
	}
	return map[Hazard]string{
		Eviction:  "may evict or preempt any pod on the node, daemons too",
		GhostNode: "creates and deletes a Node object that no machine stands behind",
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
