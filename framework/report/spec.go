package report

import (
	"slices"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
)

// Spec is what came of one spec.
type Spec struct {
	guarantee.Verdict
	// History is the file that it was judged on.
	History string   `json:"history,omitempty"`
	Nodes   []string `json:"nodes,omitempty"`
	Seconds float64  `json:"seconds"`
	// SimulatedFaults names the faults that only imitated the real thing.
	SimulatedFaults []string `json:"simulatedFaults,omitempty"`

	id         string
	kubernetes string
	kubelets   []Kubelet
}

// Judged returns the outcome of the spec that made a history.
func Judged(h *history.History, file string) Spec {
	s := Spec{
		Verdict: guarantee.Judge(h), History: file, Seconds: h.Last.Time.Sub(h.First.Time).Round(100 * time.Millisecond).Seconds(),
		id: h.Guarantee, kubernetes: h.APIServer.Version,
	}
	for _, k := range h.Kubelets {
		s.kubelets = append(s.kubelets, Kubelet{Version: k.Version, Digest: k.Digest, Candidate: k.Candidate})
		if !slices.Contains(s.Nodes, k.Node) {
			s.Nodes = append(s.Nodes, k.Node)
		}
	}
	for _, f := range h.Faults {
		if f.Simulated && !slices.Contains(s.SimulatedFaults, f.Name) {
			s.SimulatedFaults = append(s.SimulatedFaults, f.Name)
		}
	}
	return s
}

// Unjudged returns the outcome of a spec that left no whole history.
func Unjudged(id, spec, why string) Spec {
	return Spec{Verdict: guarantee.Verdict{Spec: spec, Result: guarantee.Inconclusive, Reason: why}, id: id}
}
