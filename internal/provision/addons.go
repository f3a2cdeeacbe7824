package provision

import (
	"context"

	"github.com/podproof/podproof/internal/build/addons"
)

func (k *kindCluster) startAddOns(ctx context.Context) error {
	if !k.AddOns && !k.NeedsAddOns || k.cluster.AddOns {
		return nil
	}
	programs, err := addons.Build(ctx, k.store, k.log)
	if err != nil && ctx.Err() == nil && !k.AddOns {
		k.log.Printf("Warning: the cluster gets no Services, DNS or volumes, since compiling those needs Go and its modules: %v", err)
		return nil
	}
	if err != nil {
		return err
	}
	unlock, err := k.store.Lock(ctx, "addons-"+k.cluster.Name) // Runs may share the cluster.
	if err != nil {
		return err
	}
	defer unlock()
	if err := k.log.Step("Starting Services, DNS and volumes", func() error { return k.cluster.StartAddOns(ctx, programs) }); err != nil {
		return err
	}
	k.cluster.AddOns = true
	return k.cluster.Save()
}
