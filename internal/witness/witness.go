// Package witness gets the program that runs in each container of package
// workload, and as a node's agent, built for a node.
// Its source is in the folders below.
package witness

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/podproof/podproof"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/gobuild"
)

// home is this package's folder in the module.
const home = "internal/witness"

var (
	//go:embed program/*.go protocol/*.go cri/*.go driver/*.go nodeagent/*.go
	source embed.FS
	// prebuilt has what Prebuild wrote. A file's name holds its Digest, so a stale one is never found.
	//go:embed prebuilt
	prebuilt embed.FS
)

// module returns the files of a module that builds the witness.
var module = sync.OnceValue(func() map[string][]byte {
	// The compiler embedded them all, so nothing here fails.
	files := map[string][]byte{}
	for _, name := range []string{"go.mod", "go.sum"} {
		files[name], _ = podproof.Files.ReadFile(name)
	}
	names, _ := fs.Glob(source, "*/*.go")
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.go") {
			files[path.Join(home, name)], _ = source.ReadFile(name)
		}
	}
	return files
})

// Digest names the witness by its source. It is the same for every architecture,
// so that a node can be asked whether it has the witness before any is built.
func Digest() string {
	var inputs []string
	for _, name := range slices.Sorted(maps.Keys(module())) {
		inputs = append(inputs, name, string(module()[name]))
	}
	return cache.Key(inputs...)
}

// StoredName is the name under which a node keeps a run's witness. With the
// prefix, it is among the files that an agent removes when it leaves.
func StoredName(prefix string) string {
	return prefix + "witness-" + Digest()
}

func fileName(arch string) string {
	return "witness-" + Digest() + "-" + arch
}

// Architecture returns Go's name for what `uname -m` prints.
func Architecture(machine string) (string, error) {
	switch machine {
	case "x86_64":
		return "amd64", nil
	case "aarch64", "arm64":
		return "arm64", nil
	case "armv7l", "armv8l":
		return "arm", nil
	case "ppc64le", "riscv64", "s390x":
		return machine, nil
	}
	return "", fmt.Errorf("there is no witness for the architecture %q", machine)
}

// Binary returns the witness for Linux on an architecture. Unless podproof was
// built with that one inside, it needs Go the first time.
func Binary(ctx context.Context, arch string) ([]byte, error) {
	name := fileName(arch)
	if content, err := prebuilt.ReadFile(path.Join("prebuilt", name)); err == nil {
		return content, nil
	}
	store, err := cache.Default()
	if err != nil {
		return nil, err
	}
	dir, err := store.Ensure(ctx, name, func(dir string) error { return compile(ctx, arch, filepath.Join(dir, name)) })
	if err != nil {
		return nil, fmt.Errorf("this podproof has no witness for %s inside, as a release has for amd64 and arm64, and compiling one with Go failed: %w", arch, err)
	}
	return os.ReadFile(filepath.Join(dir, name))
}

func compile(ctx context.Context, arch, out string) error {
	root := out + "-module"
	for name, content := range module() {
		file := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, 0o644)); err != nil {
			return err
		}
	}
	build := command.New(ctx, "go", "build", "-ldflags", "-s -w", "-o", out, "./"+home+"/program")
	build.Dir = root
	// The node may be older than this machine.
	build.Env = append(os.Environ(), gobuild.Env(arch, "GOAMD64=v1", "GOARM64=v8.0")...)
	if _, err := command.Output(build); err != nil {
		return err
	}
	return os.RemoveAll(root)
}

// Prebuild has what is next built in a checkout carry the witnesses of these architectures, and no other.
func Prebuild(ctx context.Context, checkout string, archs ...string) error {
	dir := filepath.Join(checkout, home, "prebuilt")
	var wanted []string
	for _, arch := range archs {
		content, err := Binary(ctx, arch)
		if err != nil {
			return err
		}
		// A name that begins with a dot is not embedded, so no build takes half a file.
		file, draft := filepath.Join(dir, fileName(arch)), filepath.Join(dir, fmt.Sprint(".witness-", os.Getpid()))
		if err := os.WriteFile(draft, content, 0o644); err != nil {
			return err
		}
		if err := os.Rename(draft, file); err != nil {
			return err
		}
		wanted = append(wanted, fileName(arch))
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "witness-") && !slices.Contains(wanted, entry.Name()) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
