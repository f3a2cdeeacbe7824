package measure

import (
	"fmt"
	"math"
	"strings"
)

// Figures is bench.json. What was not measured is left out.
type Figures struct {
	FormatVersion int `json:"formatVersion"`
	Cores         int `json:"cores"`

	FullSeconds               float64 `json:"full_seconds,omitempty"`
	GateSeconds               float64 `json:"gate_seconds,omitempty"`
	GateOfFirstReleaseSeconds float64 `json:"gate_of_first_release_seconds,omitempty"`
	KubeletSeconds            float64 `json:"kubelet_seconds,omitempty"`
	SerialSeconds             float64 `json:"serial_seconds,omitempty"`
	SpeedupVsSerial           float64 `json:"speedup_vs_serial,omitempty"`

	UpstreamSeconds        float64 `json:"upstream_seconds,omitempty"`
	UpstreamSlowestSeconds float64 `json:"upstream_slowest_seconds,omitempty"`
	SameBehavioursSeconds  float64 `json:"same_behaviours_seconds,omitempty"`
	SpeedupVsUpstream      float64 `json:"speedup_vs_upstream,omitempty"`
	SpeedupWithoutSlowest  float64 `json:"speedup_vs_upstream_without_slowest,omitempty"`

	SetUpSeconds               float64 `json:"setup_seconds,omitempty"`
	SetUpFromMirrorSeconds     float64 `json:"setup_from_mirror_seconds,omitempty"`
	SetUpOfFirstReleaseSeconds float64 `json:"setup_of_first_release_seconds,omitempty"`

	Restarts *RestartFigures `json:"restarts,omitempty"`
	Scale    []ScaleFigures  `json:"scale,omitempty"`
}

// RestartFigures compares upstream's e2e_node specs that restart a kubelet with the guarantees that cover them.
type RestartFigures struct {
	Specs                  int     `json:"upstream_specs"`
	UpstreamSeconds        float64 `json:"upstream_seconds"`
	UpstreamSlowestSeconds float64 `json:"upstream_slowest_seconds"`
	Guarantees             int     `json:"guarantees"`
	Seconds                float64 `json:"seconds"`
	Speedup                float64 `json:"speedup"`
	SpeedupWithoutSlowest  float64 `json:"speedup_without_slowest"`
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
			fmt.Fprintf(&t, "| %s | %.1f %s | %g %s | %s |\n", work, measured, unit, target, unit, verdict)
		}
	}
	took := func(work string, measured, atMost float64) { row(work, measured, atMost, "s", measured <= atMost) }
	speedup := func(work string, measured, atLeast float64) {
		row(work, measured, atLeast, "times", measured >= atLeast)
	}
	if f.FullSeconds > 0 {
		fmt.Fprintf(&t, "| Default run, from no cluster to the report | %.1f s | | |\n", f.FullSeconds)
	}
	if old := f.GateOfFirstReleaseSeconds; old > 0 {
		row(fmt.Sprintf("`--profile gate`, %.0f s against %s's %.0f s", f.GateSeconds, firstRelease, old), f.GateSeconds/old, 1.75, "times", f.GateSeconds <= 1.75*old)
	}
	took("A new kubelet on a kept cluster, one guarantee", f.KubeletSeconds, 30)
	speedup("Against `--procs 1`", f.SpeedupVsSerial, 3)
	speedup("Against upstream's eight specs", f.SpeedupVsUpstream, 10)
	speedup("The same, without their slowest", f.SpeedupWithoutSlowest, 4)
	if r := f.Restarts; r != nil {
		speedup(fmt.Sprintf("Against %d of upstream's restart specs", r.Specs), r.Speedup, 10)
		speedup("The same, without their slowest", r.SpeedupWithoutSlowest, 5)
	}
	if old := f.SetUpOfFirstReleaseSeconds; old > 0 {
		share := func(work string, seconds float64) {
			row(fmt.Sprintf("%s, %.0f s against %s's %.0f s", work, seconds, firstRelease, old), 100*seconds/old, 75, "%", seconds <= 0.75*old)
		}
		share("Set-up from nothing", f.SetUpSeconds)
		share("The same from a mirror", f.SetUpFromMirrorSeconds)
	}
	for _, s := range f.Scale {
		fmt.Fprintf(&t, "| %d pods on a node | %.1f s; the runner takes %.1f s of CPU and %d MiB | | |\n", s.Pods, s.Seconds, s.CPUSeconds, s.PeakMiB)
	}
	return t.String()
}
