package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision"
)

// Job is one use of a cluster, from the options to the report.
type Job struct {
	Options
	// Specs are those that the report covers, and ToRun those of them that this run runs.
	Specs, ToRun []testbed.Listing
	// Work is what the job does with its cluster. It reports whether any spec failed.
	Work func(ctx context.Context, on provision.ReadyCluster, log *progress.Log, output io.Writer) (failed bool, err error)
	// Words are the command and the arguments that repeat the job.
	Words []string
	// Preface, if set, returns what to print before the summary.
	Preface func(*report.Report) string
	// Request and Dir are set by Prepare.
	Request *provision.Request
	Dir     artifacts.Dir

	// earlier is the report that --rerun-failed goes by.
	baseline, earlier *report.Report
	shard             *report.Shard
	// unselected are the specs that neither this run nor its other shards have.
	unselected []testbed.Listing
	// repeated names the specs whose histories --rerun-failed has replaced.
	repeated []string
	// first are the specs that are relevant to a change, and notice says why they are not the only ones.
	first  []string
	notice string
	// onViolation stops a run of --fail-fast.
	onViolation func(spec string)
}

// New returns the job of `podproof run`.
func New(ctx context.Context, o Options) (*Job, error) {
	j := &Job{Options: o, Words: []string{"run"}}
	j.Work = j.RunSuite
	for _, check := range []func() error{j.Check, j.selectSpecs, j.takeShard, j.findFailed, j.LoadBaseline} {
		if err := check(); err != nil {
			return nil, usage.Wrap(err)
		}
	}
	workers := 0
	for _, l := range j.ToRun {
		workers += l.Workers
	}
	if j.certifies() {
		workers = 1 // Each worker runs every spec, and they are all alike.
	}
	if err := j.Prepare(ctx, workers); err != nil {
		return nil, err
	}
	j.findRelevant()
	return j, nil
}

// Prepare reads what the options say of the cluster, and makes the artifacts folder.
// workers is the most that the job can keep busy.
func (j *Job) Prepare(ctx context.Context, workers int) (err error) {
	if j.Request, err = j.Resolve(ctx, j.ToRun, workers); err != nil || j.DryRun {
		return err
	}
	j.Dir, err = makeArtifacts(j.Artifacts)
	return err
}

func makeArtifacts(path string) (artifacts.Dir, error) {
	dir, err := artifacts.Make(path)
	if err != nil {
		return "", usage.Wrap(fmt.Errorf("--artifacts: %w", err))
	}
	return dir, nil
}

func (j *Job) selectSpecs() (err error) {
	j.Specs, err = j.apply(testbed.Listings())
	j.ToRun, j.unselected = j.Specs, allBut(j.Specs)
	return err
}

// LoadBaseline reads --baseline, if that is given.
func (j *Job) LoadBaseline() (err error) {
	j.baseline, err = readBaseline(j.Baseline, j.Artifacts)
	return err
}

func allBut(specs []testbed.Listing) []testbed.Listing {
	return slices.DeleteFunc(testbed.Listings(), func(l testbed.Listing) bool {
		return slices.ContainsFunc(specs, func(other testbed.Listing) bool { return other.Text() == l.Text() })
	})
}

// coverage fails if the named profile requires a spec that is left out, or is among skipped.
func (j *Job) coverage(skipped []testbed.Listing) error {
	profile := guarantee.Profile(j.Profile)
	var ids []string
	for _, l := range slices.Concat(j.unselected, skipped) {
		if profile != "" && profile.Requires(l.Guarantee) && profile.Runs(l.Guarantee, l.Spec) {
			ids = append(ids, l.Guarantee.ID)
		}
	}
	if slices.Sort(ids); len(ids) == 0 {
		return nil
	}
	return fmt.Errorf("profile %s requires guarantees that do not run in full: %s", profile, strings.Join(slices.Compact(ids), ", "))
}
