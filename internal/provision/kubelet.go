package provision

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/podproof/podproof/internal/base/skew"
	"github.com/podproof/podproof/internal/build/candidate"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/testbed"
)

func (k *kindCluster) installKubelet(ctx context.Context) error {
	if k.Kubelet == "" {
		return nil
	}
	// This is saved first, since a failure may leave it on some of the workers.
	path, err := filepath.Abs(k.Kubelet)
	k.cluster.Kubelet = k.kubeletVersion + " from " + path
	if err := errors.Join(err, k.cluster.Save()); err != nil {
		return err
	}
	return k.log.Step("Putting kubelet "+k.kubeletVersion+" on the workers", func() error { return k.cluster.ReplaceKubelet(ctx, k.Kubelet) })
}

// restoreKubelet takes the control plane's, which is never replaced.
func (k *kindCluster) restoreKubelet(ctx context.Context) error {
	if !k.StockKubelet {
		return nil
	}
	return k.log.Step("Putting the stock kubelet back on the workers", func() error {
		stock := k.cluster.Path(k.prefix + "kubelet")
		defer func() { _ = os.Remove(stock) }()
		if _, err := k.engine.Run(ctx, "cp", k.cluster.ControlPlane()+":/usr/bin/kubelet", stock); err != nil {
			return err
		}
		if err := k.cluster.ReplaceKubelet(ctx, stock); err != nil {
			return err
		}
		k.cluster.Kubelet = ""
		return k.cluster.Save()
	})
}

func (k *kindCluster) installCandidate(ctx context.Context) error {
	// Every spec runs on a build of the user's, and none on the candidate.
	if k.cluster.UserBuild || k.cluster.Kubelet != "" || !slices.ContainsFunc(k.specs, func(l testbed.Listing) bool { return l.Spec.Candidate }) {
		return nil
	}
	if err := skew.Check(kubebuild.Version, k.cluster.Version); err != nil {
		k.log.Printf("The candidate kubelet cannot join a control plane of %s, so its specs do not apply", k.cluster.Version)
		return nil
	}
	built, err := candidate.Kubelet(ctx, k.store, k.log)
	if err != nil {
		return err
	}
	// The path holds the name of the build, so that a kept cluster never runs an older one.
	k.candidate = "/var/lib/podproof-" + filepath.Base(filepath.Dir(built))
	return k.cluster.Install(ctx, built, k.candidate)
}
