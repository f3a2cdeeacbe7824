package suites_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/reference/lifecycle"
)

// wrong holds the rule that each history of testdata/wrong breaks. They are model-written,
// and each has a twin, NAME.legal, in which the kubelet does no wrong.
var wrong = map[string]lifecycle.RuleID{
	"always-pod-ends":           lifecycle.Phase,
	"deadline-outlived":         lifecycle.Deadline,
	"evicted-for-nothing":       lifecycle.EvictionHasCause,
	"failure-as-success":        lifecycle.StatusIsTrue,
	"init-reruns-on-restart":    lifecycle.InitRunsOnce,
	"kill-http-liveness":        lifecycle.NoUnexplained,
	"kill-nginx-one-blip":       lifecycle.NoUnexplained,
	"kill-poststart":            lifecycle.NoUnexplained,
	"liveness-1-of-3":           lifecycle.NoUnexplained,
	"liveness-blamed-all-pass":  lifecycle.NoUnexplained,
	"liveness-never-kills":      lifecycle.ProbesTakeEffect,
	"never-restarts-probed":     lifecycle.RestartPolicy,
	"no-backoff":                lifecycle.BackOff,
	"phase-back-to-pending":     lifecycle.Phase,
	"probes-stop-after-restart": lifecycle.ProbesRun,
	"readiness-gate-ignored":    lifecycle.Conditions,
	"readiness-never-unready":   lifecycle.ProbesTakeEffect,
	"sidecar-stopped-first":     lifecycle.SidecarsStopLast,
	"sigkill-early":             lifecycle.GracePeriod,
	"sigkill-no-sigterm":        lifecycle.GracePeriod,
	"unready-for-nothing":       lifecycle.ProbesTakeEffect,
}

func judged(content []byte) *report.Report {
	return report.New([]report.Spec{report.JudgeStream(bytes.NewReader(content), "")})
}

func breaks(rep *report.Report, rule lifecycle.RuleID) bool {
	return rep.ExitCode() == report.ExitViolated &&
		slices.ContainsFunc(rep.Guarantees, func(e report.Entry) bool { return e.ID == invariant.ID(rule) && e.Result == guarantee.Violated })
}

func TestWrongHistoriesAreCaughtAndTheirTwinsAreNot(t *testing.T) {
	for name, rule := range wrong {
		for _, id := range []string{guarantee.Tried, "restart.containers-survive"} {
			as := func(file string) *report.Report {
				return judged(bytes.Replace(recorded(t, "wrong/"+file), []byte(guarantee.Tried), []byte(id), 1))
			}
			if rep := as(name); !breaks(rep, rule) {
				t.Errorf("%s, as %s, does not break %s:\n%s", name, id, rule, rep.Summary(""))
			}
			if rep := as(name + ".legal"); rep.Count(guarantee.Violated)+rep.Count(guarantee.KnownBug) > 0 {
				t.Errorf("the twin of %s, as %s, is blamed:\n%s", name, id, rep.Summary(""))
			}
		}
	}
}

// These are real histories of faulty builds. In the first, the kubelet's counters leave out the passes that the journal has.
// In the second, a power cut comes just after the loss.
func TestAnExcuseThatTheJournalRefutesDoesNotCount(t *testing.T) {
	for name, rule := range map[string]lifecycle.RuleID{"failures-add-up": lifecycle.NoUnexplained, "tmpfs-mounted-anew": lifecycle.EmptyDirKept} {
		if rep := judged(recorded(t, name)); !breaks(rep, rule) {
			t.Errorf("%s does not break %s:\n%s", name, rule, rep.Summary(""))
		}
	}
}

// The container starts as the kubelet is killed, and turns ready twice with no startup probe passed.
func TestAYoungContainerThatSkipsItsStartupProbeIsAKnownBug(t *testing.T) {
	if rep := judged(recorded(t, "ready-without-startup")); rep.ExitCode() != report.ExitOK || !rep.Showed("142305") {
		t.Error(rep.Summary(""))
	}
}
