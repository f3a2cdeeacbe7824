package bundle

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
	_ "github.com/podproof/podproof/suites"
)

// sample is a real bundle of format 1, of one node that was really rebooted.
type sample struct {
	t   *testing.T
	dir artifacts.Dir
	*Statement
}

// samples are real bundles, one of each format.
var samples = []string{"format-1", "format-2"}

func openSample(t *testing.T, name string) sample {
	t.Helper()
	s := sample{t: t, dir: artifacts.Dir(t.TempDir())}
	_, err := command.Run(t.Context(), "tar", "-xzf", "testdata/"+name+".tar.gz", "-C", string(s.dir))
	s.must(err)
	s.Statement, err = Read(s.dir)
	s.must(err)
	return s
}

func (s sample) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s sample) history(id, spec string) string {
	return report.HistoryPath(id, spec+"@"+s.Nodes[0].Name)
}

func (s sample) edit(name, old, replacement string) {
	s.t.Helper()
	content, err := os.ReadFile(s.dir.Path(name))
	if !bytes.Contains(content, []byte(old)) {
		err = errors.Join(err, errors.New(name+" has no "+old))
	}
	s.must(errors.Join(err, os.WriteFile(s.dir.Path(name), bytes.ReplaceAll(content, []byte(old), []byte(replacement)), 0o644)))
}

func TestTheFormat1SampleVerifies(t *testing.T) {
	s := openSample(t, "format-1")
	if flaws, _ := Verify(s.dir, s.Statement); len(flaws) > 0 || s.Profile.Result != Success || s.PowerCut != "real" || s.Nodes[0].Kernel == "" {
		t.Errorf("it says %+v and %s, and has the flaws %q", s.Profile, s.PowerCut, flaws)
	}
}

func TestWhatNewerRulesFindIsNoFlawOfAnOldBundle(t *testing.T) {
	for name, old := range map[string]bool{"format-1": true, "format-2": false} {
		s := openSample(t, name)
		// No rule of format 1 minds a running pod that is Pending.
		s.edit(s.history("ports.conflict-rules", "pairs"), `"phase":"Running"`, `"phase":"Pending"`)
		var err error
		s.Files, err = digests(s.dir)
		s.must(err)
		flaws, newer := Verify(s.dir, s.Statement)
		if shown := strings.Contains(strings.Join(newer, "\n"), "violated: invariant.phase-follows-containers"); shown != old || (len(flaws) == 0) != old {
			t.Errorf("%s has the flaws %q, and newer rules find %q", name, flaws, newer)
		}
	}
}

func TestWhatANewerRuleFindsInAGuaranteeIsShownApartToo(t *testing.T) {
	s := openSample(t, "format-1")
	s.edit(s.history("restart.catches-up", "kubelet-restart"), `"lastState":{"terminated"`, `"lastState":{"waiting"`)
	var err error
	s.Files, err = digests(s.dir)
	s.must(err)
	if flaws, newer := Verify(s.dir, s.Statement); len(flaws) > 0 || !strings.Contains(strings.Join(newer, "\n"), "violated: restart.catches-up") {
		t.Errorf("it has the flaws %q, and newer rules find %q", flaws, newer)
	}
}

func TestANewBundleCannotClaimTheOldRules(t *testing.T) {
	s := openSample(t, "format-2")
	s.FormatVersion = 1
	if flaws, _ := Verify(s.dir, s.Statement); len(flaws) != 1 || !strings.Contains(flaws[0], "of a later format") {
		t.Errorf("the flaws are %q", flaws)
	}
}

func TestAStatementIsReadAsItWasWritten(t *testing.T) {
	s := openSample(t, "format-2")
	if flaws, newer := Verify(s.dir, s.Statement); len(flaws)+len(newer) > 0 || s.Profile.Result != Success {
		t.Errorf("it says %+v, has the flaws %q, and newer rules find %q", s.Profile, flaws, newer)
	}
	s.must(Write(s.dir, &report.Report{Product: s.Product}, s.Findings))
	again, err := Read(s.dir)
	s.must(err)
	if flaws, _ := Verify(s.dir, again); len(flaws) > 0 || len(again.Nodes) != 1 {
		t.Errorf("it has %d nodes, and the flaws %q", len(again.Nodes), flaws)
	}
}

func TestAChangedFileIsCaughtByItsDigest(t *testing.T) {
	s := openSample(t, "format-1")
	s.edit(s.history("ports.conflict-rules", "pairs"), "Container started", "Container STARTED")
	if flaws, _ := Verify(s.dir, s.Statement); len(flaws) != 1 || !strings.Contains(flaws[0], "was changed") {
		t.Errorf("the flaws are %q", flaws)
	}
}

