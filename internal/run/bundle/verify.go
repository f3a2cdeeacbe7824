package bundle

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/onsi/ginkgo/v2/reporters"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/reference/lifecycle"
)

// maxStatementSize allows for a few thousand nodes.
const maxStatementSize = 64 << 20

// Read reads the statement of the bundle in dir.
func Read(dir artifacts.Dir) (*Statement, error) {
	path := dir.Path(report.ConformanceFile)
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, fmt.Errorf("%s is not a bundle, which is the folder that --profile node writes: %w", dir, err)
	case !info.Mode().IsRegular() || info.Size() > maxStatementSize:
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", path, maxStatementSize>>20)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &Statement{}
	// A newer format has fields that this one lacks, so its version is the better complaint.
	if yaml.Unmarshal(content, s) == nil && (s.FormatVersion < 1 || s.FormatVersion > FormatVersion || s.Profile.Version > guarantee.ProfileVersion) {
		return nil, fmt.Errorf("%s has formatVersion %d and profile version %d, and this podproof reads up to %d and %d",
			path, s.FormatVersion, s.Profile.Version, FormatVersion, guarantee.ProfileVersion)
	}
	if err := yaml.UnmarshalStrict(content, s); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i := range s.Nodes {
		if node := &s.Nodes[i]; node.FeatureGates == nil {
			node.FeatureGates = s.FeatureGates[node.Name]
			delete(s.FeatureGates, node.Name)
		}
	}
	if len(s.FeatureGates) > 0 {
		return nil, fmt.Errorf("%s: featureGates has a node that is not in nodes, or has its gates there too", path)
	}
	return s, nil
}

// audit gathers the ways in which a bundle is not what it says.
type audit struct {
	dir artifacts.Dir
	old *formatOne
	// version is the profile's.
	version int
	flaws   []string
}

func (a *audit) flaw(format string, args ...any) {
	a.flaws = append(a.flaws, fmt.Sprintf(format, args...))
}

// Verify judges the bundle's histories again, and returns every way in which
// its files, its statement or its reports differ from them. newer is what rules find
// in them that came after the bundle was made.
func Verify(dir artifacts.Dir, s *Statement) (flaws, newer []string) {
	a := &audit{dir: dir, version: s.Profile.Version}
	if s.FormatVersion > 1 {
		return a.verify(s), nil
	}
	if name, has := newerHistory(dir, s); has {
		return []string{"the statement has formatVersion 1, but " + name + " is of a later format"}, nil
	}
	a.old = &formatOne{}
	flaws = a.verify(s)
	return flaws, a.old.newer
}

