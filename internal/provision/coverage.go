package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/podproof/podproof/internal/build/coverage"
)

func (r *Request) resolveChange(ctx context.Context) (err error) {
	if r.ChangedSince == "" {
		return nil
	}
	if r.Source.Checkout == nil {
		return errors.New("--changed-since: --kubernetes must name a checkout")
	}
	if r.Change, err = coverage.ChangeSince(ctx, r.Source.Checkout.Dir, r.ChangedSince); err != nil {
		return fmt.Errorf("--changed-since: %w", err)
	}
	if len(r.Change) == 0 {
		return fmt.Errorf("--changed-since: no Go file of %s has changed since %s, tests aside", r.Kubernetes, r.ChangedSince)
	}
	return nil
}

// installCoverage gives the workers the checkout's kubelet, with counters in the changed files.
func (k *kindCluster) installCoverage(ctx context.Context) error {
	if k.ChangedSince == "" {
		return nil
	}
	built, remove, err := coverage.BuildCheckout(ctx, *k.Source.Checkout, k.Change, k.store, k.log)
	defer remove()
	if err != nil {
		return err
	}
	k.covered = &built
	return k.putKubelet(ctx, built.Path, k.Source.Version+" from "+k.Source.Checkout.Dir+", with coverage")
}
