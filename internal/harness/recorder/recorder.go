// Package recorder writes down what happens during a spec, and lets the spec
// wait on what has been written.
package recorder

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/internal/base/mask"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Recorder merges watches and journals into one history.
type Recorder struct {
	// ctx lasts until Close, and bounds every source.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	// barriers each wait until one source has caught up.
	barriers []func(context.Context) error

	mu      sync.Mutex
	writer  *history.Writer
	checker *invariant.Checker
	secrets mask.Values
	err     error
	changed chan struct{}
}

// New begins a history.
func New(out io.Writer, header history.Header) (*Recorder, error) {
	writer, err := history.NewWriter(out, header)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	checker := invariant.NewChecker()
	checker.Observe(history.Record{FormatVersion: history.FormatVersion, Moment: writer.History.Last, Header: &header})
	return &Recorder{ctx: ctx, stop: stop, writer: writer, checker: checker, changed: make(chan struct{})}, nil
}

// Record appends a record, unless the history has ended. A failure to write it is reported by Wait and Close.
func (r *Recorder) Record(record history.Record) {
	r.update(func() { r.write(record) })
}

func (r *Recorder) write(record history.Record) {
	if r.err != nil || r.writer.History.End != nil {
		return
	}
	if record, r.err = masked(record, r.secrets); r.err != nil {
		return
	}
	if r.err = r.writer.Write(record); r.err == nil {
		record.Moment = r.writer.History.Last
		r.checker.Observe(record)
	}
}

// update runs change under the lock, and wakes those who wait.
func (r *Recorder) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *Recorder) gap(source, reason string) {
	if r.ctx.Err() == nil {
		r.Record(history.Record{Gap: &history.Gap{Source: source, Reason: reason}})
	}
}

// View lets look read the history so far. It must not keep it.
func (r *Recorder) View(look func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	look(r.writer.History)
}

// Consult lets look read the model, as it stands after the history so far. It must not keep it.
func (r *Recorder) Consult(look func(*lifecycle.Model)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	look(r.checker.Model())
}

// Now returns the present time, and the place of the last record.
func (r *Recorder) Now() (now history.Moment) {
	r.View(func(h *history.History) { now = history.Moment{Seq: h.Last.Seq, Time: time.Now().UTC()} })
	return now
}

// Poll calls read again and again until Close, for a source that has no watch.
func (r *Recorder) Poll(interval time.Duration, read func(context.Context)) {
	r.running.Go(func() { wait.UntilWithContext(r.ctx, read, interval) })
}

// Wait blocks until met is true of the history.
func (r *Recorder) Wait(ctx context.Context, met func(*history.History) bool) error {
	for {
		var done bool
		var err error
		var changed <-chan struct{}
		r.View(func(h *history.History) {
			done, err, changed = met(h), r.err, r.changed
			if len(h.Gaps) > 0 {
				err = errors.Join(err, errors.New("the record of "+h.Gaps[0].Source+" has a gap: "+h.Gaps[0].Reason))
			}
		})
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Sync returns once the record has caught up with the journals and with every
// object. Only an object that came and went unseen may still be recorded later.
func (r *Recorder) Sync(ctx context.Context) error {
	for _, barrier := range r.barriers {
		if err := barrier(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close stops recording, ends the history and returns it.
func (r *Recorder) Close(end history.End) (*history.History, error) {
	r.stop()
	r.running.Wait()
	r.Record(history.Record{End: &end})
	return r.writer.History, r.err
}
