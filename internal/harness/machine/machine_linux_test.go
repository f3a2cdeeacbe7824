package machine_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/podproof/podproof/internal/harness/machine"
)

func TestAFileIsFollowedAcrossAPowerCutThatLosesItsEnd(t *testing.T) {
	file := filepath.Join(t.TempDir(), "journal")
	// The first connection gives a line that never reaches the disk, and goes down. Later ones run on this machine.
	fake := machine.Machine{"sh", "-c", `shift; [ ! -e "$0" ] || exec "$@"; : >"$0"; echo lost`, file}
	journal := fake.Follow(t.Context(), file)
	defer func() { _ = journal.Close() }()
	lines := bufio.NewScanner(journal)
	if !lines.Scan() || lines.Text() != "lost" {
		t.Fatalf("got %q, %v", lines.Text(), lines.Err())
	}
	go func() {
		for info, _ := os.Stat(file); info.Size() == 0 && t.Context().Err() == nil; info, _ = os.Stat(file) {
			runtime.Gosched()
		}
		_, _ = io.WriteString(journal, "later\n")
	}()
	if !lines.Scan() || lines.Text() != "later" {
		t.Errorf("got %q, %v", lines.Text(), lines.Err())
	}
}
