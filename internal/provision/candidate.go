package provision

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/podproof/podproof/internal/base/skew"
	"github.com/podproof/podproof/internal/build/candidate"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// candidateBuild is the candidate kubelet on its way to the workers.
type candidateBuild struct {
	// path and outcome are a testbed.Target's Candidate and CandidateOutcome.
	path, outcome string
	cancel        context.CancelFunc
	building      sync.WaitGroup
}

func (b *candidateBuild) stop() {
	if b.cancel != nil {
		b.cancel()
		b.building.Wait()
		_ = os.Remove(b.outcome)
	}
}

// installCandidate does not wait for a candidate that has yet to be compiled. Its specs do.
func (k *kindCluster) installCandidate(ctx context.Context) error {
	// Every spec runs on a build of the user's, and none on the candidate.
	if k.cluster.UserBuild || k.cluster.Kubelet != "" || !slices.ContainsFunc(k.specs, func(l testbed.Listing) bool { return l.Spec.Candidate }) {
		return nil
	}
	if err := skew.Check(kubebuild.Version, k.cluster.Version); err != nil {
		k.log.Printf("The candidate kubelet cannot join a control plane of %s, so its specs do not apply", k.cluster.Version)
		return nil
	}
	if k.cluster.VM {
		k.log.Printf("A real boot would take the candidate kubelet away, so its specs do not apply")
		return nil
	}
	name, built, err := candidate.Name(ctx, k.store)
	if err != nil {
		return err
	}
	// The path holds the name of the build, so that a kept cluster never runs an older one.
	b := &k.candidate
	b.path = "/var/lib/podproof-" + name
	install := func(ctx context.Context) error {
		program, err := candidate.Kubelet(ctx, k.store, k.log)
		if err != nil {
			return err
		}
		return k.cluster.Install(ctx, program, b.path)
	}
	if built {
		return install(ctx)
	}
	b.outcome = k.cluster.Path(k.prefix + "candidate")
	ctx, b.cancel = context.WithCancel(ctx)
	b.building.Go(func() {
		var failure []byte
		if err := install(ctx); err != nil {
			failure = []byte(err.Error())
		}
		if err := errors.Join(os.WriteFile(b.outcome+".new", failure, 0o600), os.Rename(b.outcome+".new", b.outcome)); err != nil {
			k.log.Printf("The specs cannot be told of the candidate kubelet: %v", err)
		}
	})
	return nil
}
