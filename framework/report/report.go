// Package report turns verdicts into what people and tools read: report.json,
// JUnit and the terminal summary. It needs no cluster.
package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/invariant"
)

// FormatVersion is the version of the report.json that this package writes.
const FormatVersion = 1

// Notice goes with every certification.
const Notice = "This bundle is unsigned, and is not CNCF certification."

// Report is the outcome of a run.
type Report struct {
	FormatVersion int `json:"formatVersion"`
	// Kubernetes is the API server's version, or a list if the histories differ.
	Kubernetes string `json:"kubernetes"`
	NodeImage  string `json:"nodeImage,omitempty"`
	// Profile is the one that the user named, if any.
	Profile string `json:"profile,omitempty"`
	// ProfileVersion is that profile's version. A report with a profile and no version is of version 1.
	ProfileVersion int `json:"profileVersion,omitempty"`
	// Product is what a run of the node profile certifies.
	Product string `json:"product,omitempty"`
	// Features are the optional features that the nodes have and lack.
	Features Features `json:"features,omitzero"`
	// Runtimes are the nodes' container runtimes, each with its cgroup version.
	Runtimes []string `json:"runtimes,omitempty"`
	// Patches names the workarounds that podproof had put on the nodes.
	Patches []string `json:"patches,omitempty"`
	// Strict makes a known bug fail the run.
	Strict bool `json:"strict"`
	// Problems are reasons, beyond any guarantee's result, that the run has no verdict.
	Problems []string `json:"problems,omitempty"`
	// Focused is set when --focus, --skip or --label-filter narrowed the run.
	Focused bool `json:"focused,omitempty"`
	// Shard is set when this is one part of a run.
	Shard *Shard `json:"shard,omitempty"`
	// Repeated names the specs that were run again, when the rest are an earlier run's.
	Repeated []string `json:"repeated,omitempty"`
	// Baseline is set when only what got worse decides the verdict.
	Baseline *Comparison `json:"baseline,omitempty"`
	// Coverage is set by --changed-since.
	Coverage *Coverage `json:"coverage,omitempty"`
	// Application and Timeline are set for `podproof try`.
	Application *application.Verdict      `json:"application,omitempty"`
	Timeline    []application.PodTimeline `json:"timeline,omitempty"`
	// Command is the command line that, with --focus added, runs a guarantee again.
	Command    string  `json:"command,omitempty"`
	Guarantees []Entry `json:"guarantees"`
}

// Shard says which part of a run a report is.
type Shard struct {
	// Index counts from 1.
	Index int `json:"index"`
	Count int `json:"count"`
	// Selection is a digest of the whole run's specs.
	Selection string `json:"selection"`
}

