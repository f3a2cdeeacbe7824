package measure

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// longestShown is how many specs a breakdown lists.
const longestShown = 10

// breakdown says where a run's time went. cpuFloor is how long it would have
// taken had it never left a core idle.
func breakdown(o outcome, cpuFloor time.Duration) (string, error) {
	type timed struct {
		testbed.Listing
		took time.Duration
	}
	var specs []timed
	first, last := o.began.Add(o.wall), o.began
	var took, waits, longestWait time.Duration
	for _, l := range testbed.Listings() {
		if !o.report.Lists(l.Guarantee.ID, l.Name()) {
			continue
		}
		h, err := history.ReadFile(artifacts.Dir(o.dir).History(l))
		if err != nil {
			return "", err
		}
		first, last = slices.MinFunc([]time.Time{first, h.First.Time}, time.Time.Compare), slices.MaxFunc([]time.Time{last, h.Last.Time}, time.Time.Compare)
		specs = append(specs, timed{l, h.Last.Time.Sub(h.First.Time)})
		took, waits, longestWait = took+specs[len(specs)-1].took, waits+l.Waits, max(longestWait, l.Waits)
	}

	var t strings.Builder
	row := func(what string, took time.Duration, floor string) {
		fmt.Fprintf(&t, "| %s | %.0f s | %s |\n", what, took.Seconds(), floor)
	}
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.0f s", d.Seconds()) }
	t.WriteString("| The default run | Took | Floor |\n|---|---|---|\n")
	row("In all", o.wall, seconds(cpuFloor)+" of CPU on each core")
	row("Making the cluster", first.Sub(o.began), "")
	row("The specs, side by side", last.Sub(first), seconds(longestWait)+", the longest wait that Kubernetes imposes")
	row("Deleting the cluster, and reporting", o.began.Add(o.wall).Sub(last), "")
	row(fmt.Sprintf("The %d specs, added up", len(specs)), took, seconds(waits)+" of such waits")
	slices.SortFunc(specs, func(a, b timed) int { return cmp.Compare(b.took, a.took) })
	for _, s := range specs[:min(len(specs), longestShown)] {
		floor := ""
		if s.Waits > 0 {
			floor = seconds(s.Waits)
		}
		row("`"+s.Text()+"`", s.took, floor)
	}
	return t.String() + "\n", nil
}

// busyTime returns the CPU time that the whole machine has used, or 0 where Linux does not say.
func busyTime() time.Duration {
	const tick = 10 * time.Millisecond
	content, _ := os.ReadFile("/proc/stat")
	var user, nice, system, idle, waiting, interrupts, softInterrupts time.Duration
	_, _ = fmt.Sscanf(string(content), "cpu %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &waiting, &interrupts, &softInterrupts)
	return (user + nice + system + interrupts + softInterrupts) * tick
}
