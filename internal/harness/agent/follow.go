package agent

import (
	"bytes"
	"context"
	"io"
	"strconv"
)

// readMore waits a while for a file to grow past an offset, and prints what is
// new. It prints only what is on disk, so that the offset survives a real power cut.
const readMore = `
(timeout 10 tail -c "+$(($2 + 1))" -f "$1" 2>/dev/null &) | head -c 1 >/dev/null
size=$(wc -c <"$1")
sync "$1"
tail -c "+$(($2 + 1))" "$1" | head -c "$((size - $2 < 500000 ? size - $2 : 500000))"`

// follower is a file on a node, read as it grows.
type follower struct {
	agent  Agent
	file   string
	ctx    context.Context
	stop   context.CancelFunc
	offset int
	unread bytes.Buffer
}

// Follow opens a file. Reading gives it as it grows, writing appends to it, and
// closing ends the reading. A read outlasts a reboot: the next agent answers it.
func (a Agent) Follow(ctx context.Context, file string) (io.ReadWriteCloser, error) {
	ctx, stop := context.WithCancel(ctx)
	return &follower{agent: a, file: file, ctx: ctx, stop: stop}, nil
}

func (f *follower) Read(into []byte) (int, error) {
	for f.unread.Len() == 0 {
		more, err := f.agent.ask(f.ctx, "read", readMore, f.file, strconv.Itoa(f.offset))
		if err != nil {
			return 0, err
		}
		f.offset += len(more)
		// Some file systems leave zeros where a power cut caught a write.
		f.unread.Write(bytes.ReplaceAll(more, []byte{0}, nil))
	}
	return f.unread.Read(into)
}

func (f *follower) Write(text []byte) (int, error) {
	if _, err := f.agent.Run(f.ctx, `printf %s "$2" >>"$1"`, f.file, string(text)); err != nil {
		return 0, err
	}
	return len(text), nil
}

func (f *follower) Close() error {
	f.stop()
	return nil
}
