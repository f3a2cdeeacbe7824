package runner

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/artifacts"
	"github.com/podproof/podproof/internal/testbed"
)

// usualTime stands for the time of a spec that does not say how long it takes.
const usualTime = 12 * time.Second

func (j *job) takeShard() error {
	if j.Shard == "" {
		return nil
	}
	before, after, _ := strings.Cut(j.Shard, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	switch {
	case indexErr != nil || countErr != nil || index < 1 || index > count:
		return fmt.Errorf("--shard: %q is not I/N with I from 1 to N", j.Shard)
	case count > len(j.specs):
		return fmt.Errorf("--shard: %d shards are more than the %d specs selected", count, len(j.specs))
	}
	j.shard = &report.Shard{Index: index, Count: count, Selection: selectionDigest(j.specs)}
	j.specs = split(j.specs, count)[index-1]
	j.toRun = j.specs
	return nil
}

func selectionDigest(specs []testbed.Listing) string {
	var texts []string
	for _, l := range specs {
		texts = append(texts, l.Text())
	}
	slices.Sort(texts)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(texts, "\n"))))
}

// split deals the specs out, longest first, each to the shard with the least to do.
func split(specs []testbed.Listing, count int) [][]testbed.Listing {
	cost := func(l testbed.Listing) time.Duration { return cmp.Or(l.Takes, usualTime) }
	shards, loads := make([][]testbed.Listing, count), make([]time.Duration, count)
	for _, l := range slices.SortedFunc(slices.Values(specs), func(a, b testbed.Listing) int {
		return cmp.Or(cmp.Compare(cost(b), cost(a)), strings.Compare(a.Text(), b.Text()))
	}) {
		i := slices.Index(loads, slices.Min(loads))
		shards[i], loads[i] = append(shards[i], l), loads[i]+cost(l)
	}
	return shards
}

// findFailed makes the job that of the report in its artifacts folder, with
// only the selected specs that failed there left to run.
func (j *job) findFailed() error {
	if !j.RerunFailed {
		return nil
	}
	earlier, err := report.ReadFile(artifacts.Dir(j.Artifacts).Path(report.JSONFile))
	if err != nil {
		return fmt.Errorf("--rerun-failed needs the earlier run in the artifacts folder: %w", err)
	}
	if _, err := os.Stat(artifacts.Dir(j.Artifacts).Path(report.ConformanceFile)); err == nil {
		return fmt.Errorf("--rerun-failed: %s is a bundle, which is of one whole run", j.Artifacts)
	}
	failed := map[string]bool{}
	for _, e := range earlier.Guarantees {
		for _, spec := range e.Specs {
			text := guarantee.Text(e.ID, spec.Spec)
			if e.Invariant {
				text = spec.Spec
			}
			failed[text] = failed[text] || spec.Result == guarantee.Violated || spec.Result == guarantee.Inconclusive || j.Strict && spec.Result == guarantee.KnownBug
		}
	}
	j.shard = earlier.Shard
	j.toRun = slices.DeleteFunc(slices.Clone(j.specs), func(l testbed.Listing) bool { return !failed[l.Text()] })
	j.specs = slices.DeleteFunc(testbed.Listings(), func(l testbed.Listing) bool { return !earlier.Lists(l.Guarantee.ID, l.Name()) })
	// What a profile requires is now a matter of what the earlier run selected.
	if j.uncovered = nil; j.shard == nil {
		j.findUncovered()
	}
	return nil
}

func (j *job) loadBaseline() (err error) {
	j.baseline, err = readBaseline(j.Baseline, j.Artifacts)
	return err
}

// readBaseline reads a report, or that in a folder. It returns nil for no path.
func readBaseline(path, output string) (*report.Report, error) {
	if path == "" {
		return nil, nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = artifacts.Dir(path).Path(report.JSONFile)
	}
	baseline, err := report.ReadFile(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--baseline: %w", err)
	case resolved(path) == resolved(artifacts.Dir(output).Path(report.JSONFile)):
		return nil, fmt.Errorf("--baseline: %s would be overwritten by the new report; copy it elsewhere, or choose other --artifacts", path)
	case !baseline.Exercised():
		return nil, fmt.Errorf("--baseline: %s is of a run that exercised no guarantee", path)
	case baseline.Shard != nil && baseline.Shard.Count > 1:
		return nil, fmt.Errorf("--baseline: %s is one shard of a run; merge them with `podproof report`", path)
	}
	return baseline, nil
}
