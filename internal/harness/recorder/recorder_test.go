package recorder_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/harness/recorder"
)

func newRecorder(t *testing.T, out io.Writer) *recorder.Recorder {
	t.Helper()
	r, err := recorder.New(out, history.Header{Guarantee: "area.behaviour", Spec: "spec"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.Close(history.End{}) }) // For a test that stops early.
	return r
}

// finish closes a recorder whose history must have no gap.
func finish(t *testing.T, r *recorder.Recorder) *history.History {
	t.Helper()
	h, err := r.Close(history.End{})
	if err != nil || len(h.Gaps) > 0 {
		t.Fatalf("Close gave the gaps %v and the error %v", h.Gaps, err)
	}
	return h
}

// expectStop expects a wait for what never comes to end with an error that has this text.
func expectStop(t *testing.T, r *recorder.Recorder, want string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err := r.Wait(ctx, func(*history.History) bool { return false }); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("Wait = %v, want %q", err, want)
	}
}

func TestTheFileHoldsWhatWasWaitedFor(t *testing.T) {
	var file bytes.Buffer
	r := newRecorder(t, &file)
	reached := func(h *history.History) bool { return len(h.Marks) == 1 }
	go r.Record(history.Record{Mark: &history.Mark{Name: "there"}})
	if err := r.Wait(t.Context(), reached); err != nil {
		t.Fatal(err)
	}
	finish(t, r)
	if stored, err := history.Read(&file); err != nil || !reached(stored) {
		t.Errorf("the file has the marks %v, and the error %v", stored.Marks, err)
	}
}

// disk fails once it is full.
type disk struct{ full error }

func (d *disk) Write(p []byte) (int, error) { return len(p), d.full }

func TestAFailedWriteIsNotForgotten(t *testing.T) {
	var d disk
	r := newRecorder(t, &d)
	d.full = errors.New("no space left")
	r.Record(history.Record{Mark: &history.Mark{Name: "lost"}})
	d.full = nil

	expectStop(t, r, "no space left")
	if _, err := r.Close(history.End{}); err == nil {
		t.Error("Close reports no error")
	}
}
