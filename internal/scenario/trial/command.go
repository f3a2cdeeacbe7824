package trial

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/usage"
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
	application.Limits
	// ReadyTimeout bounds each wait for the application.
	ReadyTimeout time.Duration
}

// The default of --ready-timeout, and its limit.
const (
	UsualReadyTimeout = 2 * time.Minute
	maxReadyTimeout   = 10 * time.Minute
)

// Try does `podproof try` and returns its exit code.
func Try(ctx context.Context, o Options, out io.Writer) (int, error) {
	if o.ReadyTimeout <= 0 || o.ReadyTimeout > maxReadyTimeout || o.MaxDowntime != nil && *o.MaxDowntime < 0 {
		return 0, usage.Wrap(fmt.Errorf("--ready-timeout must be between 0 and %s, and --max-downtime not negative", maxReadyTimeout))
	}
	in, err := o.Load(ctx, fault.KubeletRestart.Name)
	if err != nil {
		return 0, err
	}
	words := slices.Concat([]string{"try"}, o.Files, run.Flag("fault", o.Faults...), run.Flag("crash-point", o.CrashPoint))
	if o.HoldFor > 0 {
		words = append(words, "--hold-for", o.HoldFor.String())
	}
	if o.MaxDowntime != nil {
		words = append(words, "--max-downtime", o.MaxDowntime.String())
	}
	if o.RequireRecovery {
		words = append(words, "--require-recovery")
	}
	if o.ReadyTimeout != UsualReadyTimeout {
		words = append(words, "--ready-timeout", o.ReadyTimeout.String())
	}
	return o.Run(ctx, in, words, func(_ *run.Job, h *history.History, rep *report.Report) string { return heldCalls(h) + cases(rep) }, out)
}

// Run runs a scenario. words are the command that repeats it, and tell returns what to print before the summary.
func (o Options) Run(ctx context.Context, in Loaded, words []string, tell func(*run.Job, *history.History, *report.Report) string, out io.Writer) (int, error) {
	if o.UpgradeFrom == "" && slices.Contains(in.Faults(), fault.KubeletSwap) {
		return 0, usage.Wrap(fmt.Errorf("the fault %s needs %s", fault.KubeletSwap.Name, fault.KubeletSwap.Needs))
	}
	in.Apply(&o.Options)
	specs := []testbed.Listing{Listing("scenario", in.Scenario)}
	j := &run.Job{Options: o.Options, Specs: specs, ToRun: specs, Words: words}
	if err := j.LoadBaseline(); err != nil {
		return 0, usage.Wrap(err)
	}
	if err := j.Prepare(ctx, 1); err != nil {
		return 0, err
	}
	if j.DryRun {
		_, _ = io.WriteString(out, in.Secrets.Text(in.plan()))
	}
	j.Work = func(ctx context.Context, on provision.ReadyCluster, log *progress.Log, output io.Writer) (bool, error) {
		on = On(on, specs[0], in.Scenario)
		on.Target.Trial.Application = &testbed.Application{Limits: o.Limits, ReadyTimeout: cmp.Or(o.ReadyTimeout, UsualReadyTimeout), Notices: in.Notices}
		return j.RunSuite(ctx, on, log, output)
	}
	j.Preface = func(rep *report.Report) string {
		h, _ := history.ReadFile(j.Dir.History(specs[0])) // The summary says what is wrong with it.
		return "\n" + tell(j, h, rep)
	}
	return j.Do(ctx, out)
}

// On returns the cluster with a scenario as its one spec.
func On(on provision.ReadyCluster, l testbed.Listing, s scenario.Scenario) provision.ReadyCluster {
	if on.Target.Existing == nil || on.Target.Image == testbed.LocalBusybox {
		s = s.WithBusybox(on.Target.Image, on.Target.Existing == nil)
	}
	on.Target.Trial = &testbed.Trial{
		Name: l.Spec.Name, Scenario: s.JSON(), Busybox: on.Target.Image, LacksAddOns: on.LacksAddOns,
		OnExisting: on.Target.Existing != nil, MayMakeAnything: on.Target.Existing == nil || on.Target.Existing.OtherObjects,
	}
	return on
}

// heldCalls names each call that reached a crash point.
func heldCalls(h *history.History) (lines string) {
	for _, call := range h.Calls {
		if call.Held != "" {
			lines += report.Line("%-14s  %s", "crash point", strings.TrimSpace(call.Pod+" "+call.String()))
		}
	}
	return lines
}

// cases lists what came of each rule, so that what was not exercised is in plain sight.
func cases(rep *report.Report) (lines string) {
	for _, e := range rep.Guarantees {
		if e.ID != guarantee.Tried {
			continue
		}
		for _, result := range slices.Backward(guarantee.Results()) {
			var rules, assertions []string
			for _, c := range e.Specs[0].Cases {
				if c.Result == result && guarantee.IsAssertion(c.Name) {
					assertions = append(assertions, c.Name)
				} else if c.Result == result {
					rules = append(rules, c.Name)
				}
			}
			if assertions != nil {
				lines += report.Line("%-14s  assertions %s", result, strings.Join(assertions, ", "))
			}
			for some := range slices.Chunk(rules, 4) {
				lines += report.Line("%-14s  rules %s", result, strings.Join(some, ", "))
			}
		}
	}
	return lines
}
