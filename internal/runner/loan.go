package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/harness/existing"
)

// loan is the venue that is an existing cluster.
type loan struct {
	*job
	connection existing.Connection
	cluster    *existing.Cluster
	// unusable is why the survey found no cluster to use. Unlike a refusal, it gets a report.
	unusable error
	log      *progress.Log
}

func newLoan(ctx context.Context, j *job) (_ *loan, err error) {
	l := &loan{job: j}
	if l.connection, err = existing.Connect(j.Existing); err != nil {
		return nil, Usage(err)
	}
	if l.cluster, l.unusable = existing.Survey(ctx, l.connection, j.Existing); errors.As(l.unusable, &existing.Refusal{}) {
		l.connection.Close()
		return nil, Usage(l.unusable)
	}
	return l, nil
}

func (l *loan) plan() (string, error) {
	if l.unusable != nil {
		return "", l.unusable
	}
	for _, spec := range l.toRun {
		if l.requires(spec) && l.cluster.Target.Withheld(spec) != "" {
			l.uncovered = append(l.uncovered, spec.Guarantee.ID)
		}
	}
	return l.cluster.Plan(l.toRun), nil
}

func (l *loan) setUp(ctx context.Context, log *progress.Log) (stage, error) {
	if l.log = log; l.unusable != nil {
		return stage{}, l.unusable
	}
	target := &l.cluster.Target
	log.Printf("Using context %q, Kubernetes %s, as run %s", l.connection.Context, l.cluster.Version, target.Loan.Run)
	err := log.Step("Starting an agent on "+strings.Join(target.Names(), ", "), func() error { return l.cluster.Borrow(ctx, log) })
	return stage{target: *target, version: l.cluster.Version}, err
}

// saveLogs saves nothing: each spec has saved its own lines, and the rest are other people's.
func (l *loan) saveLogs(context.Context) {}

func (l *loan) tearDown(ctx context.Context) error {
	if l.cluster == nil {
		return nil
	}
	if err := l.log.Step("Removing what the run made", func() error { return l.cluster.Return(ctx) }); err != nil {
		return fmt.Errorf("the cluster is not as it was; `podproof clean --kubeconfig FILE` tries again: %w", err)
	}
	return nil
}

// CleanExisting removes what dead runs left on an existing cluster.
func CleanExisting(ctx context.Context, o existing.Options, out io.Writer) error {
	if err := o.Check(); err != nil {
		return Usage(err)
	}
	connection, err := existing.Connect(o)
	if err != nil {
		return Usage(err)
	}
	defer connection.Close()
	return existing.Clean(ctx, connection.Client, out)
}