// AddProblem adds to Problems, unless there is no error or they have it already.
func (r *Report) AddProblem(err error) {
	if err != nil {
		r.Problems = appendNew(r.Problems, err.Error())
	}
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
	Exercised int `json:"exercised"`
	// NotJudged counts, by the reason, the pods of which the histories could not tell whether they kept an invariant.
	NotJudged map[string]int  `json:"notJudged,omitempty"`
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

// New gathers the outcomes of specs by guarantee, and then by invariant.
func New(specs []Spec) *Report {
	r := &Report{FormatVersion: FormatVersion, Guarantees: []Entry{}}
	// The order that specs ran or were named in must not show in the report.
	specs = slices.SortedStableFunc(slices.Values(specs), func(a, b Spec) int {
		return cmp.Or(strings.Compare(a.id, b.id), strings.Compare(a.Spec, b.Spec))
	})
	var releases []string
	for _, spec := range specs {
		if spec.kubernetes != "" {
			releases = appendNew(releases, spec.kubernetes)
		}
		if spec.id == "" {
			r.Problems = append(r.Problems, spec.Reason)
			continue
		}
		if len(r.Guarantees) == 0 || r.Guarantees[len(r.Guarantees)-1].ID != spec.id {
			known, found := guarantee.Find(spec.id)
			r.Guarantees = append(r.Guarantees, Entry{ID: spec.id, Claim: known.Claim, CandidateOnly: found && known.CandidateOnly(), Kubelets: []Kubelet{}})
		}
		r.Guarantees[len(r.Guarantees)-1].add(spec)
	}
	r.Kubernetes = strings.Join(releases, ", ")
	r.describeNodes(specs)
	if len(specs) == 1 {
		r.Application, r.Timeline = specs[0].application, specs[0].timeline
	}
	for _, rule := range invariant.All() {
		r.Guarantees = append(r.Guarantees, invariantEntry(rule, specs))
	}
	return r
}

func invariantEntry(rule invariant.Invariant, specs []Spec) Entry {
	e := Entry{ID: rule.ID, Claim: rule.Claim, Invariant: true, Kubelets: []Kubelet{}, Specs: []Spec{}}
	exercised := 0
	for _, spec := range specs {
		v := spec.invariants[rule.ID]
		for why, count := range v.notJudged {
			if e.NotJudged == nil {
				e.NotJudged = map[string]int{}
			}
			e.NotJudged[why] += count
		}
		if v.exercised == 0 && len(v.Cases) == 0 {
			continue
		}
		exercised += v.exercised
		if len(v.Cases) > 0 {
			// Its time and its faults are told once, under its guarantee.
			e.add(Spec{Verdict: v.Verdict, History: spec.History, Nodes: spec.Nodes, kubernetes: spec.kubernetes})
		}
		e.Result = guarantee.Worse(e.Result, v.Result)
		e.Kubelets = appendNew(e.Kubelets, spec.kubelets...)
	}
	if e.Exercised = exercised; e.Result == "" {
		e.Result, e.Reason = guarantee.NotApplicable, "no whole history had "+rule.Needs
	}
	return e
}

func (e *Entry) add(spec Spec) {
	e.Specs = append(e.Specs, spec)
	if worse := guarantee.Worse(e.Result, spec.Result); worse != e.Result {
		e.Result, e.Reason = worse, spec.Reason
	}
	e.Kubelets = appendNew(e.Kubelets, spec.kubelets...)
	for _, c := range spec.Cases {
		e.Exercised += c.Checks
		for _, f := range c.Findings {
			if f.Bug != nil && !e.showed(f.Bug.ID) {
				e.KnownBugs = append(e.KnownBugs, *f.Bug)
			}
		}
	}
}

// Lists reports whether a spec was part of the run, whether or not it came to run.
func (r *Report) Lists(id, spec string) bool {
	return r.ResultOf(id, spec) != ""
}

// ResultOf returns a spec's result, or "" if it was not part of the run.
func (r *Report) ResultOf(id, spec string) guarantee.Result {
	for _, e := range r.Guarantees {
		if i := slices.IndexFunc(e.Specs, func(s Spec) bool { return s.Spec == spec }); e.ID == id && i >= 0 {
			return e.Specs[i].Result
		}
	}
	return ""
}

// Showed reports whether the known bug with this ID showed.
func (r *Report) Showed(bug string) bool {
	return r.has(func(e Entry) bool { return e.showed(bug) })
}

func (e Entry) showed(bug string) bool {
	return slices.ContainsFunc(e.KnownBugs, func(b guarantee.Bug) bool { return b.ID == bug })
}

// Count returns how many guarantees and invariants have a result.
func (r *Report) Count(result guarantee.Result) int {
	count := 0
	for _, e := range r.Guarantees {
		if e.Result == result {
			count++
		}
	}
	return count
}

// Write writes the report's files into dir.
func (r *Report) Write(dir string) error {
	asJSON, jsonErr := json.MarshalIndent(r, "", "  ")
	asJUnit, junitErr := r.junit()
	return errors.Join(jsonErr, junitErr,
		os.WriteFile(filepath.Join(dir, JSONFile), append(asJSON, '\n'), 0o644),
		os.WriteFile(filepath.Join(dir, JUnitFile), asJUnit, 0o644),
		os.WriteFile(filepath.Join(dir, MarkdownFile), []byte(r.markdown()), 0o644))
}

// ReadFile reads a report.json.
func ReadFile(path string) (*Report, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &Report{}
	if err := json.Unmarshal(content, r); err != nil {
		return nil, fmt.Errorf("%s is not a report of podproof's: %w", path, err)
	}
	if r.FormatVersion < 1 || r.FormatVersion > FormatVersion {
		return nil, fmt.Errorf("%s has formatVersion %d, and this podproof reads 1 to %d", path, r.FormatVersion, FormatVersion)
	}
	return r, nil
}