func (a *audit) verify(s *Statement) (flaws []string) {
	files, err := digests(a.dir)
	if err != nil {
		return []string{err.Error()}
	}
	a.checkFiles(s.Files, files)
	if s.Notice != report.Notice {
		a.flaw("the notice was changed")
	}

	var nodes []string
	for _, node := range s.Nodes {
		if strings.ContainsAny(node.Name, `/\`) || slices.Contains(nodes, node.Name) {
			return append(a.flaws, fmt.Sprintf("the node name %q is not valid, or comes twice", node.Name))
		}
		nodes = append(nodes, node.Name)
	}
	// A history that is left over may be of a node that was dropped from the statement.
	for _, l := range required(s.Profile.Version, nodes...) {
		delete(files, report.HistoryPath(l.Guarantee.ID, l.Name()))
	}
	for _, name := range keysOf(files) {
		if strings.HasPrefix(name, report.HistoryDir+"/") {
			a.flaw("%s is of no node and spec in the statement", name)
		}
	}
	a.checkFindings(s.Findings, judge(a.dir, s.Profile.Version, nodes, len(s.Problems) > 0, a.old))
	if len(nodes) > 0 { // With none, set-up failed, and the reports hold no verdict.
		a.checkReports(s, nodes)
	}
	return a.flaws
}

func (a *audit) checkFiles(stated, found map[string]string) {
	for _, name := range keysOf(stated, found, map[string]string{report.LogFile: "", report.JSONFile: "", report.JUnitFile: ""}) {
		switch {
		case found[name] == "":
			a.flaw("%s is missing", name)
		case stated[name] == "":
			a.flaw("%s has no digest in the statement", name)
		case stated[name] != found[name]:
			a.flaw("%s was changed: its digest is not the stated one", name)
		}
	}
}

func keysOf[V comparable](all ...map[string]V) []string {
	keys := sets.New[string]()
	for _, m := range all {
		keys = keys.Union(sets.KeySet(m))
	}
	return sets.List(keys)
}

// expect compares a stated fact with the derived one.
func expect[V comparable](a *audit, what string, stated, derived V) {
	show := func(value V) string {
		if text := fmt.Sprintf("%+v", value); text != "" {
			return strconv.Quote(strings.Trim(text, "{}"))
		}
		return "nothing"
	}
	if stated != derived {
		a.flaw("%s is stated as %s, but the histories give %s", what, show(stated), show(derived))
	}
}

func expectEach[V comparable](a *audit, what string, stated, derived map[string]V) {
	for _, key := range keysOf(stated, derived) {
		expect(a, what+key, stated[key], derived[key])
	}
}

func (a *audit) expectResults(what string, stated, derived map[string]guarantee.Result) {
	for _, id := range keysOf(stated, derived) {
		if !a.old.agrees(id, stated[id], derived[id]) && (stated[id] != "" || !a.predates(id)) {
			expect(a, what+id, stated[id], derived[id])
		}
	}
}

// laterInvariants came with version 2 of the profile.
var laterInvariants = []string{invariant.ID(lifecycle.KubeletStaysUp), invariant.ID(lifecycle.StatusSettles), invariant.ID(lifecycle.NothingLeaks)}

// predates reports whether the bundle may be from before an invariant. One that is violated still changes the node's result.
func (a *audit) predates(id string) bool {
	return a.version == 1 && slices.Contains(laterInvariants, id)
}

func (a *audit) expectOutcome(what string, stated, derived Result) {
	as := map[Result]guarantee.Result{Success: guarantee.Held, Partial: guarantee.Inconclusive, Failure: guarantee.Violated}
	if !a.old.agrees("", as[stated], as[derived]) {
		expect(a, what, stated, derived)
	}
}

func (a *audit) checkFindings(stated, derived Findings) {
	expect(a, "the profile", stated.Profile.Name, derived.Profile.Name)
	a.expectOutcome("the profile's result", stated.Profile.Result, derived.Profile.Result)
	expect(a, "the version of Kubernetes", stated.Kubernetes, derived.Kubernetes)
	expect(a, "the kind of power cut", stated.PowerCut, derived.PowerCut)
	for i, d := range derived.Nodes {
		s, on := stated.Nodes[i], "on "+d.Name+", "
		a.expectOutcome(on+"the result", s.Result, d.Result)
		expect(a, on+"the machine", s.Machine, d.Machine)
		expect(a, on+"the kubelet", s.Kubelet+" "+s.KubeletDigest, d.Kubelet+" "+d.KubeletDigest)
		expect(a, on+"the optional features", s.Features.String(), d.Features.String())
		expectEach(a, on+"gate ", s.FeatureGates, d.FeatureGates)
		a.expectResults(on, s.Guarantees, d.Guarantees)
		statedExceptions, derivedExceptions := s.exceptions(), d.exceptions()
		if a.old != nil {
			forgiveRenamedBugs(s, d, statedExceptions, derivedExceptions)
		}
		expectEach(a, on, statedExceptions, derivedExceptions)
	}
}

// exceptions returns the skips and known bugs, without the wording that a later podproof may change.
func (n Node) exceptions() map[string]string {
	all := map[string]string{}
	for _, s := range n.Skips {
		all[strings.TrimSpace("the skip of "+guarantee.Text(s.Guarantee, s.Spec)+" "+s.Case)] = map[bool]string{true: "excused", false: "not excused"}[s.Excused]
	}
	for _, bug := range n.KnownBugs {
		all[bug.String()] = "listed"
	}
	return all
}

func (b KnownBug) String() string { return "bug " + b.ID + " of " + b.Guarantee }

// checkReports holds report.json and the JUnit file to the histories of the specs that they list.
func (a *audit) checkReports(s *Statement, nodes []string) {
	stored, err := report.ReadFile(a.dir.Path(report.JSONFile))
	if err != nil {
		a.flaw("%v", err)
		return
	}
	if !slices.Equal(stored.Problems, s.Problems) {
		a.flaw("%s and the statement differ on the run's problems", report.JSONFile)
	}
	if ran := cmp.Or(stored.ProfileVersion, 1); ran != s.Profile.Version {
		a.flaw("the profile's version is stated as %d, but the run was of version %d", s.Profile.Version, ran)
	}
	if stored.Product != s.Product {
		a.flaw("the product is stated as %q, but the run was of %q", s.Product, stored.Product)
	}
	ran := slices.DeleteFunc(required(s.Profile.Version, nodes...), func(l testbed.Listing) bool {
		_, err := os.Stat(a.dir.History(l))
		return err != nil && !stored.Lists(l.Guarantee.ID, l.Name())
	})
	again := a.dir.Report(ran)
	a.old.limit(again)
	derived := results(again)
	a.expectResults("in "+report.JSONFile+", ", results(stored), derived)

	var junit reporters.JUnitTestSuites
	content, err := os.ReadFile(a.dir.Path(report.JUnitFile))
	if err == nil {
		err = xml.Unmarshal(content, &junit)
	}
	if err != nil || len(junit.TestSuites) != 1 {
		a.flaw("%s is not podproof's JUnit: %v", report.JUnitFile, err)
		return
	}
	inJUnit := map[string]guarantee.Result{}
	for _, c := range junit.TestSuites[0].TestCases {
		if result := guarantee.Result(c.Status); c.Failure == nil && c.Error == nil && c.Skipped == nil {
			inJUnit[c.Name] = guarantee.Held
		} else if result != guarantee.Held {
			inJUnit[c.Name] = result
		}
	}
	maps.DeleteFunc(inJUnit, func(name string, _ guarantee.Result) bool { return !strings.Contains(name, ".") }) // The cases about the run itself.
	a.expectResults("in "+report.JUnitFile+", ", inJUnit, derived)
}

func results(rep *report.Report) map[string]guarantee.Result {
	byID := map[string]guarantee.Result{}
	for _, e := range rep.Guarantees {
		byID[e.ID] = e.Result
	}
	return byID
}
