// Package selftest checks the suites themselves: that they catch each faulty build, and each known bug of a release.
package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/util/workqueue"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision"
	"github.com/podproof/podproof/internal/run"
	"github.com/podproof/podproof/internal/scenario/trial"
	"github.com/podproof/podproof/internal/selftest/mutant"
)

// noFault stands, among the names of mutants, for the run with none switched on.
const noFault = "no-fault"

// timeout bounds one run of some specs.
const timeout = time.Hour

// usual is the pinned release on nodes that are containers.
var usual mutant.Cluster

// Mutants runs each named mutant's spec with its fault on, and every spec with
// no fault on, on one cluster of each kind that they need. No names means all.
func Mutants(ctx context.Context, names []string, dir string, out io.Writer) (code int, err error) {
	mutants, err := chooseMutants(names)
	if err != nil {
		return 0, usage.Wrap(err)
	}
	withNoFault := len(names) == 0 || slices.Contains(names, noFault)
	byCluster := map[mutant.Cluster][]mutant.Mutant{}
	if withNoFault {
		byCluster[usual] = nil
	}
	for _, m := range mutants {
		byCluster[m.Cluster()] = append(byCluster[m.Cluster()], m)
	}
	results := map[string]report.Entry{}
	log := progress.New(out)
	for _, cluster := range slices.SortedFunc(maps.Keys(byCluster), func(a, b mutant.Cluster) int { return cmp.Compare(a.String(), b.String()) }) {
		err := onFaultyBuild(ctx, cluster, byCluster[cluster], dir, log, func(on provision.ReadyCluster, j *run.Job) {
			for i, result := range runMutants(ctx, on, byCluster[cluster], dir, log) {
				results[byCluster[cluster][i].Name] = result
			}
			// A scenario that fails with no fault would catch any.
			code = cmp.Or(code, tryWithNoFault(ctx, on, byCluster[cluster], dir, out))
			if withNoFault || cluster != usual {
				rep := runSpecs(ctx, on, j.Specs, j.Artifacts, log)
				_, _ = fmt.Fprintf(out, "\nWith no fault:\n%s", rep.Summary(j.Artifacts))
				code = cmp.Or(code, rep.ExitCode())
			}
		})
		if err != nil {
			return 0, err
		}
	}
	table, survivors := mutantTable(mutants, results)
	_, _ = fmt.Fprintf(out, "\n%s\nCaught %d of %s. Reports: %s\n", table, len(mutants)-survivors, english.Plural(len(mutants), "fault", ""), dir)
	if survivors > 0 && ctx.Err() == nil {
		code = report.ExitViolated
	}
	return code, context.Cause(ctx)
}

// onFaultyBuild lends a cluster of a release with its faults, and the job of running it with none.
// That job has every spec on the usual cluster, and only the mutants' guarantees on another.
func onFaultyBuild(ctx context.Context, cluster mutant.Cluster, mutants []mutant.Mutant, dir string, log *progress.Log, use func(provision.ReadyCluster, *run.Job)) error {
	options := run.Options{Options: provision.Options{UpgradeFrom: kubebuild.Version}, Timeout: timeout, Artifacts: filepath.Join(dir, noFault)}
	if cluster != usual {
		options.Options, options.Artifacts = provision.Options{Kubernetes: cluster.Release, VM: cluster.VM}, options.Artifacts+"-"+cluster.String()
		for _, m := range mutants {
			options.Focus = append(options.Focus, m.Guarantee)
		}
	}
	j, err := run.New(ctx, options)
	if err != nil {
		return err
	}
	// As with any build of the user's, its own kubelet serves for the priority gates.
	j.Request.Kubernetes = "mutants"
	j.Request.Source.Release = func(ctx context.Context, store cache.Dir, log *progress.Log) (kubebuild.Release, error) {
		return mutant.Build(ctx, cluster.Release, store, log)
	}
	provider, err := j.Request.Provider(ctx)
	if err != nil {
		return err
	}
	defer provider.Close()
	defer func() { _ = provider.TearDown(ctx) }()
	on, err := provider.SetUp(ctx, log)
	if err == nil {
		use(on, j)
	}
	return err
}

