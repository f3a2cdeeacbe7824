package run

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
)

func TestShardsHoldEachSpecOnceInAnyOrderOfRegistration(t *testing.T) {
	all, backwards := testbed.Listings(), testbed.Listings()
	slices.Reverse(backwards)
	for count := 1; count <= len(all); count++ {
		shards, again := split(all, count), split(backwards, count)
		if got := textsOf(slices.Concat(shards...)); !slices.Equal(got, textsOf(all)) {
			t.Fatalf("%d shards hold %v", count, got)
		}
		for i, shard := range shards {
			if len(shard) == 0 || !slices.Equal(textsOf(shard), textsOf(again[i])) {
				t.Fatalf("shard %d/%d is %v, and then %v", i+1, count, textsOf(shard), textsOf(again[i]))
			}
		}
	}
}

// storedShards returns a part with a real history, and one whose only spec never ran.
func storedShards(t *testing.T, change func(second *report.Report)) (first, second string) {
	t.Helper()
	first, _ = storeRun(t, asRecorded)
	second = t.TempDir()
	one := report.New([]report.Spec{artifacts.Dir(first).Judge(storedID, storedSpec)})
	two := report.New([]report.Spec{report.Unjudged("ports.conflict-rules", "pairs", "")})
	one.Shard, two.Shard = &report.Shard{Index: 1, Count: 2}, &report.Shard{Index: 2, Count: 2}
	change(two)
	artifacts.Dir(first).Write(one)
	artifacts.Dir(second).Write(two)
	return first, second
}

func TestMergingJudgesTheHistoriesAndNotTheReports(t *testing.T) {
	first, second := storedShards(t, func(rep *report.Report) { rep.Guarantees[0].Result, rep.Guarantees[0].Specs[0].Result = "held", "held" })
	whole := t.TempDir()
	var out strings.Builder
	code, err := Merge(t.Context(), StoredOptions{Paths: []string{second, first}, Artifacts: whole}, &out)
	if err != nil || code != report.ExitNoVerdict || !strings.Contains(out.String(), "1 inconclusive, 1 known-bug") {
		t.Errorf("exit %d, %v:\n%s", code, err, &out)
	}
	if _, err := os.Stat(artifacts.Dir(whole).Path(report.HistoryPath(storedID, storedSpec))); err != nil {
		t.Error(err)
	}
}

func TestMergingRefusesWhatIsNotOneWholeRun(t *testing.T) {
	for want, change := range map[string]func(*report.Report){
		"one is of 2 shards":   func(r *report.Report) { r.Shard.Count = 3 },
		"both are shard 1/2":   func(r *report.Report) { r.Shard.Index = 1 },
		"shard 2/2 is missing": func(r *report.Report) { r.Shard.Index = 7 },
		"different selections": func(r *report.Report) { r.Shard.Selection = "other" },
		`the other on "v1.2"`:  func(r *report.Report) { r.Kubernetes = "v1.2" },
		"different kubelets":   func(r *report.Report) { r.Guarantees[0].Kubelets = []report.Kubelet{{Digest: "other"}} },
	} {
		first, second := storedShards(t, change)
		_, err := Merge(t.Context(), StoredOptions{Paths: []string{first, second}, Artifacts: t.TempDir()}, io.Discard)
		if !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNoInputIsOverwritten(t *testing.T) {
	first, second := storedShards(t, func(*report.Report) {})
	_, mergeErr := Merge(t.Context(), StoredOptions{Paths: []string{first, second}, Artifacts: first + "/."}, io.Discard)
	_, baselineErr := readBaseline(first, first)
	for _, err := range []error{mergeErr, baselineErr} {
		if err == nil || !strings.Contains(err.Error(), "would be overwritten") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRerunRepeatsOnlyWhatFailed(t *testing.T) {
	dir, _ := storeRun(t, asRecorded)
	artifacts.Dir(dir).Write(report.New([]report.Spec{artifacts.Dir(dir).Judge(storedID, storedSpec), report.Unjudged("ports.conflict-rules", "pairs", "")}))
	for strict, want := range map[bool]int{false: 1, true: 2} {
		j, err := New(t.Context(), Options{RerunFailed: true, Strict: strict, Artifacts: dir, Timeout: time.Hour})
		if err != nil {
			t.Fatal(err)
		}
		if got := textsOf(j.ToRun); len(j.Specs) != 2 || len(got) != want || got[0] != "ports.conflict-rules pairs" {
			t.Errorf("with strict=%t it repeats %v of %v", strict, got, textsOf(j.Specs))
		}
	}
}

func TestRerunTestsWhatTheEarlierRunTested(t *testing.T) {
	for _, flag := range []string{"--kubelet mine", "--in-cluster"} {
		dir := storeTwoSpecs(t, "podproof run "+flag).dir
		_, err := New(t.Context(), Options{RerunFailed: true, Artifacts: dir, Timeout: time.Hour})
		if !usage.Is(err) || !strings.Contains(err.Error(), "without "+strings.Fields(flag)[0]) {
			t.Errorf("after a run with %s: got %v", flag, err)
		}
	}
}

func TestOneOfAKindIsSingular(t *testing.T) {
	_, shardErr := New(t.Context(), Options{Selection: Selection{Focus: []string{"conflict-rules"}}, Shard: "1/2", Timeout: time.Hour})
	first, _ := storedShards(t, func(*report.Report) {})
	_, mergeErr := Merge(t.Context(), StoredOptions{Paths: []string{first}, Artifacts: t.TempDir()}, io.Discard)
	for want, err := range map[string]error{"the 1 spec selected": shardErr, "only 1 part was given": mergeErr} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
