package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision/cluster"
)

// job is a run whose options have been checked.
type job struct {
	Options
	// work is what the job does with its cluster. It reports whether any spec failed.
	work func(ctx context.Context, on stage, log *progress.Log, output *os.File) (failed bool, err error)
	// words, if set, are the command and the arguments that repeat the job, in place of "run".
	words []string
	// workers, if set, is how many of the default cluster's the job has use for.
	workers int
	// preface, if set, returns what to print before the summary.
	preface func(*report.Report) string
	// specs are those that the report covers, and toRun those of them that this run runs.
	specs, toRun []testbed.Listing
	profile      guarantee.Profile
	config       *cluster.Config
	gates        map[string]bool
	source       kubebuild.Source
	// kubeletVersion is that of --kubelet.
	kubeletVersion string
	dir            artifacts.Dir
	// earlier is the report that --rerun-failed goes by.
	baseline, earlier *report.Report
	shard             *report.Shard
	// repeated is set once --rerun-failed has replaced some of the earlier run's histories.
	repeated bool
	// cutShort is set once the run has been interrupted, or has run out of time.
	cutShort bool
	// uncovered are the guarantees that the named profile requires, and the selection leaves out.
	uncovered []string
}

func newJob(ctx context.Context, o Options) (*job, error) {
	j := &job{Options: o}
	j.work = j.runSuite
	return j, j.check(ctx, j.selectSpecs)
}

// check checks the options. choose sets the job's specs.
func (j *job) check(ctx context.Context, choose func() error) error {
	checks := []func() error{j.checkFlags, j.Existing.Check, choose, j.takeShard, j.findFailed, j.loadBaseline}
	if !j.Existing.Given() {
		checks = append(checks, j.loadConfig, func() error { return j.resolveBuild(ctx) }, j.parseGates)
	}
	if !j.DryRun {
		checks = append(checks, j.makeArtifacts)
	}
	for _, check := range checks {
		if err := check(); errors.Is(err, errCutShortEarly) {
			return err
		} else if err != nil {
			return Usage(err)
		}
	}
	return nil
}

// certifies reports whether the run tries each node in turn, and writes a bundle.
func (j *job) certifies() bool {
	return j.Profile == string(guarantee.Node)
}

func (j *job) selectSpecs() (err error) {
	j.specs, j.profile, err = j.apply(testbed.Listings())
	j.toRun = j.specs
	j.findUncovered()
	return err
}

// requires reports whether the user named a profile that has no verdict without a spec.
func (j *job) requires(l testbed.Listing) bool {
	return j.Profile != "" && j.profile.Requires(l.Guarantee) && j.profile.Runs(l.Guarantee, l.Spec)
}

func (j *job) findUncovered() {
	for _, l := range testbed.Listings() {
		if j.requires(l) && !slices.ContainsFunc(j.specs, func(selected testbed.Listing) bool { return selected.Text() == l.Text() }) {
			j.uncovered = append(j.uncovered, l.Guarantee.ID)
		}
	}
}

// coverage returns the problem that uncovered is, if it is one.
func (j *job) coverage() error {
	if slices.Sort(j.uncovered); len(j.uncovered) == 0 {
		return nil
	}
	return fmt.Errorf("profile %s requires guarantees that do not run in full: %s", j.profile, strings.Join(slices.Compact(j.uncovered), ", "))
}

func (j *job) makeArtifacts() (err error) {
	if j.dir, err = artifacts.Make(j.Artifacts); err != nil {
		return fmt.Errorf("--artifacts: %w", err)
	}
	return nil
}