func chooseMutants(names []string) ([]mutant.Mutant, error) {
	for _, name := range names {
		if name != noFault && !slices.ContainsFunc(mutant.All(), func(m mutant.Mutant) bool { return m.Name == name }) {
			return nil, fmt.Errorf("there is no mutant %q; docs/reference/faulty-builds.md lists them", name)
		}
	}
	return slices.DeleteFunc(mutant.All(), func(m mutant.Mutant) bool { return len(names) > 0 && !slices.Contains(names, m.Name) }), nil
}

// runMutants runs as many at once as there are workers. A fault acts only in
// its own namespaces, and the leases keep their specs apart.
func runMutants(ctx context.Context, on provision.ReadyCluster, mutants []mutant.Mutant, dir string, log *progress.Log) []report.Entry {
	results := make([]report.Entry, len(mutants))
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), len(on.Target.Workers)+1, len(mutants), func(i int) {
		m := mutants[i]
		faulty := on
		faulty.Target.Prefix = m.NamespacePrefix()
		rep := runMutant(ctx, faulty, m, filepath.Join(dir, m.Name))
		results[i] = rep.Guarantees[slices.IndexFunc(rep.Guarantees, func(e report.Entry) bool { return e.ID == m.Guarantee })]
		log.Printf("%-14s  %s under %s", results[i].Result, m.Guarantee, m.Name)
	})
	return results
}

// runMutant runs a mutant's spec or scenario. The cluster's prefix says whether its fault is on.
func runMutant(ctx context.Context, on provision.ReadyCluster, m mutant.Mutant, dir string) *report.Report {
	specs := slices.DeleteFunc(testbed.Listings(), func(l testbed.Listing) bool { return l.Text() != guarantee.Text(m.Guarantee, m.Spec) })
	if m.Scenario != "" {
		loaded, err := mutant.LoadScenario(m.Scenario)
		utilruntime.Must(err) // The compiler embedded it, and a test loads it.
		specs = []testbed.Listing{trial.Listing(m.Scenario, loaded)}
		on = trial.On(on, specs[0], loaded)
	}
	return runSpecs(ctx, on, specs, dir, progress.New(io.Discard))
}

// tryWithNoFault runs each of the mutants' scenarios once, and returns the exit code of one that did not pass.
func tryWithNoFault(ctx context.Context, on provision.ReadyCluster, mutants []mutant.Mutant, dir string, out io.Writer) (code int) {
	tried := map[string]bool{"": true}
	for _, m := range mutants {
		if tried[m.Scenario] {
			continue
		}
		tried[m.Scenario] = true
		path := filepath.Join(dir, noFault+"-"+m.Scenario)
		if rep := runMutant(ctx, on, m, path); rep.ExitCode() != report.ExitOK {
			_, _ = fmt.Fprintf(out, "\nThe scenario %s, with no fault:\n%s", m.Scenario, rep.Summary(path))
			code = rep.ExitCode()
		}
	}
	return code
}

// runSpecs runs specs on the cluster, with artifacts of their own.
func runSpecs(ctx context.Context, on provision.ReadyCluster, specs []testbed.Listing, path string, log *progress.Log) *report.Report {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	dir, problem := artifacts.Make(path)
	if problem != nil {
		dir = artifacts.Dir(path)
	}
	if problem = errors.Join(problem, dir.Clear()); problem == nil {
		problem = run.Alone(ctx, on, specs, dir, log)
	}
	rep := dir.Report(specs)
	rep.AddProblem(problem)
	dir.Write(rep)
	return rep
}

// mutantTable is the Markdown table of the docs.
func mutantTable(mutants []mutant.Mutant, results map[string]report.Entry) (table string, survivors int) {
	table = "| Mutant | In | Fault | Guarantee | Result | Symptom |\n|---|---|---|---|---|---|\n"
	for _, m := range mutants {
		if results[m.Name].Result != guarantee.Violated {
			survivors++
		}
		table += fmt.Sprintf("| `%s` | %s | %s | `%s` | %s | %s |\n", m.Name, m.Component, m.Fault, m.Guarantee, results[m.Name].Result, firstSymptom(results[m.Name]))
	}
	return table, survivors
}

func firstSymptom(e report.Entry) string {
	for _, spec := range e.Specs {
		for _, f := range spec.Findings() {
			if f.Bug == nil {
				return f.Symptom
			}
		}
	}
	return ""
}
