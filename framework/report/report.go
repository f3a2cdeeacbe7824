// Package report turns verdicts into what people and tools read: report.json,
// JUnit and the terminal summary. It needs no cluster.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
)

// FormatVersion is the version of the report.json that this package writes.
const FormatVersion = 1

// The exit codes of podproof.
const (
	// ExitOK means that something was exercised, and nothing was violated or inconclusive.
	ExitOK = 0
	// ExitViolated means that a guarantee was violated. It outranks ExitNoVerdict.
	ExitViolated = 1
	// ExitUsage means bad flags or files, or a selection that matches nothing.
	ExitUsage = 2
	// ExitNoVerdict means that the run cannot say whether the guarantees hold.
	ExitNoVerdict = 3
)

// Report is the outcome of a run.
type Report struct {
	FormatVersion int `json:"formatVersion"`
	// Kubernetes is the API server's version.
	Kubernetes string `json:"kubernetes"`
	NodeImage  string `json:"nodeImage,omitempty"`
	// Strict makes a known bug fail the run.
	Strict bool `json:"strict"`
	// Problems are reasons, beyond any guarantee's result, that the run has no verdict.
	Problems   []string `json:"problems,omitempty"`
	Guarantees []Entry  `json:"guarantees"`
}

// Entry is what came of one guarantee, or of one invariant.
type Entry struct {
	ID     string           `json:"id"`
	Result guarantee.Result `json:"result"`
	Claim  string           `json:"claim"`
	// Reason explains an inconclusive or not-applicable result.
	Reason string `json:"reason,omitempty"`
	// CandidateOnly is set for a guarantee about podproof's own priority gates.
	CandidateOnly bool `json:"candidateOnly,omitempty"`
	// Invariant is set for a rule that is judged on every history.
	Invariant bool `json:"invariant,omitempty"`
	// Exercised counts the expectations that were tested.
	Exercised int             `json:"exercised"`
	Kubelets  []Kubelet       `json:"kubelets"`
	KnownBugs []guarantee.Bug `json:"knownBugs,omitempty"`
	// Specs are, for an invariant, only the histories in which it broke, each
	// named after its guarantee and spec, with one case for each pod.
	Specs []Spec `json:"specs"`
}

// Kubelet is a kubelet that a guarantee was judged on.
type Kubelet struct {
	Version   string `json:"version"`
	Digest    string `json:"digest"`
	Candidate bool   `json:"candidate,omitempty"`
}

// New gathers the outcomes of specs by guarantee.
func New(specs []Spec) *Report {
	r := &Report{FormatVersion: FormatVersion, Guarantees: []Entry{}}
	entries := map[string]*Entry{}
	for _, spec := range specs {
		if r.Kubernetes == "" {
			r.Kubernetes = spec.kubernetes
		}
		if entries[spec.id] == nil {
			known, found := guarantee.Find(spec.id)
			entries[spec.id] = &Entry{ID: spec.id, Claim: known.Claim, CandidateOnly: found && known.CandidateOnly(), Kubelets: []Kubelet{}}
		}
		entries[spec.id].add(spec)
	}
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		slices.SortStableFunc(entries[id].Specs, func(a, b Spec) int { return strings.Compare(a.Spec, b.Spec) })
		r.Guarantees = append(r.Guarantees, *entries[id])
	}
	return r
}

func (e *Entry) add(spec Spec) {
	e.Specs = append(e.Specs, spec)
	if worse := guarantee.Worse(e.Result, spec.Result); worse != e.Result {
		e.Result, e.Reason = worse, spec.Reason
	}
	for _, kubelet := range spec.kubelets {
		if !slices.Contains(e.Kubelets, kubelet) {
			e.Kubelets = append(e.Kubelets, kubelet)
		}
	}
	for _, c := range spec.Cases {
		e.Exercised += c.Checks
		for _, f := range c.Findings {
			if f.Bug != nil && !slices.ContainsFunc(e.KnownBugs, func(b guarantee.Bug) bool { return b.ID == f.Bug.ID }) {
				e.KnownBugs = append(e.KnownBugs, *f.Bug)
			}
		}
	}
}

// Count returns how many guarantees have a result.
func (r *Report) Count(result guarantee.Result) int {
	count := 0
	for _, e := range r.Guarantees {
		if e.Result == result {
			count++
		}
	}
	return count
}

// ExitCode returns the run's verdict as podproof's exit code.
func (r *Report) ExitCode() int {
	showedBug := slices.ContainsFunc(r.Guarantees, func(e Entry) bool { return len(e.KnownBugs) > 0 })
	switch {
	case r.Count(guarantee.Violated) > 0, r.Strict && showedBug:
		return ExitViolated
	case len(r.Problems) > 0, r.Count(guarantee.Inconclusive) > 0, r.Count(guarantee.Held)+r.Count(guarantee.KnownBug) == 0:
		return ExitNoVerdict
	}
	return ExitOK
}

// Write writes the report's files into dir.
func (r *Report) Write(dir string) error {
	asJSON, jsonErr := json.MarshalIndent(r, "", "  ")
	asJUnit, junitErr := r.junit()
	return errors.Join(jsonErr, junitErr,
		os.WriteFile(filepath.Join(dir, JSONFile), append(asJSON, '\n'), 0o644),
		os.WriteFile(filepath.Join(dir, JUnitFile), asJUnit, 0o644))
}

// ReadFile reads a report.json.
func ReadFile(path string) (*Report, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &Report{}
	if err := json.Unmarshal(content, r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if r.FormatVersion < 1 || r.FormatVersion > FormatVersion {
		return nil, fmt.Errorf("%s has formatVersion %d, and this podproof reads 1 to %d", path, r.FormatVersion, FormatVersion)
	}
	return r, nil
}
