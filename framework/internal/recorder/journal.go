package recorder

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"

	"github.com/podproof/podproof/framework/history"
)

// barrierLine is what the recorder itself writes to a journal. When it comes
// back, so has every line before it.
const barrierLine = "barrier"

// FollowJournal records a node's journal. follow must print the journal as it
// grows, append its input to it, and stop when its input closes.
func (r *Recorder) FollowJournal(node string, follow *exec.Cmd) error {
	in, err := follow.StdinPipe()
	if err != nil {
		return err
	}
	out, err := follow.StdoutPipe()
	if err != nil {
		return err
	}
	if err := follow.Start(); err != nil {
		return err
	}
	context.AfterFunc(r.ctx, func() { _ = in.Close() })

	source := "the journal of " + node
	sent, returned := 0, 0
	r.running.Go(func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if lines.Text() == barrierLine {
				r.update(func() { returned++ })
			} else if entry, err := history.ParseEntry(node, lines.Text()); err != nil {
				r.gap(source, err.Error())
			} else {
				r.Record(history.Record{Journal: &entry})
			}
		}
		r.gap(source, fmt.Sprintf("its reader ended: %v", follow.Wait()))
	})
	r.barriers = append(r.barriers, func(ctx context.Context) error {
		sent++
		if _, err := io.WriteString(in, barrierLine+"\n"); err != nil {
			return fmt.Errorf("writing to %s: %w", source, err)
		}
		return r.Wait(ctx, func(*history.History) bool { return returned >= sent })
	})
	return nil
}
