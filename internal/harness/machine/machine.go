// Package machine controls a worker that is a virtual machine, through the script of that name in its container.
package machine

import (
	"bytes"
	"context"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/podproof/podproof/internal/base/command"
)

// Machine is a command line that runs the script.
type Machine []string

// Action is a first argument of the script.
type Action string

// The actions. The script says what each does.
const (
	Create      Action = "create"
	On          Action = "on"
	Release     Action = "release"
	Cut         Action = "cut"
	Shutdown    Action = "shutdown"
	Accelerator Action = "accelerator"
)

// Held is the argument of On that keeps the runtime and the kubelet waiting for Release.
const Held = "held"

// In returns the machine in a container, given a command line that runs its further arguments there.
func In(container []string) Machine {
	return slices.Concat(container, []string{"machine"})
}

// Do does an action, and returns what it printed.
func (m Machine) Do(ctx context.Context, action Action, args ...string) (string, error) {
	return command.Run(ctx, m[0], slices.Concat(m[1:], []string{string(action)}, args)...)
}

// Exec returns a command line that runs its further arguments in the machine.
func (m Machine) Exec() []string {
	return slices.Concat(m, []string{"run"})
}

// reconnectInterval paces the attempts to reach a machine that is off.
const reconnectInterval = 200 * time.Millisecond

// follow prints a file from an offset on, until its input ends. A power
// cut may have lost lines that were read, and the offset must stay right.
const follow = `truncate -s ">$2" "$1"; tail -c "+$(($2 + 1))" -f "$1" & cat >/dev/null; kill $!`

type follower struct {
	ctx    context.Context
	stop   context.CancelFunc
	exec   []string
	file   string
	offset int
	stream io.ReadCloser
}

// Follow opens a file. Reading gives it as it grows, across boots. Writing appends to it, and closing ends the reading.
func (m Machine) Follow(ctx context.Context, file string) io.ReadWriteCloser {
	ctx, stop := context.WithCancel(ctx)
	return &follower{ctx: ctx, stop: stop, exec: m.Exec(), file: file}
}

func (f *follower) command(script, arg string) *exec.Cmd {
	return command.New(f.ctx, f.exec[0], slices.Concat(f.exec[1:], []string{"sh", "-ec", script, "sh", f.file, arg})...)
}

func (f *follower) Read(into []byte) (_ int, err error) {
	for f.ctx.Err() == nil {
		if f.stream == nil {
			if f.stream, err = command.Pipe(f.command(follow, strconv.Itoa(f.offset))); err != nil {
				return 0, err
			}
		}
		n, ended := f.stream.Read(into)
		f.offset += n
		// A file system leaves zeros where a power cut caught a write.
		if n = copy(into, bytes.ReplaceAll(into[:n], []byte{0}, nil)); n > 0 {
			return n, nil
		}
		if ended != nil {
			f.stream = nil
			select {
			case <-f.ctx.Done():
			case <-time.After(reconnectInterval):
			}
		}
	}
	return 0, f.ctx.Err()
}

func (f *follower) Write(text []byte) (int, error) {
	_, err := command.Output(f.command(`printf %s "$2" >>"$1"`, string(text)))
	return len(text), err
}

func (f *follower) Close() error {
	f.stop()
	return nil
}
