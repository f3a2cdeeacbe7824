// Package command runs programs so that they stop with their context and their
// errors say what they printed.
package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
)

const (
	// stopGrace is how long a program gets to clean up after SIGTERM.
	stopGrace = 10 * time.Second
	// errorLines is how much of a failed program's output its error holds.
	errorLines = 25
)

// New returns a command in a process group of its own. Cancelling ctx ends the
// whole group, and a Ctrl-C on the terminal reaches only podproof, which
// decides what to stop and what must still finish.
func New(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	return cmd
}

// Output runs cmd and returns its standard output, trimmed.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, Tail(stdout.String()+stderr.String()))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// Run runs a program and returns its standard output, trimmed.
func Run(ctx context.Context, name string, args ...string) (string, error) {
	return Output(New(ctx, name, args...))
}

// Tail returns the last lines of a program's output, where the cause of its
// failure usually is.
func Tail(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-errorLines):], "\n")
}

// Quote makes text one word for a POSIX shell.
func Quote(text string) string {
	return shellescape.Quote(text)
}

// Line writes words as a command for people to read and paste.
func Line(words ...string) string {
	return shellescape.QuoteCommand(words)
}

type pipe struct {
	io.WriteCloser
	out io.Reader
	cmd *exec.Cmd
}

// Pipe starts cmd, and returns its standard input and output as one. Closing it
// closes the input. Reading ends with the program's failure, if it failed.
func Pipe(cmd *exec.Cmd) (io.ReadWriteCloser, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return pipe{in, out, cmd}, cmd.Start()
}

func (p pipe) Read(into []byte) (int, error) {
	n, err := p.out.Read(into)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(p.cmd.Wait(), err)
	}
	return n, err
}