func TestForgeriesWithFreshDigestsAreCaught(t *testing.T) {
	const id, spec = "reboot.init-order", "power-cut"
	for name, tc := range map[string]struct {
		forge func(sample)
		want  string
	}{
		"a guarantee is removed": {func(s sample) {
			s.must(os.Remove(s.dir.Path(s.history(id, spec))))
			delete(s.Nodes[0].Guarantees, id)
		}, `the histories give "partial"`},
		"a history is replaced by a skip": {func(s sample) {
			s.edit(s.history(id, spec), `"end":{}`, `"end":{"notApplicable":"trust me"}`)
		}, `the histories give "partial"`},
		"a history is another spec's": {func(s sample) {
			s.must(os.Rename(s.dir.Path(s.history("reboot.restart-count", spec)), s.dir.Path(s.history(id, spec))))
		}, id + ` is stated as "held", but the histories give "inconclusive"`},
		"a history is another kubelet's": {func(s sample) {
			s.edit(s.history(id, spec), s.Nodes[0].KubeletDigest, "sha256:other")
		}, `the histories give "partial"`},
		"a violation is stated as held": {func(s sample) {
			s.edit(s.history(id, spec), `"container":"first","run":2`, `"container":"main","run":2`)
		}, `the histories give "failure"`},
		"a known bug is hidden": {func(s sample) {
			s.Nodes[0].KnownBugs, s.Nodes[0].Guarantees["restart.unready-stays-unready"] = nil, guarantee.Held
		}, "bug 142305 of restart.unready-stays-unready"},
		"the node is dropped":     {func(s sample) { s.Nodes = nil }, "is of no node and spec"},
		"the product is edited":   {func(s sample) { s.Product = "Other" }, "the product is stated"},
		"the version is raised":   {func(s sample) { s.Profile.Version++ }, `the histories give "partial"`},
		"the version is dropped":  {func(s sample) { s.Profile.Version = 0 }, "the profile's version"},
		"the kernel is edited":    {func(s sample) { s.Nodes[0].Kernel = "7.0" }, "the machine"},
		"the power cut is edited": {func(s sample) { s.PowerCut = map[string]string{"real": "simulated", "simulated": "real"}[s.PowerCut] }, "the kind of power cut"},
		"the report is edited":    {func(s sample) { s.edit(report.JSONFile, `"known-bug"`, `"held"`) }, "in report.json, "},
		"JUnit is edited":         {func(s sample) { s.edit(report.JUnitFile, `status="known-bug"`, `status="held"`) }, "in junit_01.xml, "},
	} {
		for _, format := range samples {
			t.Run(format+", "+name, func(t *testing.T) {
				t.Parallel()
				s := openSample(t, format)
				tc.forge(s)
				var err error
				s.Files, err = digests(s.dir)
				s.must(err)
				found, _ := Verify(s.dir, s.Statement)
				if flaws := strings.Join(found, "\n"); !strings.Contains(flaws, tc.want) {
					t.Errorf("the flaws lack %q:\n%s", tc.want, flaws)
				}
			})
		}
	}
}

func TestAStatementThatCannotBeTrustedIsNotRead(t *testing.T) {
	valid, err := yaml.Marshal(Statement{FormatVersion: FormatVersion})
	if err != nil {
		t.Fatal(err)
	}
	for content, want := range map[string]string{
		"":                                 "formatVersion 0",
		"formatVersion: 3\nsigned: true":   "formatVersion 3",
		string(valid) + "result: success":  `unknown field "result"`,
		string(valid) + "product: another": "already set",
	} {
		dir := artifacts.Dir(t.TempDir())
		if err := os.WriteFile(dir.Path(report.ConformanceFile), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestANodeIsDescribedInWords(t *testing.T) {
	for want, node := range map[string]Node{
		"a: success, with 0 skips and no known bug":        {},
		"a: success, with 1 skip and the known bug 1":      {Skips: []Skip{{}}, KnownBugs: []KnownBug{{ID: "1"}, {ID: "1"}}},
		"a: success, with 0 skips and the known bugs 1, 2": {KnownBugs: []KnownBug{{ID: "2"}, {ID: "1"}}},
	} {
		if node.Name, node.Result = "a", Success; node.String() != want {
			t.Errorf("got %q, want %q", node, want)
		}
	}
}

func TestAStatementPutsTheResultsFirstAndSaysWhatDidNotRun(t *testing.T) {
	s := openSample(t, "format-1")
	name := s.Nodes[0].Name
	s.must(os.Remove(s.dir.Path(s.history("ports.conflict-rules", "pairs"))))
	s.must(os.Remove(s.dir.Path(s.history("runonce.policy-matrix", "power-cut"))))
	rep := s.dir.Report(slices.DeleteFunc(required(1, name), func(l testbed.Listing) bool { return !history.Ended(s.dir.History(l)) }))
	s.dir.Write(rep)
	s.must(Write(s.dir, rep, Judge(s.dir, 1, []string{name}, false)))

	content, err := os.ReadFile(s.dir.Path(report.ConformanceFile))
	s.must(err)
	results, _, _ := strings.Cut(string(content), "featureGates:")
	for _, want := range []string{"ports.conflict-rules: not-run", "runonce.policy-matrix: partly-run", "result: partial", "knownBugs:"} {
		if !strings.Contains(results, want) {
			t.Errorf("%q is not before the gates", want)
		}
	}
	again, err := Read(s.dir)
	s.must(err)
	if flaws, _ := Verify(s.dir, again); len(flaws) > 0 || len(again.Nodes[0].FeatureGates) == 0 {
		t.Errorf("it has the flaws %q, and %d gates", flaws, len(again.Nodes[0].FeatureGates))
	}
}

func TestFormat1CalledWhatDidNotRunInconclusive(t *testing.T) {
	s := openSample(t, "format-1")
	s.must(os.Remove(s.dir.Path(s.history("ports.conflict-rules", "pairs"))))
	s.Nodes[0].Guarantees["ports.conflict-rules"] = guarantee.Inconclusive
	flaws, _ := Verify(s.dir, s.Statement)
	if all := strings.Join(flaws, "\n"); strings.Contains(all, "on "+s.Nodes[0].Name+", ports.conflict-rules is stated") {
		t.Errorf("the flaws are:\n%s", all)
	}
}
