// Package engine drives the container engine that holds a cluster's nodes:
// Docker, or Podman with a store and a network namespace of podproof's own.
package engine

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/distribution/reference"
	"github.com/gofrs/flock"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
)

// Kind names an engine.
type Kind string

// The engines.
const (
	Docker Kind = "docker"
	Podman Kind = "podman"
)

// Engine is an engine that is ready for use.
type Engine struct {
	Kind Kind
	// Program runs the engine's command line.
	Program string
	// netns is the file of Podman's network namespace; Docker has none.
	netns string
	// pullProgram is Program with the host's network.
	pullProgram string
	store       cache.Dir
	// users is held, shared, by every process that has Podman open.
	users *flock.Flock
}

// Open prepares an engine. Close it when done.
func Open(ctx context.Context, kind Kind, store cache.Dir) (*Engine, error) {
	program, err := exec.LookPath(string(kind))
	if err != nil {
		return nil, err
	}
	e := &Engine{Kind: kind, Program: program, pullProgram: program, store: store}
	if kind == Podman {
		if err := e.isolate(ctx); err != nil {
			return nil, fmt.Errorf("giving Podman a network namespace: %w", err)
		}
	}
	return e, nil
}

// Run runs the engine's command line and returns what it printed.
func (e *Engine) Run(ctx context.Context, args ...string) (string, error) {
	return command.Run(ctx, e.Program, args...)
}

// InNetwork returns a command line that runs args where the nodes can be reached.
func (e *Engine) InNetwork(args ...string) []string {
	if e.netns == "" {
		return args
	}
	return append([]string{"nsenter", "--net=" + e.netns, "--"}, args...)
}

// Exec returns a command line that runs its further arguments in a container.
func (e *Engine) Exec(ctx context.Context, container string) ([]string, error) {
	if e.Kind == Docker {
		return []string{e.Program, "exec", "-i", container}, nil
	}
	// Podman's own exec takes a hundred times the CPU, and a run has thousands.
	pid, err := e.Run(ctx, "inspect", "--format", "{{.State.Pid}}", container)
	return slices.Concat([]string{"nsenter", "--target", pid}, enter, []string{container}), err
}

// enter is the arguments of nsenter between a container's PID and its name. Its processes have that as their
// host name. Checking it keeps a command off whatever has the PID once the container is dead.
var enter = []string{
	"--all", "env", "-i", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	"sh", "-c", `read -r name </proc/sys/kernel/hostname && [ "$name" = "$0" ] || { echo "$0 is not running" >&2; exit 1; }; exec "$@"`,
}

// WithPath calls use with Program first on $PATH, where kind looks for it.
func (e *Engine) WithPath(use func() error) error {
	old := os.Getenv("PATH")
	if err := os.Setenv("PATH", filepath.Dir(e.Program)+string(os.PathListSeparator)+old); err != nil {
		return err
	}
	defer func() { _ = os.Setenv("PATH", old) }()
	return use()
}

// HasImage reports whether the engine holds an image.
func (e *Engine) HasImage(ctx context.Context, ref string) bool {
	_, err := e.Run(ctx, "image", "inspect", ref)
	return err == nil
}

// Load adds the images of an archive to the engine.
func (e *Engine) Load(ctx context.Context, archive string) error {
	_, err := e.Run(ctx, "load", "--input", archive)
	return err
}

// Export writes an image's files to a tar file.
func (e *Engine) Export(ctx context.Context, ref, file string) error {
	container, err := e.Run(ctx, "create", "--network=none", ref)
	if err != nil {
		return err
	}
	defer func() { _, _ = e.Run(context.WithoutCancel(ctx), "rm", "--volumes", container) }()
	_, err = e.Run(ctx, "export", "--output", file, container)
	return err
}

// Fetch makes the engine hold an image that podproof did not build: it takes
// the user's own copy if there is one, and pulls otherwise.
func (e *Engine) Fetch(ctx context.Context, ref string) error {
	if e.HasImage(ctx, ref) {
		return nil
	}
	if e.Kind == Podman {
		if _, err := command.Run(ctx, "podman", "image", "exists", ref); err == nil {
			_, err := command.Run(ctx, "sh", "-c", `podman save "$1" | "$2" load`, "sh", ref, e.Program)
			return err
		}
	}
	// Docker and kind read a short name as one on Docker Hub; Podman refuses to guess.
	full, err := reference.ParseNormalizedNamed(ref)
	if err != nil {
		return err
	}
	if reference.Domain(full) == "localhost" {
		return fmt.Errorf("%s has no image %s", e.Kind, ref)
	}
	_, err = command.Run(ctx, e.pullProgram, "pull", full.String())
	return err
}
