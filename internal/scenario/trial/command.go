package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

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
	// CrashPoint, if set, is where the first of Faults comes, and HoldFor how long its call waits for that.
	CrashPoint string
	HoldFor    time.Duration
	Stdin      io.Reader
}

// Try does `podproof try` and returns its exit code.
func Try(ctx context.Context, o Options, out io.Writer) (int, error) {
	in, err := o.Load(ctx, fault.KubeletRestart.Name)
	if err != nil {
		return 0, err
	}
	words := slices.Concat([]string{"try"}, o.Files, run.Flag("fault", o.Faults...), run.Flag("crash-point", o.CrashPoint))
	if o.HoldFor > 0 {
		words = append(words, "--hold-for", o.HoldFor.String())
	}
	return o.Run(ctx, in, words, func(_ *run.Job, h *history.History, rep *report.Report) string { return Timeline(h) + cases(rep) }, out)
}

// Load checks the options and reads the files. Manifests for which no fault is named get the usual ones.
func (o Options) Load(ctx context.Context, usual ...string) (*scenario.Input, error) {
	if err := o.Check(); err != nil {
		return nil, usage.Wrap(err)
	}
	return run.UnlessSignalled(ctx, func() (*scenario.Input, error) {
		in, err := o.load(usual)
		return in, usage.Wrap(err)
	})
}

// Run runs a scenario. words are the command that repeats it, and tell returns what to print before the summary.
func (o Options) Run(ctx context.Context, in *scenario.Input, words []string, tell func(*run.Job, *history.History, *report.Report) string, out io.Writer) (int, error) {
	if o.UpgradeFrom == "" && slices.Contains(in.Faults(), fault.KubeletSwap) {
		return 0, usage.Wrap(fmt.Errorf("the fault %s needs %s", fault.KubeletSwap.Name, fault.KubeletSwap.Needs))
	}
	o.Existing.Tries = true
	specs := []testbed.Listing{Listing("scenario", in.Scenario)}
	j := &run.Job{Options: o.Options, Specs: specs, ToRun: specs, Words: words}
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
		return "\n" + tell(j, h, rep)
	}
	return j.Do(ctx, out)
}

// steps returns those of the flags: any that must be the scenario's first, and those that follow its own.
func (o Options) steps(usual []string) (first, last []scenario.Step, err error) {
	faults := o.Faults
	if len(faults) == 0 {
		faults = usual
	}
	if o.HoldFor < 0 || o.HoldFor > scenario.MaxHold || o.HoldFor > 0 && o.CrashPoint == "" {
		return nil, nil, fmt.Errorf("--hold-for needs --crash-point, and a time of up to %s", scenario.MaxHold)
	}
	if o.CrashPoint == "" {
		last, err = scenario.FaultSteps(faults...)
		return nil, last, err
	}
	point, err := scenario.ParseCrashPoint(o.CrashPoint)
	if err != nil {
		return nil, nil, fmt.Errorf("--crash-point: %w", err)
	}
	if len(faults) == 0 {
		faults = []string{fault.KubeletKill.Name}
	}
	if first = []scenario.Step{{CrashPoint: &scenario.CrashPoint{CrashPoint: point, Fault: faults[0]}}}; o.HoldFor > 0 {
		first[0].CrashPoint.Fault = ""
		last = []scenario.Step{{Wait: scenario.Held}, {Wait: scenario.Wait(o.HoldFor.String())}, {Fault: faults[0]}}
	}
	more, err := scenario.FaultSteps(faults[1:]...)
	return first, append(last, more...), cmp.Or(scenario.CheckFault(faults[0]), err)
}

func (o Options) load(usual []string) (*scenario.Input, error) {
	if _, _, err := o.steps(nil); err != nil {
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
	if in.HadSteps || o.CrashPoint != "" {
		usual = nil
	}
	first, last, _ := o.steps(usual)
	if first != nil && in.NeedsProxy() {
		return nil, errors.New("--crash-point cannot go with a scenario that has its own")
	}
	in.Steps = slices.Concat(first, in.Steps, last)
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
