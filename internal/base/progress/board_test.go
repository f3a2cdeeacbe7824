package progress

import (
	"strings"
	"testing"
	"testing/synctest"
)

func TestTheBoardStaysBelowTheLogAndWithinTheScreen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		log := New(&screen)
		log.board = board{screen: &screen, size: func() (int, int, error) { return 6, 3, nil }}
		log.Show("worker one", "two", "three")
		log.Printf("done")
		log.Show()

		const shown, erased = "worke\ntwo\n", "\r\x1b[2A\x1b[J"
		if want := shown + erased + "[00:00] done\n" + shown + erased; screen.String() != want {
			t.Errorf("the screen got %q, want %q", screen.String(), want)
		}
	})
}

func TestThereIsNoBoardOffATerminal(t *testing.T) {
	var out strings.Builder
	New(&out).OnTerminal(&out).Show("worker")
	if out.Len() > 0 {
		t.Errorf("it wrote %q", out.String())
	}
}
