package docs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/selftest/upstream"
)

func TestUpstreamSpecsPage(t *testing.T) {
	var covered, others []string
	total, count := 0, 0
	for _, specs := range upstream.Ledger {
		lines := strings.ReplaceAll(strings.Trim(fmt.Sprint(specs.Lines), "[]"), " ", ", ")
		item := fmt.Sprintf("%s (%s: %s).", specs.About, code(specs.File), lines)
		if total += len(specs.Lines); specs.By == "" {
			others = append(others, item+" "+specs.WhyNot)
			continue
		}
		count += len(specs.Lines)
		covered = append(covered, fmt.Sprintf("%s See [%s](guarantees.md#%s).", item, specs.By, slug(specs.By)))
	}
	if count*10 < total*9 {
		t.Errorf("only %d of %d specs are covered, and nine in ten must be", count, total)
	}
	p := newPage("Upstream's disruptive specs", "`internal/selftest/upstream/ledger.go`")
	p.paragraph("Kubernetes %s has %d specs for Linux that stop a kubelet, a container runtime or a node. A guarantee covers %d of them. "+
		"Each is named by its file under `test/`, and its line.", kubebuild.Version, total, count)
	p.paragraph("`make test` finds the specs in the pinned module, and fails if this list differs. It leaves out restarts that configure a kubelet before a spec has made a pod. " +
		"Which guarantee covers a spec is model-labelled. It counts only if one of ours puts a like pod through a like fault. " +
		"The guarantees about huge pages and memory QoS need `--vm`, or for the latter a host with cgroup v2.")
	p.heading(2, "Covered")
	p.list(covered...)
	p.heading(2, "Not covered")
	p.list(others...)
	p.expect(t, "upstream-specs.md")
}

func TestTheLedgerHasEachDisruptiveSpecOfThePinnedRelease(t *testing.T) {
	source, err := kubebuild.Module{Dir: "."}.Upstream(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var found, listed []string
	for _, suite := range upstreamSuites {
		found = append(found, disruptiveSpecs(t, source, suite)...)
	}
	for _, specs := range upstream.Ledger {
		if _, known := guarantee.Find(specs.By); known == (specs.WhyNot != "") {
			t.Errorf("%s of %s needs either a guarantee or a reason", specs.About, specs.File)
		}
		for _, line := range specs.Lines {
			listed = append(listed, fmt.Sprint(specs.File, ":", line))
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(found))); diff != "" {
		t.Errorf("the ledger is not of the pinned release (-ledger +module):\n%s", diff)
	}
}
