package recorder_test

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"testing"
	"time"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/harness/recorder"
)

// recordJournal has a script stand in for the reader of worker's journal.
func recordJournal(t *testing.T, script string) *recorder.Recorder {
	t.Helper()
	r := newRecorder(t, io.Discard)
	journal, err := command.Pipe(exec.Command("sh", "-c", script))
	if err != nil {
		t.Fatal(err)
	}
	r.FollowJournal("worker", journal)
	return r
}

func TestSyncWaitsForEveryJournalLineBeforeIt(t *testing.T) {
	// This reader lags as far as one can: a start comes only ahead of a barrier.
	r := recordJournal(t, `run=0; while read -r barrier; do run=$((run + 1)); echo "1.5 web main $run start"; echo "$barrier"; done`)
	for want := 1; want <= 3; want++ {
		if err := r.Sync(t.Context()); err != nil {
			t.Fatal(err)
		}
		r.View(func(h *history.History) {
			if got := h.Pod("web").Journal.Starts("main"); got != want {
				t.Errorf("Sync %d returned with %d starts recorded", want, got)
			}
		})
	}
	if journal := finish(t, r).Journal; len(journal) != 3 || journal[0].Node != "worker" {
		t.Errorf("the journal is %+v, want worker's three starts", journal)
	}
}

func TestAnOldBarrierDoesNotEndALaterSync(t *testing.T) {
	r := recordJournal(t, `read -r barrier; echo "$barrier"; cat >/dev/null`)
	if err := r.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := r.Sync(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Sync = %v, want a wait until the deadline", err)
	}
}

func TestABrokenJournalIsAGap(t *testing.T) {
	for _, tc := range []struct{ name, script, want string }{
		{"a torn line", "echo 1.5 web; cat", `not a journal line: "1.5 web"`},
		{"the reader fails", "exit 3", "its reader ended: exit status 3"},
		{"the reader just stops", "true", "its reader ended"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expectStop(t, recordJournal(t, tc.script), "the record of the journal of worker has a gap: "+tc.want)
		})
	}
}
