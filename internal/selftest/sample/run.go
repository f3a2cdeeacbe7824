package sample

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
	"github.com/podproof/podproof/internal/run/relevant"
)

// Options are the flags of `podproof mutants --sample`.
type Options struct {
	Count int
	Seed  uint64
	// Specs is the most that each mutation gets.
	Specs int
	// Labels names a JSON file that says, by ID, whether a user could see each mutation.
	Labels string
	// Only, if set, are the IDs of the drawn mutations to try.
	Only []string
	// DryRun prints the mutations, for labelling.
	DryRun bool
	Reuse  bool
}

// Run writes mutants.json into dir, and the specs' reports and a new map beneath it. It resumes the run with no mutation, which is the same for every seed.
func Run(ctx context.Context, o Options, dir string, out io.Writer) error {
	if o.Count < 1 || o.Count > math.MaxUint8 || o.Specs < 1 {
		return usage.Wrap(fmt.Errorf("--sample must be from 1 to %d, and --specs at least 1", math.MaxUint8))
	}
	store, err := cache.Default()
	if err != nil {
		return err
	}
	in, err := instrument(ctx)
	if err != nil {
		return err
	}
	mutations, err := Draw(in, o.Count, o.Seed)
	if err != nil || o.DryRun {
		for _, m := range mutations {
			_, _ = fmt.Fprintln(out, m.ID, m.Function)
		}
		return err
	}
	outcomes, err := o.labelled(mutations)
	if err != nil {
		return usage.Wrap(err)
	}
	s := session{Options: o, dir: dir, log: progress.New(out), reach: &Reach{Blocks: in.Blocks}}
	kubelet, err := build(ctx, store, Apply(in.Sources, mutations), s.log)
	if err != nil {
		return err
	}
	return s.onCluster(ctx, kubelet, func() error {
		if err := s.measureReach(ctx); err != nil {
			return err
		}
		errs := make([]error, len(outcomes))
		workqueue.ParallelizeUntil(ctx, len(s.on.Target.Workers), len(outcomes), func(i int) { errs[i] = s.try(ctx, byte(i+1), &outcomes[i]) })
		if err := cmp.Or(context.Cause(ctx), errors.Join(errs...)); err != nil {
			return err
		}
		return s.write(slices.DeleteFunc(outcomes, func(o Outcome) bool { return o.Result == "" }), out)
	})
}

func (o Options) labelled(mutations []Mutation) (outcomes []Outcome, _ error) {
	labels := map[string]*bool{}
	if o.Labels != "" {
		content, err := os.ReadFile(o.Labels)
		if err := cmp.Or(err, json.Unmarshal(content, &labels)); err != nil {
			return nil, fmt.Errorf("--labels: %w", err)
		}
	}
	for _, m := range mutations {
		if outcomes = append(outcomes, Outcome{Mutation: m, Visible: labels[m.ID]}); o.Labels != "" && labels[m.ID] == nil {
			return nil, fmt.Errorf("--labels: %s has none for %s", o.Labels, m.ID)
		}
	}
	for _, id := range o.Only {
		if !slices.ContainsFunc(mutations, func(m Mutation) bool { return m.ID == id }) {
			return nil, fmt.Errorf("the sample has no mutation %q; --dry-run lists them", id)
		}
	}
	return outcomes, nil
}

type session struct {
	Options
	dir   string
	log   *progress.Log
	on    provision.ReadyCluster
	specs []testbed.Listing
	reach *Reach
}

func (s *session) onCluster(ctx context.Context, kubelet string, work func() error) error {
	j, err := run.New(ctx, run.Options{
		Selection: run.Selection{Profile: string(guarantee.Gate)}, Options: provision.Options{Kubelet: kubelet, Reuse: s.Reuse}, Timeout: time.Hour, Artifacts: s.dir,
	})
	if err != nil {
		return err
	}
	provider, err := j.Request.Provider(ctx)
	if err != nil {
		return err
	}
	defer provider.Close()
	defer func() { _ = provider.TearDown(ctx) }()
	if s.on, err = provider.SetUp(ctx, s.log); err != nil {
		return err
	}
	s.specs, s.on.Target.Coverage = j.Specs, true
	return work()
}

