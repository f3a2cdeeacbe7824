package command_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/podproof/podproof/internal/base/command"
)

func TestRunReturnsStandardOutputAlone(t *testing.T) {
	out, err := command.Run(t.Context(), "sh", "-c", "echo ' answer '; echo warning >&2")
	if out != "answer" || err != nil {
		t.Errorf("Run = %q, %v", out, err)
	}
}

func TestErrorEndsWithWhatTheProgramSaidLast(t *testing.T) {
	_, err := command.Run(t.Context(), "sh", "-c", "echo preamble; seq 100; echo the cause >&2; exit 3")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 3 {
		t.Fatalf("Run = %v, want exit status 3", err)
	}
	if text := err.Error(); !strings.HasPrefix(text, "sh: ") || !strings.HasSuffix(text, "100\nthe cause") || strings.Contains(text, "preamble") {
		t.Errorf("the error is %q, want the program's name and its last lines", text)
	}
}

func TestCancellingEndsChildrenToo(t *testing.T) {
	// The child lives for as long as input stays open, and holds output open.
	input, keepAlive, inputErr := os.Pipe()
	output, childsEnd, outputErr := os.Pipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = errors.Join(input.Close(), keepAlive.Close(), output.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := command.New(ctx, "sh", "-c", "(echo started; cat); true")
	cmd.Stdin, cmd.Stdout = input, childsEnd
	if err := errors.Join(cmd.Start(), childsEnd.Close(), output.SetDeadline(time.Now().Add(30*time.Second))); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}

	cancel()
	if err := cmd.Wait(); err == nil {
		t.Error("a cancelled command succeeded")
	}
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("the child is still running: %v", err)
	}
}

func TestQuoteMakesOneLiteralWord(t *testing.T) {
	for _, text := range []string{"", "two  words", "it's", "''", `"$HOME" \n`, "$(echo x) `echo y`", "a\nb", "*; #"} {
		out, err := command.Run(t.Context(), "sh", "-c", "printf '[%s]' first "+command.Quote(text))
		if want := "[first][" + text + "]"; out != want || err != nil {
			t.Errorf("the shell read %q, %v; want %q", out, err, want)
		}
	}
}
