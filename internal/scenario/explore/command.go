package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision"
	"github.com/podproof/podproof/internal/run"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/internal/scenario/trial"
)

// Options are the flags of `podproof explore`.
type Options struct {
	run.Options
	Seed     uint64
	Duration time.Duration
	// Print, if set, is the number of a scenario to print, in place of running any.
	Print int
	// Faults, if set, are the only ones to inject.
	Faults []string
	// Sweep, if set, is a file to run at each of its crash points, in place of generating any.
	Sweep string
}

// trialTimeout bounds one scenario.
const trialTimeout = 15 * time.Minute

// Explore does `podproof explore` and returns its exit code.
func Explore(ctx context.Context, o Options, out io.Writer) (int, error) {
	if o.Duration <= 0 {
		return 0, usage.Wrap(fmt.Errorf("--duration: %s is not a positive duration", o.Duration))
	}
	if err := o.Check(); err != nil {
		return 0, usage.Wrap(err)
	}
	if o.Sweep != "" {
		return o.sweepFile(ctx, out)
	}
	faults, err := o.chooseFaults(o.available()...)
	if err != nil {
		return 0, usage.Wrap(err)
	}
	if o.Print > 0 {
		source, err := kubebuild.Resolve(ctx, o.Kubernetes)
		if err == nil {
			_, _ = io.WriteString(out, generate(o.Seed, o.Print, history.Component{Version: source.Version}, faults).YAML())
		}
		return report.ExitOK, usage.Wrap(err)
	}
	words := []string{"--seed", strconv.FormatUint(o.Seed, 10), "--duration", o.Duration.String()}
	return o.do(ctx, withEach(faults), words, out, func(ctx context.Context, j *run.Job, cluster trials, log *progress.Log) ([]string, string, error) {
		search := &Search{
			Seed: o.Seed, Duration: o.Duration, Strict: o.Strict, Release: history.Component{Version: cluster.on.Version}, Faults: faults, Log: log,
			Cluster: cluster, Workers: len(cluster.on.Target.Workers), Explorers: cmp.Or(o.Procs, runtime.NumCPU()),
		}
		log.Printf("Exploring for %s from seed %d", o.Duration, o.Seed)
		problem := search.Run(ctx)
		summary, err := search.Write(j.Artifacts, func(file string) string {
			return o.CommandLine("try", file, "--artifacts", strings.TrimSuffix(file, ".yaml"))
		})
		return sets.List(search.kept), summary, errors.Join(problem, err)
	})
}

// available leaves out the faults that need a flag which was not given. A command that was written before there were such faults still runs.
func (o Options) available() []fault.Fault {
	return slices.DeleteFunc(fault.InScenarios(), func(f fault.Fault) bool {
		hazard := guarantee.Hazard(f.Consent.Word)
		return f == fault.KubeletSwap && o.UpgradeFrom == "" || o.Existing.Given() && hazard.Optional() && !o.Existing.Allows(hazard)
	})
}

// chooseFaults returns those of --fault, in the table's order, or else the usual ones.
func (o Options) chooseFaults(usual ...fault.Fault) ([]fault.Fault, error) {
	for _, name := range o.Faults {
		switch err := scenario.CheckFault(name); {
		case err != nil:
			return nil, err
		case name == scenario.NoFault:
			return nil, errors.New("--fault: explore needs a fault other than none")
		case name == fault.KubeletSwap.Name && o.UpgradeFrom == "":
			return nil, fmt.Errorf("--fault: %s needs %s", name, fault.KubeletSwap.Needs)
		}
	}
	if len(o.Faults) == 0 {
		return usual, nil
	}
	return slices.DeleteFunc(fault.InScenarios(), func(f fault.Fault) bool { return !slices.Contains(o.Faults, f.Name) }), nil
}

// work returns the names of the runs that the report is to have, and a summary of them all.
type work func(context.Context, *run.Job, trials, *progress.Log) (runs []string, summary string, err error)

// do does work on a cluster that has the consent which a scenario needs.
func (o Options) do(ctx context.Context, consent scenario.Scenario, words []string, out io.Writer, work work) (int, error) {
	hazardous := trial.Listing("generated", consent)
	j := &run.Job{Options: o.Options, ToRun: []testbed.Listing{hazardous}, Words: slices.Concat([]string{"explore"}, words, run.Flag("fault", o.Faults...))}
	if err := j.Prepare(ctx, math.MaxInt); err != nil {
		return 0, err
	}
	var summary string
	j.Work = func(ctx context.Context, on provision.ReadyCluster, log *progress.Log, output io.Writer) (failed bool, err error) {
		if why := on.Target.Withheld(hazardous); why != "" {
			return false, usage.Wrap(errors.New("explore cannot run: " + why))
		}
		if err := j.Dir.ClearFindings(); err != nil {
			return false, err
		}
		var runs []string
		runs, summary, err = work(ctx, j, trials{j.Dir, on, output}, log)
		for _, name := range runs {
			j.Specs = append(j.Specs, trial.Listing(name, scenario.New()))
		}
		return false, err
	}
	j.Preface = func(*report.Report) string { return "\n" + summary }
	return j.Do(ctx, out)
}

// trials is a cluster as a search uses it.
type trials struct {
	dir    artifacts.Dir
	on     provision.ReadyCluster
	output io.Writer
}

func (t trials) Try(ctx context.Context, name string, s scenario.Scenario) (*history.History, *report.Report) {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	l := trial.Listing(name, s)
	// Only a run that went wrong is worth its many lines in the log.
	var said strings.Builder
	problem := (&run.Suite{Specs: []testbed.Listing{l}, Dir: t.dir, Log: progress.New(io.Discard), Output: &said}).Run(ctx, trial.On(t.on, l, s))
	rep := t.dir.Report([]testbed.Listing{l})
	if rep.AddProblem(problem); problem != nil || rep.Count(guarantee.Inconclusive) > 0 {
		_, _ = fmt.Fprint(t.output, said.String())
	}
	h, _ := history.ReadFile(t.dir.History(l)) // The report says what is wrong with it.
	return h, rep
}

func (t trials) Discard(name string) {
	_ = t.dir.Forget([]testbed.Listing{trial.Listing(name, scenario.New())}) // What is left is in no report.
}
