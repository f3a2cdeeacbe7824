package engine

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/nodeimage"
)

// Tidy removes the network namespace that a killed run may have left.
func Tidy(ctx context.Context, store cache.Dir) error {
	if !exists((&Engine{store: store}).runDir()) {
		return nil
	}
	e, err := Open(ctx, Podman, store)
	if err != nil {
		return err
	}
	return e.Close(ctx)
}

// RemoveImages removes the node images that podproof built, from both engines.
func RemoveImages(ctx context.Context, store cache.Dir) error {
	// Without a Docker that answers, there are no images in it to remove.
	if refs, _ := command.Run(ctx, "docker", "images", "--format", "{{.Repository}}:{{.Tag}}", nodeimage.Repository); refs != "" {
		if _, err := command.Run(ctx, "docker", append([]string{"rmi"}, strings.Fields(refs)...)...); err != nil {
			return err
		}
	}
	if !exists(store.Path("podman", "storage")) {
		return nil
	}
	e, err := Open(ctx, Podman, store)
	if err != nil {
		return err
	}
	_, err = e.Run(ctx, "rmi", "--all")
	return errors.Join(err, e.Close(ctx))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
