package recorder

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// barrierLine is what the recorder itself writes to a journal. When it comes
// back, so has every line before it.
const barrierLine = "barrier"

// FollowJournal records a node's journal. Reading gives it as it grows, writing
// appends to it, and closing ends the reading.
func (r *Recorder) FollowJournal(node string, journal io.ReadWriteCloser) {
	context.AfterFunc(r.ctx, func() { _ = journal.Close() })

	source := "the journal of " + node
	sent, returned := 0, 0
	r.running.Go(func() {
		lines := bufio.NewScanner(journal)
		for lines.Scan() {
			if lines.Text() == barrierLine {
				r.update(func() { returned++ })
			} else if record, err := parseLine(node, lines.Text()); err != nil {
				r.gap(source, err.Error())
			} else {
				r.Record(record)
			}
		}
		r.gap(source, fmt.Sprintf("its reader ended: %v", cmp.Or(lines.Err(), io.EOF)))
	})
	r.barriers = append(r.barriers, func(ctx context.Context) error {
		sent++
		if _, err := io.WriteString(journal, barrierLine+"\n"); err != nil {
			return fmt.Errorf("writing to %s: %w", source, err)
		}
		return r.Wait(ctx, func(*history.History) bool { return returned >= sent })
	})
}

func parseLine(node, line string) (history.Record, error) {
	if text, isCall := strings.CutPrefix(line, protocol.CallPrefix); isCall {
		call := &history.Call{Node: node}
		return history.Record{Call: call}, json.Unmarshal([]byte(text), call)
	}
	entry, err := history.ParseEntry(node, line)
	return history.Record{Journal: &entry}, err
}
