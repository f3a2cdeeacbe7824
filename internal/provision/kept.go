package provision

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
)

// Kubectl replaces this process with a kubectl aimed at the newest kept cluster.
func Kubectl(ctx context.Context, args []string) error {
	store, err := cache.Default()
	if err != nil {
		return err
	}
	record, err := cluster.Newest(store)
	if err != nil {
		return usage.Wrap(err)
	}
	eng, err := engine.Open(ctx, record.EngineKind, store)
	if err != nil {
		return err
	}
	line := eng.InNetwork(record.Kubectl, "--kubeconfig", record.Kubeconfig(), "--cache-dir", record.Path("kubectl"))
	if record.Kubectl == "" {
		line = []string{eng.Program, "exec", "-i", record.ControlPlane(), "kubectl"}
	}
	program, err := exec.LookPath(line[0])
	if err != nil {
		return err
	}
	return syscall.Exec(program, append(line, args...), os.Environ())
}

// Clean removes the clusters that podproof kept or left behind, and with
// caches set its builds and node images too. It spares what a run is using.
func Clean(ctx context.Context, caches bool, out io.Writer) error {
	store, err := cache.Default()
	if err != nil {
		return err
	}
	records, errs := cluster.Records(store)
	if len(records) == 0 && errs == nil {
		_, _ = fmt.Fprintln(out, "There is no cluster to remove.")
	}
	for _, record := range records {
		errs = errors.Join(errs, removeCluster(ctx, store, record, out))
	}
	if errs = errors.Join(errs, engine.Tidy(ctx, store)); errs != nil || !caches {
		return errs
	}
	return removeCaches(ctx, store, out)
}

func removeCluster(ctx context.Context, store cache.Dir, record cluster.Record, out io.Writer) error {
	if inUse, err := record.InUse(); inUse || err != nil {
		_, _ = fmt.Fprintf(out, "Left cluster %s: a running podproof is using it.\n", record.Name)
		return err
	}
	eng, err := engine.Open(ctx, record.EngineKind, store)
	if err != nil {
		return err
	}
	if err = (&cluster.Cluster{Record: record, Engine: eng}).Delete(ctx); err == nil {
		_, _ = fmt.Fprintf(out, "Removed cluster %s.\n", record.Name)
	}
	return errors.Join(err, eng.Close(ctx))
}

func removeCaches(ctx context.Context, store cache.Dir, out io.Writer) error {
	if records, err := cluster.Records(store); err != nil || len(records) > 0 {
		return errors.Join(err, errors.New("the caches stay while a cluster is in use"))
	}
	if err := engine.RemoveImages(ctx, store); err != nil {
		return err
	}
	// The folder may be one the user chose, so only podproof's own parts go.
	if err := os.RemoveAll(store.Path("builds")); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "Removed the builds and node images in %s.\n", store)
	return nil
}
