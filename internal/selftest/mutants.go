// Package selftest checks the suites themselves: that they catch each faulty build, and each known bug of a release.
package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/util/workqueue"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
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

// Mutants runs each named mutant's spec with its fault on, and every spec with
// no fault on, all on one cluster of the faulty build. No names means all.
func Mutants(ctx context.Context, names []string, dir string, out io.Writer) (int, error) {
	mutants, err := chooseMutants(names)
	if err != nil {
		return 0, usage.Wrap(err)
	}
	j, err := run.New(ctx, run.Options{Options: provision.Options{UpgradeFrom: kubebuild.Version}, Timeout: timeout, Artifacts: filepath.Join(dir, noFault)})
	if err != nil {
		return 0, err
	}
	// As with any build of the user's, its own kubelet serves for the priority gates.
	j.Request.Kubernetes, j.Request.Source.Release = "mutants", mutant.Build
	provider, err := j.Request.Provider(ctx)
	if err != nil {
		return 0, err
	}
	defer provider.Close()
	defer func() { _ = provider.TearDown(ctx) }()
	log := progress.New(out)
	on, err := provider.SetUp(ctx, log)
	if err != nil {
		return 0, err
	}

	results := runMutants(ctx, on, mutants, dir, log)
	// A scenario that fails with no fault would catch any.
	code := tryWithNoFault(ctx, on, mutants, dir, out)
	if len(names) == 0 || slices.Contains(names, noFault) {
		rep := runSpecs(ctx, on, j.Specs, j.Artifacts, log)
		_, _ = fmt.Fprintf(out, "\nWith no fault:\n%s", rep.Summary(j.Artifacts))
		code = cmp.Or(code, rep.ExitCode())
	}
	table, survivors := mutantTable(mutants, results)
	_, _ = fmt.Fprintf(out, "\n%s\nCaught %d of %s. Reports: %s\n", table, len(mutants)-survivors, english.Plural(len(mutants), "fault", ""), dir)
	if survivors > 0 && ctx.Err() == nil {
		code = report.ExitViolated
	}
	return code, context.Cause(ctx)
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
func mutantTable(mutants []mutant.Mutant, results []report.Entry) (table string, survivors int) {
	table = "| Mutant | In | Fault | Guarantee | Result | Symptom |\n|---|---|---|---|---|---|\n"
	for i, m := range mutants {
		if results[i].Result != guarantee.Violated {
			survivors++
		}
		table += fmt.Sprintf("| `%s` | %s | %s | `%s` | %s | %s |\n", m.Name, m.Component, m.Fault, m.Guarantee, results[i].Result, firstSymptom(results[i]))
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
