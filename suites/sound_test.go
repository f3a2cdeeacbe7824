package suites_test

import (
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
)

// Each is a real history, or one pod of it, from a stock kubelet, which a simpler rule would call violated.
func TestWhatAStockKubeletDoesIsNoViolation(t *testing.T) {
	for name, what := range map[string]string{
		"deferred-resize":    "a resize that is granted late resets the back-off",
		"init-counts-anew":   "an init container's count begins again in a new sandbox, and its runs are quick",
		"quick-runs":         "two runs are closer together than the lag of their statuses",
		"late-deadline":      "a pod's statuses lag, and it turns unready at its deadline",
		"late-unstarted":     "a container that a fault left unstarted shows long after the fault",
		"collected-early":    "a run ends in a partition, is collected, and the kubelet restarts",
		"young-in-partition": "a kubelet restarts in a partition, just after a container has started",
		"manifest-back":      "a static pod's containers are removed before its manifest is read again",
		"slow-sentinel":      "on a busy node, a sentinel's last status overtakes those of other pods while their probes keep their pace",
		"late-mirror":        "a mirror is replaced only after the container of its new manifest has started",
	} {
		t.Run(name, func(t *testing.T) {
			if rep := judged(recorded(t, "sound/"+name)); rep.Count(guarantee.Violated) > 0 || rep.Count(guarantee.Held) == 0 {
				t.Errorf("%s:\n%s", what, rep.Summary(""))
			}
		})
	}
}
