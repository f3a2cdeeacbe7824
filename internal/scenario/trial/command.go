package trial

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision"
	"github.com/podproof/podproof/internal/run"
	"github.com/podproof/podproof/internal/scenario"
)

// Options are the arguments of `podproof try`.
type Options struct {
	run.Options
	Files  []string
	Faults []string
	Stdin  io.Reader
}

// Try does `podproof try` and returns its exit code.
func Try(ctx context.Context, o Options, out io.Writer) (int, error) {
	o.Existing.Tries = true
	if err := o.Check(); err != nil {
		return 0, usage.Wrap(err)
	}
	in, err := run.UnlessSignalled(ctx, func() (*scenario.Input, error) {
		in, err := o.load()
		return in, usage.Wrap(err)
	})
	if err != nil {
		return 0, err
	}
	specs := []testbed.Listing{Listing("scenario", in.Scenario)}
	j := &run.Job{Options: o.Options, Specs: specs, ToRun: specs, Words: slices.Concat([]string{"try"}, o.Files, run.Flag("fault", o.Faults...))}
	if err := j.Prepare(ctx, 1); err != nil {
		return 0, err
	}
	for _, notice := range in.Notices {
		_, _ = io.WriteString(out, report.Line("%s", notice))
	}
	if j.DryRun {
		for _, object := range in.AllObjects() {
			_, _ = io.WriteString(out, report.Line("It would create %s %q.", object.Kind(), object.GetName()))
		}
	}
	j.Work = func(ctx context.Context, on provision.ReadyCluster, log *progress.Log, output io.Writer) (bool, error) {
		return j.RunSuite(ctx, On(on, specs[0], in.Scenario), log, output)
	}
	j.Preface = func(rep *report.Report) string {
		h, _ := history.ReadFile(j.Dir.History(specs[0])) // The summary says what is wrong with it.
		return "\n" + Timeline(h) + cases(rep)
	}
	return j.Do(ctx, out)
}

func (o Options) load() (*scenario.Input, error) {
	steps, err := scenario.FaultSteps(o.Faults...)
	if err != nil {
		return nil, err
	}
	var loaded []string
	for _, archive := range o.LoadImages {
		names, err := nodeimage.NamesIn(archive)
		if loaded = append(loaded, names...); err != nil {
			return nil, fmt.Errorf("--load-image: %w", err)
		}
	}
	in, err := scenario.Load(o.Files, o.Stdin)
	if err != nil {
		return nil, err
	}
	if len(steps) == 0 && !in.HadSteps {
		steps, _ = scenario.FaultSteps(fault.KubeletRestart.Name)
	}
	in.Steps = append(in.Steps, steps...)
	// Any other cluster may hold images that podproof does not know of.
	if !o.Existing.Given() && !o.Reuse && o.NodeImage == "" {
		err = in.CheckImages(loaded)
	}
	return in, err
}

// On returns the cluster with a scenario as its one spec.
func On(on provision.ReadyCluster, l testbed.Listing, s scenario.Scenario) provision.ReadyCluster {
	if on.Target.Existing == nil || on.Target.Image == testbed.LocalBusybox {
		s = s.WithBusybox(on.Target.Image, on.Target.Existing == nil)
	}
	on.Target.Trial = &testbed.Trial{Name: l.Spec.Name, Scenario: s.JSON()}
	return on
}

// cases lists what came of each rule, so that what was not exercised is in plain sight.
func cases(rep *report.Report) (lines string) {
	for _, e := range rep.Guarantees {
		if e.ID != guarantee.Tried {
			continue
		}
		for _, result := range slices.Backward(guarantee.Results()) {
			var rules []string
			for _, c := range e.Specs[0].Cases {
				if c.Result == result {
					rules = append(rules, c.Name)
				}
			}
			for some := range slices.Chunk(rules, 4) {
				lines += report.Line("%-14s  rules %s", result, strings.Join(some, ", "))
			}
		}
	}
	return "\n" + lines
}
