// Package provision gets a run its cluster: a new kind cluster, a kept one, or an existing one.
package provision

import (
	"context"

	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/coverage"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// ClusterProvider sets a cluster up for one run, and gives it up afterwards.
type ClusterProvider interface {
	// Plan says what the run would touch, and which specs it may not run.
	Plan() (text string, withheld []testbed.Listing, err error)
	SetUp(ctx context.Context, log *progress.Log) (ReadyCluster, error)
	// SaveLogs keeps the evidence in dir before the cluster goes.
	SaveLogs(ctx context.Context, dir string)
	// TearDown follows SetUp, whatever came of it. It does its work even if ctx has ended.
	TearDown(ctx context.Context) error
	// Close comes last, with or without SetUp.
	Close()
}

// ReadyCluster is a cluster that is ready for specs.
type ReadyCluster struct {
	Target testbed.Target
	// Version is the control plane's.
	Version string
	// NodeImage is that of a cluster that podproof made.
	NodeImage string
	// LacksAddOns is set if podproof made it, and gave it none.
	LacksAddOns bool
	// Covered is set by --changed-since.
	Covered *coverage.Kubelet
	// Scratch is where the suite's own files go; empty means the system's place.
	Scratch string
	// Enter, if set, turns a command line into one that can reach the cluster.
	Enter func(args ...string) []string
}

// Provider finds the cluster, if it is one that is there already, and changes nothing.
func (r *Request) Provider(ctx context.Context) (ClusterProvider, error) {
	if r.Existing.Given() {
		return newExistingCluster(ctx, r)
	}
	return newKindCluster(r)
}
