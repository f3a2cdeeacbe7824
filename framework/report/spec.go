package report

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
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

	id                string
	kubernetes        string
	kubelets          []Kubelet
	runtimes, patches []string
	application       *application.Verdict
	timeline          []application.PodTimeline
	namespace         string
	// times has that of each line of the history that a finding points at.
	times map[int]time.Time
	// lacking holds each feature that the spec looked for.
	lacking map[history.Feature]bool
	// invariants is what came of each invariant in its history, by ID.
	invariants map[string]invariantVerdict
}

type invariantVerdict struct {
	guarantee.Verdict
	exercised int
	notJudged map[string]int
}

// Judged returns the outcome of the spec that made a history.
func Judged(h *history.History, file string) Spec {
	j := newJudging(file)
	for r := range h.Records() {
		j.observe(r)
	}
	return j.conclude(h, guarantee.Judge(h), h.End != nil)
}

// JudgeStream is Judged for a history as it is read from file. One that cannot
// be read whole is inconclusive, with the file and the line as the reason.
func JudgeStream(in io.Reader, file string) Spec {
	j := newJudging(file)
	kept, err := history.Stream(in, j.observe)
	tooLarge := errors.Is(err, history.ErrTooLarge)
	verdict := guarantee.Verdict{Spec: kept.Name(), Result: guarantee.Inconclusive}
	switch {
	case tooLarge:
		verdict.Reason = fmt.Sprintf("%s: %v. A guarantee needs it whole; the invariants were judged on all of it", file, err)
	case err != nil:
		verdict.Reason = fmt.Sprintf("%s: %v", file, err)
	case kept.Guarantee == "":
		verdict.Reason = file + ": line 1: the header names no guarantee"
	default:
		verdict = guarantee.Judge(kept)
	}
	return j.conclude(kept, verdict, err == nil || tooLarge).As(namedBy(file))
}

// As returns the outcome as that of the named spec, which is inconclusive if the history is another's.
// With no id it changes nothing.
func (s Spec) As(id, name string) Spec {
	if id == "" {
		return s
	}
	if s.id != "" && (s.id != id || s.Spec != name) {
		s.Verdict = guarantee.Verdict{Result: guarantee.Inconclusive, Reason: s.History + " holds the history of " + guarantee.Text(s.id, s.Spec)}
	}
	s.id, s.Spec = id, name
	return s
}

// judging gathers, record by record, what needs no whole history.
type judging struct {
	spec        Spec
	checker     *invariant.Checker
	first, last time.Time
	gap         bool
}

func newJudging(file string) *judging {
	return &judging{spec: Spec{History: file, lacking: map[history.Feature]bool{}}, checker: invariant.NewChecker()}
}

func (j *judging) observe(r history.Record) {
	j.checker.Observe(r)
	j.last = r.Time
	switch s := &j.spec; {
	case r.Header != nil:
		j.first = r.Time
	case r.Gap != nil:
		j.gap = true
	case r.Kubelet != nil:
		s.kubelets = appendNew(s.kubelets, Kubelet{Version: r.Kubelet.Version, Digest: r.Kubelet.Digest, Candidate: r.Kubelet.Candidate})
		s.Nodes = appendNew(s.Nodes, r.Kubelet.Node)
		if m := r.Kubelet.Machine; m.Runtime != "" {
			s.runtimes = appendNew(s.runtimes, m.Runtime+" on cgroup "+m.Cgroup)
		}
		s.patches = appendNew(s.patches, strings.Fields(r.Kubelet.Machine.Patches)...)
	case r.Mark != nil:
		if feature, why := r.Mark.Feature(); feature != "" {
			s.lacking[feature] = why != ""
		}
	case r.Fault != nil && r.Fault.Simulated:
		s.SimulatedFaults = appendNew(s.SimulatedFaults, r.Fault.Name)
	}
}

func (j *judging) conclude(h *history.History, verdict guarantee.Verdict, whole bool) Spec {
	s := j.spec
	s.Verdict, s.id, s.kubernetes = verdict, h.Guarantee, h.APIServer.Version
	s.Seconds = j.last.Sub(j.first).Round(100 * time.Millisecond).Seconds()
	if h.Guarantee == guarantee.Tried {
		s.application, s.timeline = application.Judge(h), application.Timeline(h)
	}
	s.invariants = map[string]invariantVerdict{}
	for _, o := range j.checker.Outcomes() {
		// Part of a history can break an invariant, but cannot show that it held.
		if whole && !j.gap || len(o.Findings) > 0 {
			s.invariants[o.ID] = invariantVerdict{guarantee.JudgeInvariant(h, o), o.Exercised, o.NotJudged}
		}
	}
	s.namespace, s.times = h.Namespace, map[int]time.Time{}
	cited := s.Findings()
	for _, v := range s.invariants {
		cited = append(cited, v.Findings()...)
	}
	for _, f := range cited {
		if r, found := h.Record(f.Line); found {
			s.times[f.Line] = r.Time
		}
	}
	return s
}

func appendNew[T comparable](items []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// Unjudged returns the outcome of a spec that left no whole history.
func Unjudged(id, spec, why string) Spec {
	return Spec{Verdict: guarantee.Verdict{Spec: spec, Result: guarantee.Inconclusive, Reason: why}, id: id}
}
