package measure

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// Figures is bench.json. What was not measured is left out.
type Figures struct {
	FormatVersion int `json:"formatVersion"`
	Cores         int `json:"cores"`

	FullSeconds     float64 `json:"full_seconds,omitempty"`
	GateSeconds     float64 `json:"gate_seconds,omitempty"`
	KubeletSeconds  float64 `json:"kubelet_seconds,omitempty"`
	SerialSeconds   float64 `json:"serial_seconds,omitempty"`
	SpeedupVsSerial float64 `json:"speedup_vs_serial,omitempty"`

	UpstreamSeconds        float64 `json:"upstream_seconds,omitempty"`
	UpstreamSlowestSeconds float64 `json:"upstream_slowest_seconds,omitempty"`
	SameBehavioursSeconds  float64 `json:"same_behaviours_seconds,omitempty"`
	SpeedupVsUpstream      float64 `json:"speedup_vs_upstream,omitempty"`
	SpeedupWithoutSlowest  float64 `json:"speedup_vs_upstream_without_slowest,omitempty"`

	Scale []ScaleFigures `json:"scale,omitempty"`
}

// ScaleFigures is the cost of the profile scale with some number of pods.
type ScaleFigures struct {
	Pods       int     `json:"pods"`
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"runner_cpu_seconds"`
	PeakMiB    int64   `json:"runner_peak_mib"`
}

func tenths(x float64) float64 {
	return math.Round(x*10) / 10
}

// table sets each figure beside its target, which is for 2 cores.
func (f Figures) table() string {
	var t strings.Builder
	t.WriteString("| Work | Measured | Target | Met |\n|---|---|---|---|\n")
	row := func(work string, measured, target float64, unit string, met bool) {
		verdict := "no"
		if met {
			verdict = "yes"
		}
		if measured > 0 {
			fmt.Fprintf(&t, "| %s | %.1f %s | %.0f %s | %s |\n", work, measured, unit, target, unit, verdict)
		}
	}
	took := func(work string, measured, atMost float64) { row(work, measured, atMost, "s", measured <= atMost) }
	speedup := func(work string, measured, atLeast float64) {
		row(work, measured, atLeast, "times", measured >= atLeast)
	}
	took("Default run, from no cluster to the report", f.FullSeconds, 300)
	took("`--profile gate`", f.GateSeconds, 240)
	took("A new kubelet on a kept cluster, one guarantee", f.KubeletSeconds, 30)
	speedup("Against `--procs 1`", f.SpeedupVsSerial, 3)
	speedup("Against upstream's eight specs", f.SpeedupVsUpstream, 10)
	speedup("The same, without their slowest", f.SpeedupWithoutSlowest, 4)
	for _, s := range f.Scale {
		fmt.Fprintf(&t, "| %d pods on a node | %.1f s; the runner takes %.1f s of CPU and %d MiB | | |\n", s.Pods, s.Seconds, s.CPUSeconds, s.PeakMiB)
	}
	return t.String()
}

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
