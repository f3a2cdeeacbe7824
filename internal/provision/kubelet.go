package provision

import (
	"context"
	"errors"
	"os"
	"path/filepath"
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
