// Package progress tells the user what a long run is doing and for how long.
package progress

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// heartbeat is the longest that a step stays silent.
const heartbeat = 30 * time.Second

// Log writes lines stamped with the time since it was made.
type Log struct {
	mu    sync.Mutex
	out   io.Writer
	start time.Time
	board board
}

// New returns a Log that writes to out.
func New(out io.Writer) *Log {
	return &Log{out: out, start: time.Now()}
}

// Printf writes one line.
func (l *Log) Printf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.board.erase()
	defer l.board.draw()
	s := int(time.Since(l.start).Seconds())
	_, _ = fmt.Fprintf(l.out, "[%02d:%02d] %s\n", s/60, s%60, fmt.Sprintf(format, args...))
}

// Step runs work, and reports when it starts, that it is still going, and how
// long it took. An error comes back prefixed with the step's name.
func (l *Log) Step(name string, work func() error) error {
	l.Printf("%s ...", name)
	start := time.Now()
	elapsed := func() time.Duration { return time.Since(start).Round(time.Second) }

	result := make(chan error, 1)
	go func() { result <- work() }()
	tick := time.Tick(heartbeat)
	for {
		select {
		case <-tick:
			l.Printf("%s ... %s so far", name, elapsed())
		case err := <-result:
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			l.Printf("%s: done in %s", name, elapsed())
			return nil
		}
	}
}
