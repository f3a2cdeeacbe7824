package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/internal/scenario/explore"
	"github.com/podproof/podproof/internal/scenario/trial"
)

// ExploreOptions are the flags of `podproof explore`.
type ExploreOptions struct {
	Options
	Seed     uint64
	Duration time.Duration
	// Print, if set, is the number of a scenario to print, in place of running any.
	Print int
}

// trialTimeout bounds one scenario.
const trialTimeout = 15 * time.Minute

// Explore does `podproof explore` and returns its exit code.
func Explore(ctx context.Context, o ExploreOptions, out io.Writer) (int, error) {
	j := &job{Options: o.Options, words: []string{"explore", "--seed", strconv.FormatUint(o.Seed, 10), "--duration", o.Duration.String()}}
	j.DryRun = j.DryRun || o.Print > 0
	// This has every hazard that a generated scenario may have.
	hazardous := trial.Listing("generated", scenario.New(scenario.Step{Fault: scenario.PowerCut}, scenario.Step{Fault: scenario.Shutdown}))
	err := j.check(ctx, func() error {
		if j.toRun = []testbed.Listing{hazardous}; o.Duration <= 0 {
			return fmt.Errorf("--duration: %s is not a positive duration", o.Duration)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	if o.Print > 0 {
		content, err := explore.Generate(o.Seed, o.Print, history.Component{Version: cmp.Or(j.source.Version, kubebuild.Version)}).YAML()
		_, _ = out.Write(content)
		return report.ExitOK, err
	}
	var summary string
	j.work = func(ctx context.Context, on stage, log *progress.Log, output *os.File) (failed bool, err error) {
		if why := on.target.Withheld(hazardous); why != "" {
			return false, Usage(errors.New("explore cannot run: " + why))
		}
		if err := j.dir.ClearFindings(); err != nil {
			return false, err
		}
		search := &explore.Search{
			Seed: o.Seed, Duration: o.Duration, Strict: o.Strict, Release: history.Component{Version: on.version}, Log: log,
			Cluster: trials{j, on, output}, Workers: len(on.target.Workers), Explorers: cmp.Or(o.Procs, runtime.NumCPU()),
		}
		log.Printf("Exploring for %s from seed %d", o.Duration, o.Seed)
		problem := search.Run(ctx)
		for _, name := range search.Kept() {
			j.specs = append(j.specs, trial.Listing(name, scenario.New()))
		}
		summary, err = search.Write(j.Artifacts, func(file string) string {
			again := *j
			again.words = []string{"try", file, "--artifacts", strings.TrimSuffix(file, ".yaml")}
			return again.command()
		})
		return false, errors.Join(problem, err)
	}
	j.preface = func(*report.Report) string { return "\n" + summary }
	return j.do(ctx, out)
}

// trials is a stage as a search uses it.
type trials struct {
	*job
	on     stage
	output *os.File
}

func (t trials) Try(ctx context.Context, name string, s scenario.Scenario) (*history.History, *report.Report) {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	l := trial.Listing(name, s)
	// Only a run that went wrong is worth its many lines in the log.
	var said strings.Builder
	problem := (&suiteRun{specs: []testbed.Listing{l}, dir: t.dir, log: progress.New(io.Discard), output: &said}).run(ctx, t.on.trying(l, s))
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
