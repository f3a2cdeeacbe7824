package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/run"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/internal/scenario/trial"
	"github.com/podproof/podproof/reference/lifecycle"
)

const noFault = "no-fault"

// sweep runs a scenario once with no crash point, and then once for each point that this run has passed, with each fault.
// It returns the names of the runs, a table of what came of them, and the scenarios of those that found something.
func sweep(ctx context.Context, cluster Cluster, workers int, s scenario.Scenario, faults []fault.Fault, log *progress.Log) (runs []string, table string, found map[string]scenario.Scenario, err error) {
	s.RecordCalls = true
	log.Printf("Running the scenario with no fault, to learn its calls")
	h, rep := cluster.Try(ctx, noFault, s)
	if rep.ExitCode() != report.ExitOK {
		return []string{noFault}, "", nil, errors.New("the scenario does not pass with no crash point, so there is nothing to compare with")
	}
	var all []scenario.Scenario
	for _, point := range pointsIn(h, s) {
		for _, f := range faults {
			all = append(all, crashAt(s, point, f, h))
		}
	}
	log.Printf("Sweeping %s, %d at a time", english.Plural(len(all), "crash point", ""), workers)
	runs, rows, found := make([]string, len(all)), make([]string, len(all)), map[string]scenario.Scenario{}
	var finding sync.Mutex
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), workers, len(all), func(i int) {
		point := all[i].Steps[0].CrashPoint
		runs[i] = fmt.Sprint("point-", i+1)
		h, rep := cluster.Try(ctx, runs[i], all[i])
		result := resultOf(h, rep)
		log.Printf("%-14s  %s %s", result, point.Fault, point)
		rows[i] = report.Line("| %s | %s | %s | %s |", runs[i], point, point.Fault, result)
		if finding.Lock(); rep.Count(guarantee.Violated)+rep.Count(guarantee.KnownBug) > 0 {
			found[runs[i]] = all[i]
		}
		finding.Unlock()
	})
	return append(runs, noFault), "| Run | Crash point | Fault | Result |\n|---|---|---|---|\n" + strings.Join(rows, ""), found, nil
}

func resultOf(h *history.History, rep *report.Report) string {
	result := guarantee.Held
	for _, e := range rep.Guarantees {
		if e.Result != guarantee.NotApplicable {
			result = guarantee.Worse(result, e.Result)
		}
	}
	// A kubelet repeats some calls only in some runs.
	if result == guarantee.Held && !slices.ContainsFunc(h.Calls, func(c history.Call) bool { return c.Held != "" }) {
		return "not reached"
	}
	return string(result)
}

// pointsIn returns the points around each call that has changed something about one of the scenario's bare pods.
func pointsIn(h *history.History, s scenario.Scenario) (points []fault.CrashPoint) {
	seen := map[fault.CrashPoint]int{}
	for _, call := range h.Calls {
		pod, bare := s.Find("Pod", call.Pod)
		if !bare || !call.Changes() && (call.Method != "ExecSync" || !onlyHooksExec(pod.Container(call.Object))) {
			continue
		}
		before := fault.CrashPoint{Name: call.Pod, Container: call.Object, Before: call.Method}
		seen[before]++
		// The first stop of a sandbox does the work. A pod that crashes over and over has no end of calls.
		if before.Skip = seen[before] - 1; before.Skip == 0 || before.Skip == 1 && call.Method != "StopPodSandbox" {
			points = append(points, before, fault.CrashPoint{Name: call.Pod, Container: call.Object, After: call.Method, Skip: before.Skip})
		}
	}
	return points
}

func onlyHooksExec(c *v1.Container) bool {
	return c != nil && !slices.ContainsFunc([]*v1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe}, func(p *v1.Probe) bool { return p != nil && p.Exec != nil })
}

// crashAt returns the scenario with a fault at a point, and with the ends that its pods came to without.
func crashAt(s scenario.Scenario, point fault.CrashPoint, f fault.Fault, unharmed *history.History) scenario.Scenario {
	s.Steps = append([]scenario.Step{{CrashPoint: &scenario.CrashPoint{CrashPoint: point, Fault: f.Name}, Optional: true}}, s.Steps...)
	s.RecordCalls, s.EndsAs = false, map[string]string{}
	for _, pod := range application.Pods(unharmed) {
		last, _ := pod.States.Last()
		// What else may become of a pod that has lost its containers is for the model to say.
		mayEnd := f.Effect == lifecycle.ShutsDown || f.Effect == lifecycle.CutsPower && last.Spec.RestartPolicy == v1.RestartPolicyNever
		if _, bare := s.Find("Pod", pod.Name); bare && (last.Deleted || !mayEnd) {
			s.EndsAs[pod.Name] = last.Outcome()
		}
	}
	return s
}

// sweepFile does `podproof explore --sweep`.
func (o Options) sweepFile(ctx context.Context, out io.Writer) (int, error) {
	in, err := trial.Options{Options: o.Options, Files: []string{o.Sweep}, Stdin: os.Stdin}.Load(ctx)
	if err != nil {
		return 0, err
	}
	faults, err := o.chooseFaults(fault.KubeletKill)
	switch {
	case err != nil:
	case in.NeedsProxy():
		err = errors.New("--sweep sets the crash points, so the scenario may have none")
	case !slices.ContainsFunc(in.AllObjects(), func(o scenario.Object) bool { return o.Pod() != nil }):
		err = errors.New("--sweep needs a bare Pod, whose name is the same in every run")
	}
	if err != nil {
		return 0, usage.Wrap(err)
	}
	in.Apply(&o.Options)
	consent := scenario.New(slices.Concat(in.Steps, withEach(faults).Steps)...)
	consent.Objects, consent.RecordCalls = in.Objects, true
	return o.do(ctx, consent, []string{"--sweep", o.Sweep}, out, func(ctx context.Context, j *run.Job, cluster trials, log *progress.Log) ([]string, string, error) {
		runs, table, found, err := sweep(ctx, cluster, min(cmp.Or(o.Procs, math.MaxInt), len(cluster.on.Target.Workers)), in.Scenario, faults, log)
		for name, s := range found {
			s.Objects = slices.DeleteFunc(slices.Clone(s.Objects), func(o scenario.Object) bool { return o.Kind() == "Secret" })
			file := j.Dir.Path(report.FindingsDir, name+".yaml")
			err = errors.Join(err, os.MkdirAll(j.Dir.Path(report.FindingsDir), 0o755), os.WriteFile(file, []byte(in.Secrets.Text(s.YAML())), 0o644))
		}
		return runs, table, errors.Join(err, os.WriteFile(j.Dir.Path(report.ExploreFile), []byte(table), 0o644))
	})
}