// measureReach fails unless the specs pass with no mutation: one that fails anyway would catch any.
func (s *session) measureReach(ctx context.Context) error {
	dir, err := artifacts.Make(filepath.Join(s.dir, "sample", "no-mutation"))
	if err != nil {
		return err
	}
	passed := func(l testbed.Listing) bool {
		spec := dir.Judge(l.Guarantee.ID, l.Name())
		counters, err := os.ReadFile(dir.Counters(l))
		return (err != nil || len(counters) == len(s.reach.Blocks)) && len(report.New([]report.Spec{spec}).Failures()) == 0
	}
	if left := slices.DeleteFunc(slices.Clone(s.specs), passed); len(left) > 0 {
		if err := errors.Join(dir.Forget(left), run.Alone(ctx, s.on, left, dir, s.log)); err != nil {
			return err
		}
	}
	rep := dir.Report(s.specs)
	if dir.Write(rep); rep.ExitCode() != report.ExitOK {
		return fmt.Errorf("the specs do not pass with no mutation:\n%s", rep.Summary(string(dir)))
	}
	s.reach.Counters, s.reach.Seconds = map[string][]byte{}, map[string]float64{}
	for _, l := range s.specs {
		if counters, err := os.ReadFile(dir.Counters(l)); err == nil {
			s.reach.Counters[l.Text()], s.reach.Seconds[l.Text()] = counters, dir.Judge(l.Guarantee.ID, l.Name()).Seconds
		}
	}
	s.reach.index()
	return os.WriteFile(filepath.Join(s.dir, "sample", "map.txt"), []byte(relevant.Format(s.reach.Map())), 0o644)
}

// try runs a mutation's specs one after the other, until one catches it.
func (s *session) try(ctx context.Context, number byte, o *Outcome) error {
	if len(s.Only) > 0 && !slices.Contains(s.Only, o.ID) {
		return nil
	}
	on := s.on
	on.Target.Mutation, o.Result = number, NotReached
	dir, err := artifacts.Make(filepath.Join(s.dir, "sample", fmt.Sprintf("seed-%d-%d", s.Seed, number)))
	if err != nil {
		return err
	}
	for _, text := range s.reach.specsFor(o.Mutation, s.Specs) {
		specs := slices.DeleteFunc(slices.Clone(s.specs), func(l testbed.Listing) bool { return l.Text() != text })
		if err := dir.Forget(specs); err != nil {
			return err
		}
		_ = run.Alone(ctx, on, specs, dir, progress.New(io.Discard)) // The history says how far it got.
		if ctx.Err() != nil {
			return nil
		}
		rep := dir.Report(specs)
		o.Result, o.Specs = Survived, append(o.Specs, text+": "+string(rep.Guarantees[0].Result))
		if rep.ExitCode() == report.ExitViolated {
			o.Result, o.Finding = Caught, rep.Failures()[0].ID+": "+rep.Failures()[0].Text
			break
		}
	}
	s.log.Printf("%-11s  %d %s %s (%s)", o.Result, number, o.ID, o.Function, strings.Join(o.Specs, "; "))
	return nil
}

func (s *session) write(outcomes []Outcome, out io.Writer) error {
	f := newFigures(outcomes, s.reach)
	f.Kubernetes, f.Seed = kubebuild.Version, s.Seed
	content, err := json.MarshalIndent(f, "", "  ")
	file := filepath.Join(s.dir, "mutants.json")
	_, _ = fmt.Fprintf(out, "\n%s\nThe counts are in %s.\n", f.Table(), file)
	return errors.Join(err, os.WriteFile(file, append(content, '\n'), 0o644))
}
