// Command dist writes the archives of `make dist`. Its arguments are the
// version, and then platforms such as linux/arm64.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/podproof/podproof/internal/base/archive"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/witness"
)

const (
	out = "dist"
	// image is the name in deploy/sonobuoy.yaml.
	image = "localhost/podproof/podproof:local"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1], os.Args[2:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, version string, platforms []string) error {
	if err := errors.Join(os.RemoveAll(out), os.Mkdir(out, 0o755)); err != nil {
		return err
	}
	log, sums := progress.New(os.Stdout), ""
	// A cluster's nodes need not be like the machine that podproof runs on.
	if err := log.Step("Compiling the witnesses", func() error { return witness.Prebuild(ctx, ".", "amd64", "arm64") }); err != nil {
		return err
	}
	for _, platform := range platforms {
		system, arch, _ := strings.Cut(platform, "/")
		name := fmt.Sprintf("podproof-%s-%s-%s", version, system, arch)
		file := filepath.Join(out, name+".tar.gz")
		if err := log.Step("Making "+file, func() error { return pack(ctx, file, name, version, system, arch) }); err != nil {
			return err
		}
		sum, err := cache.FileKey(file)
		if err != nil {
			return err
		}
		sums += fmt.Sprintf("%s  %s\n", sum, filepath.Base(file))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), []byte(sums), 0o644)
}

// pack writes an archive that unpacks into one folder, name.
func pack(ctx context.Context, file, name, version, system, arch string) error {
	scratch, err := os.MkdirTemp(out, "scratch-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	root := filepath.Join(scratch, name)
	build := command.New(ctx, "go", "build", "-ldflags", "-s -w -X github.com/podproof/podproof/internal/base/version.stamp="+version, "-o", root+"/", "./cmd/...")
	build.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch)
	if _, err := command.Output(build); err != nil {
		return err
	}
	for _, dir := range []string{"deploy", "docs", "examples/redis", "examples/scenarios", "kind-configs"} {
		err = errors.Join(err, os.CopyFS(filepath.Join(root, dir), os.DirFS(dir)))
	}
	for _, name := range []string{"LICENSE", "README.md", "examples/workload.yaml"} {
		content, readErr := os.ReadFile(name)
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(root, name), content, 0o644))
	}
	if err == nil && system == "linux" {
		err = nodeimage.WriteProgramImage(filepath.Join(root, "deploy", "image.tar"), image, arch, filepath.Join(root, "podproof"))
	}
	if err != nil {
		return err
	}
	return archive.Write(file, os.DirFS(scratch))
}
