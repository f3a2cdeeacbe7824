package provision

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

func (k *kindCluster) installKubelet(ctx context.Context) error {
	if k.Kubelet == "" {
		return nil
	}
	path, err := filepath.Abs(k.Kubelet)
	if err != nil {
		return err
	}
	return k.putKubelet(ctx, path, k.kubeletVersion+" from "+path)
}

func (k *kindCluster) putKubelet(ctx context.Context, program, described string) error {
	// This is saved first, since a failure may leave it on some of the workers.
	k.cluster.Kubelet = described
	if err := k.cluster.Save(); err != nil {
		return err
	}
	return k.log.Step("Putting kubelet "+strings.Fields(described)[0]+" on the workers", func() error { return k.cluster.ReplaceKubelet(ctx, program) })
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
