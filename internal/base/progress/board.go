package progress

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// board is the lines that stay at the foot of a terminal, below the log.
type board struct {
	screen io.Writer
	// size gives the terminal's columns and rows.
	size  func() (int, int, error)
	lines []string
	drawn int
}

// OnTerminal lets Show draw on out, if that is a terminal and this is not CI.
// The log's own lines must reach the same terminal.
func (l *Log) OnTerminal(out io.Writer) *Log {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("CI") == "" && os.Getenv("TERM") != "dumb" {
		l.board = board{screen: file, size: func() (int, int, error) { return term.GetSize(int(file.Fd())) }}
	}
	return l
}

// Show replaces the lines at the foot of a terminal. Elsewhere it does nothing.
func (l *Log) Show(lines ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.board.erase()
	l.board.lines = lines
	l.board.draw()
}

func (b *board) erase() {
	if b.drawn > 0 {
		_, _ = fmt.Fprintf(b.screen, "\r\x1b[%dA\x1b[J", b.drawn)
		b.drawn = 0
	}
}

// draw keeps within the screen, since a line that wraps or scrolls off could not be erased.
func (b *board) draw() {
	if b.screen == nil {
		return
	}
	columns, rows, err := b.size()
	if err != nil || columns == 0 {
		columns, rows = 80, 24
	}
	var text strings.Builder
	for _, line := range b.lines[:min(len(b.lines), max(rows-1, 0))] {
		fmt.Fprintf(&text, "%.*s\n", columns-1, line)
		b.drawn++
	}
	_, _ = io.WriteString(b.screen, text.String())
}
