package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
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
}

// trialTimeout bounds one scenario.
const trialTimeout = 15 * time.Minute

// Explore does `podproof explore` and returns its exit code.
func Explore(ctx context.Context, o Options, out io.Writer) (int, error) {
	o.DryRun = o.DryRun || o.Print > 0
	if o.Duration <= 0 {
		return 0, usage.Wrap(fmt.Errorf("--duration: %s is not a positive duration", o.Duration))
	}
	if err := o.Check(); err != nil {
		return 0, usage.Wrap(err)
	}
	hazardous := trial.Listing("generated", everyFault())
	j := &run.Job{Options: o.Options, ToRun: []testbed.Listing{hazardous}, Words: []string{"explore", "--seed", strconv.FormatUint(o.Seed, 10), "--duration", o.Duration.String()}}
	if err := j.Prepare(ctx, math.MaxInt); err != nil {
		return 0, err
	}
	if o.Print > 0 {
		_, _ = io.WriteString(out, Generate(o.Seed, o.Print, history.Component{Version: cmp.Or(j.Request.Source.Version, kubebuild.Version)}).YAML())
		return report.ExitOK, nil
	}
	var summary string
	j.Work = func(ctx context.Context, on provision.ReadyCluster, log *progress.Log, output io.Writer) (failed bool, err error) {
		if why := on.Target.Withheld(hazardous); why != "" {
			return false, usage.Wrap(errors.New("explore cannot run: " + why))
		}
		if err := j.Dir.ClearFindings(); err != nil {
			return false, err
		}
		search := &Search{
			Seed: o.Seed, Duration: o.Duration, Strict: o.Strict, Release: history.Component{Version: on.Version}, Faults: fault.InScenarios(), Log: log,
			Cluster: trials{j.Dir, on, output}, Workers: len(on.Target.Workers), Explorers: cmp.Or(o.Procs, runtime.NumCPU()),
		}
		log.Printf("Exploring for %s from seed %d", o.Duration, o.Seed)
		problem := search.Run(ctx)
		for _, name := range sets.List(search.kept) {
			j.Specs = append(j.Specs, trial.Listing(name, scenario.New()))
		}
		summary, err = search.Write(j.Artifacts, func(file string) string {
			return o.CommandLine("try", file, "--artifacts", strings.TrimSuffix(file, ".yaml"))
		})
		return false, errors.Join(problem, err)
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
