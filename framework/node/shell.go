package node

import (
	"context"
	"io"
	"os/exec"
	"slices"

	"github.com/podproof/podproof/internal/base/command"
)

// Shell is a way to act on a node as root, whether or not its kubelet is running.
type Shell interface {
	// Run runs a script under `sh -e`, and returns what it printed, trimmed.
	// args become its $1, $2 and so on, so that they need no quoting.
	Run(ctx context.Context, script string, args ...string) (string, error)
	// Follow opens a file. Reading gives it as it grows, writing appends to it,
	// and closing ends the reading.
	Follow(ctx context.Context, file string) (io.ReadWriteCloser, error)
}

// Exec is a Shell that is a command line. It must run its further arguments on
// the node, with standard input attached.
type Exec []string

func (e Exec) command(ctx context.Context, script string, args ...string) *exec.Cmd {
	line := slices.Concat(e, []string{"sh", "-ec", script, "sh"}, args)
	return command.New(ctx, line[0], line[1:]...)
}

// Run implements Shell.
func (e Exec) Run(ctx context.Context, script string, args ...string) (string, error) {
	return command.Output(e.command(ctx, script, args...))
}

// Follow implements Shell.
func (e Exec) Follow(ctx context.Context, file string) (io.ReadWriteCloser, error) {
	return command.Pipe(e.command(ctx, `tail -n +1 -f "$1" & cat >>"$1"; kill $!`, file))
}
