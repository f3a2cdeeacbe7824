// Package bundle turns a run of the node profile into a statement of
// conformance, and checks such a statement against its histories.
package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"go.yaml.in/yaml/v2"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/version"
	"github.com/podproof/podproof/internal/harness/artifacts"
)

// FormatVersion is the version of the conformance.yaml that this package writes.
// Format 1 has each node's feature gates in the node, calls what did not run inconclusive, and was judged by fewer rules.
const FormatVersion = 2

// Result is what came of the profile.
type Result string

// The results, best first.
const (
	Success Result = "success"
	Partial Result = "partial"
	Failure Result = "failure"
)

// Statement is conformance.yaml.
type Statement struct {
	FormatVersion int    `json:"formatVersion"`
	Notice        string `json:"notice"`
	Product       string `json:"product"`
	// Suite is podproof's version.
	Suite string `json:"suite"`
	// Problems are the run's, as in its report. With any, there is no success.
	Problems []string `json:"problems,omitempty"`
	Findings
	// FeatureGates holds those of each node, by its name. They are many, so the file has them after the results.
	FeatureGates map[string]map[string]bool `json:"featureGates,omitempty"`
	// Files holds the digest of each file, by its path in the bundle.
	Files map[string]string `json:"files,omitempty"`
}

// Findings is the part of a statement that follows from the histories.
type Findings struct {
	Kubernetes string  `json:"kubernetes"`
	Profile    Profile `json:"profile"`
	// PowerCut is "real", "simulated" or "none".
	PowerCut string `json:"powerCut"`
	Nodes    []Node `json:"nodes,omitempty"`
}

// Profile is what was asked of the nodes, and what came of it.
type Profile struct {
	Name    guarantee.Profile `json:"name"`
	Version int               `json:"version"`
	Result  Result            `json:"result"`
}

// Node is one node, and what came of the profile on it.
type Node struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	// Guarantees holds the result of each required guarantee, and of each invariant.
	Guarantees map[string]guarantee.Result `json:"guarantees"`
	// Features are the optional features that the result covers, and those that it does not.
	Features  report.Features `json:"features,omitzero"`
	Skips     []Skip          `json:"skips"`
	KnownBugs []KnownBug      `json:"knownBugs"`

	history.Machine
	Kubelet       string          `json:"kubelet"`
	KubeletDigest string          `json:"kubeletDigest"`
	FeatureGates  map[string]bool `json:"featureGates,omitempty"`
}

// The results of a guarantee with no history, and of one that lacks only some and would otherwise pass.
const (
	notRun    guarantee.Result = "not-run"
	partlyRun guarantee.Result = "partly-run"
)

// Skip is a spec, or one of its cases, that has no verdict.
type Skip struct {
	Guarantee string `json:"guarantee"`
	Spec      string `json:"spec"`
	Case      string `json:"case,omitempty"`
	Reason    string `json:"reason"`
	// Excused is set when this Kubernetes does not have the behaviour, or the node an optional feature. Any other skip rules out success.
	Excused bool `json:"excused"`
}

// KnownBug is a bug of upstream's that showed.
type KnownBug struct {
	Guarantee string `json:"guarantee"`
	ID        string `json:"id"`
	Link      string `json:"link"`
}

// sealed matches the files of a bundle, other than the statement.
var sealed = []string{report.LogFile, report.JSONFile, report.JUnitFile, report.HTMLFile, report.MarkdownFile, report.HistoryPath("*", "*")}

// Write adds the statement to a run's folder. Nothing in it may change afterwards.
func Write(dir artifacts.Dir, rep *report.Report, findings Findings) error {
	files, err := digests(dir)
	if err != nil {
		return err
	}
	s := Statement{
		FormatVersion: FormatVersion, Notice: report.Notice, Product: rep.Product, Suite: version.String(), Problems: rep.Problems,
		Findings: findings, FeatureGates: map[string]map[string]bool{}, Files: files,
	}
	s.Nodes = slices.Clone(s.Nodes)
	for i, node := range s.Nodes {
		s.FeatureGates[node.Name], s.Nodes[i].FeatureGates = node.FeatureGates, nil
	}
	// By way of a MapSlice, the keys keep the order of the fields.
	var ordered yaml.MapSlice
	content, err := json.Marshal(s)
	if err := errors.Join(err, yaml.Unmarshal(content, &ordered)); err != nil {
		return err
	}
	if content, err = yaml.Marshal(ordered); err != nil {
		return err
	}
	return os.WriteFile(dir.Path(report.ConformanceFile), content, 0o644)
}

func digests(dir artifacts.Dir) (files map[string]string, err error) {
	files = map[string]string{}
	for _, pattern := range sealed {
		names, _ := fs.Glob(os.DirFS(string(dir)), pattern) // Only a bad pattern fails.
		for _, name := range names {
			if files[name], err = digest(dir.Path(name)); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func digest(path string) (string, error) {
	// A bundle comes from someone else, and a link to a device would never end.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a plain file", path)
	}
	sum, err := cache.FileKey(path)
	return "sha256:" + sum, err
}

func (n Node) String() string {
	var ids []string
	for _, bug := range n.KnownBugs {
		ids = append(ids, bug.ID)
	}
	bugs := "no known bug"
	if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) > 0 {
		bugs = english.PluralWord(len(ids), "the known bug ", "the known bugs ") + strings.Join(ids, ", ")
	}
	text := fmt.Sprintf("%s: %s, with %s and %s", n.Name, n.Result, english.Plural(len(n.Skips), "skip", ""), bugs)
	if len(n.Features.Unsupported) > 0 {
		text += ". Optional features: " + n.Features.String()
	}
	if n.Patches != "" {
		text += ". Patched by podproof: " + n.Patches
	}
	return text
}
