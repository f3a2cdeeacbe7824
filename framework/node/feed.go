package node

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"path"
	"slices"

	"github.com/podproof/podproof/internal/base/command"
)

// feeder is a Shell that can give a script standard input.
type feeder interface {
	Feed(ctx context.Context, input []byte, script string, args ...string) (string, error)
}

// Feed is Run with standard input.
func (e Exec) Feed(ctx context.Context, input []byte, script string, args ...string) (string, error) {
	cmd := e.command(ctx, script, args...)
	cmd.Stdin = bytes.NewReader(input)
	return command.Output(cmd)
}

// argumentFeeder feeds any other Shell, slowly, through arguments and a file in dir.
type argumentFeeder struct {
	shell Shell
	dir   string
}

// pieceSize, once encoded, is within Linux's 128 KiB for one argument.
const pieceSize = 90 << 10

func (f argumentFeeder) Feed(ctx context.Context, input []byte, script string, args ...string) (string, error) {
	file := path.Join(f.dir, "input-"+rand.Text())
	for piece := range slices.Chunk(input, pieceSize) {
		if _, err := f.shell.Run(ctx, `printf %s "$2" | base64 -d >>"$1"`, file, base64.StdEncoding.EncodeToString(piece)); err != nil {
			return "", err
		}
	}
	return f.shell.Run(ctx, `exec <"$1"; rm "$1"; shift`+"\n"+script, append([]string{file}, args...)...)
}
