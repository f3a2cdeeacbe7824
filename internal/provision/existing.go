package provision

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/existing"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// existingCluster is a cluster that podproof did not make.
type existingCluster struct {
	existing.Connection
	specs   []testbed.Listing
	cluster *existing.Cluster
	// unusable is why the survey found no cluster to use. Unlike a usage error, it gets a report.
	unusable error
	log      *progress.Log
}

func newExistingCluster(ctx context.Context, r *Request) (_ ClusterProvider, err error) {
	e := &existingCluster{specs: r.specs}
	if e.Connection, err = existing.Connect(r.Existing); err != nil {
		return nil, err
	}
	if e.cluster, e.unusable = existing.Survey(ctx, e.Connection, r.Existing); usage.Is(e.unusable) {
		e.Close()
		return nil, e.unusable
	}
	if e.cluster != nil {
		e.cluster.Target.Claimed, e.cluster.Target.SecondKubelet, e.cluster.Target.FlipGates = r.claimed(), r.UpgradeFrom, r.FlipGates
	}
	return e, nil
}

func (e *existingCluster) Plan() (string, []testbed.Listing, error) {
	if e.unusable != nil {
		return "", nil, e.unusable
	}
	withheld := slices.DeleteFunc(slices.Clone(e.specs), func(l testbed.Listing) bool { return e.cluster.Target.Withheld(l) == "" })
	return e.cluster.Plan(e.specs), withheld, nil
}

func (e *existingCluster) SetUp(ctx context.Context, log *progress.Log) (ReadyCluster, error) {
	if e.log = log; e.unusable != nil {
		return ReadyCluster{}, e.unusable
	}
	target := &e.cluster.Target
	log.Printf("Using context %q, Kubernetes %s, as run %s", e.Context, e.cluster.Version, target.Existing.Run)
	err := log.Step("Starting an agent on "+strings.Join(target.Names(), ", "), func() error { return e.cluster.SetUp(ctx, log) })
	return ReadyCluster{Target: *target, Version: e.cluster.Version}, err
}

// SaveLogs saves nothing: each spec has saved its own lines, and the rest are other people's.
func (e *existingCluster) SaveLogs(context.Context, string) {}

func (e *existingCluster) TearDown(ctx context.Context) error {
	if e.cluster == nil {
		return nil
	}
	if err := e.log.Step("Removing what the run made", func() error { return e.cluster.TearDown(ctx) }); err != nil {
		return fmt.Errorf("the cluster is not as it was; `podproof clean --kubeconfig FILE` tries again: %w", err)
	}
	return nil
}

// CleanExisting removes what dead runs left on an existing cluster.
func CleanExisting(ctx context.Context, o existing.Options, out io.Writer) error {
	if err := o.Check(); err != nil {
		return usage.Wrap(err)
	}
	connection, err := existing.Connect(o)
	if err != nil {
		return err
	}
	defer connection.Close()
	return existing.Clean(ctx, connection.Client, out)
}
