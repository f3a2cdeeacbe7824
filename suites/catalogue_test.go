package suites_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/build/kubebuild"
)

// guarantees returns the catalogue without the invariants.
func guarantees() []guarantee.Entry {
	return slices.DeleteFunc(guarantee.All(), func(e guarantee.Entry) bool { return e.Area() == "invariant" })
}

func requiredBy(e guarantee.Entry) []string {
	var names []string
	for _, profile := range guarantee.Profiles() {
		switch {
		case profile.At(1).Requires(e) && profile.Requires(e):
			names = append(names, string(profile))
		case profile.Requires(e):
			names = append(names, string(profile.At(2)))
		}
	}
	return names
}

// Users script against the IDs and gate releases on the profiles, so a change
// to this table is a change of interface.
func TestIDsAndProfilesArePinned(t *testing.T) {
	const (
		kubelet      = "default gate node"
		kubeletFrom2 = "default@2 gate@2 node@2"
		controlPlane = "default gate"
		ownGates     = "default"
		disputed     = ""
	)
	want := map[string]string{
		"priority.class-resolves":           controlPlane,
		"priority.admission-by-age":         kubelet,
		"priority.admission-by-priority":    ownGates,
		"priority.restart-keeps-containers": kubelet,
		"priority.displaces-running-pod":    kubelet,
		"priority.start-order":              ownGates,

		"ports.conflict-fails-loser":  kubelet,
		"ports.conflict-rules":        kubelet,
		"ports.freed-by-terminal-pod": kubelet,

		"restart.containers-survive":           kubelet,
		"restart.ready-stays-ready":            kubelet,
		"restart.unready-stays-unready":        kubelet,
		"restart.terminal-stays-terminal":      kubelet,
		"restart.running-pod-not-readmitted":   disputed,
		"restart.catches-up":                   kubelet,
		"restart.replacement-passes-startup":   kubelet,
		"restart.probes-run-while-terminating": kubelet,

		"lifecycle.probe-requests": kubeletFrom2,
		"restart.pods-api":         kubeletFrom2,
		"runonce.partly-finished":  kubeletFrom2,
		"runtime.outage-reported":  kubeletFrom2,
		"runtime.sandbox-replaced": kubeletFrom2,
		"eviction.reclaims-disk":   kubeletFrom2,
		"resources.admission":      kubeletFrom2,

		"reboot.restart-count":      kubelet,
		"reboot.init-order":         kubelet,
		"reboot.phase-follows-init": kubelet,

		"generation.status":               kubelet,
		"generation.kubelet-conditions":   kubelet,
		"generation.resize-conditions":    kubelet,
		"generation.unschedulable":        controlPlane,
		"generation.scheduler-preemption": controlPlane,
		"generation.taint-eviction":       controlPlane,
		"generation.pod-gc":               controlPlane,
		"generation.stale-reset":          controlPlane,
		"generation.pressure-eviction":    kubelet,
		"generation.critical-preemption":  kubelet,
		"generation.node-shutdown":        kubelet,
		"generation.eviction-api":         controlPlane,
		"generation.gate-off":             kubelet,

		"daemonset.ignores-terminal-pods":  controlPlane,
		"daemonset.ignores-other-nodes":    controlPlane,
		"daemonset.ignores-own-pods":       controlPlane,
		"daemonset.insufficient-resources": controlPlane,
		"daemonset.port-conflict":          controlPlane,
		"daemonset.rolls-node-by-node":     controlPlane,
		"daemonset.recovers":               controlPlane,

		"runonce.policy-validation": controlPlane,
		"runonce.policy-matrix":     kubelet,
		"runonce.job-completes":     controlPlane,
		"runonce.node-loss":         controlPlane,

		"podmove.sequential":          controlPlane,
		"podmove.deletes-only-strays": controlPlane,
		"podmove.rolls-back":          controlPlane,

		"scale.full-node":          "scale",
		"longwait.back-off-resets": "slow@2",
		"longwait.token-renewed":   "slow@2",

		"generation.readiness-gates":      kubeletFrom2,
		"generation.resize-infeasible":    kubeletFrom2,
		"runonce.bare-pod-node-loss":      "default@2 gate@2",
		"termination.grace-period":        kubeletFrom2,
		"termination.long-grace-periods":  kubeletFrom2,
		"volume.pod-certificates":         kubeletFrom2,
		"volume.idle-pod-updates":         kubeletFrom2,
		"termination.prestop-first":       kubeletFrom2,
		"termination.sidecars-last":       kubeletFrom2,
		"termination.through-faults":      kubeletFrom2,
		"termination.deleted-while-down":  kubeletFrom2,
		"lifecycle.probe-thresholds":      kubeletFrom2,
		"lifecycle.probes-resume":         kubeletFrom2,
		"lifecycle.back-off":              kubeletFrom2,
		"lifecycle.deadline":              kubeletFrom2,
		"lifecycle.poststart":             kubeletFrom2,
		"lifecycle.restart-rules":         kubeletFrom2,
		"lifecycle.init-not-repeated":     kubeletFrom2,
		"lifecycle.ephemeral-runs-once":   kubeletFrom2,
		"staticpod.init-and-sidecars":     kubeletFrom2,
		"volume.data-survives":            kubeletFrom2,
		"volume.projections-update":       kubeletFrom2,
		"resources.allocation-survives":   kubeletFrom2,
		"shutdown.by-priority":            kubeletFrom2,
		"shutdown.admission":              kubeletFrom2,
		"eviction.by-priority":            kubeletFrom2,
		"eviction.storage-limit":          kubeletFrom2,
		"eviction.soft-threshold":         kubeletFrom2,
		"lifecycle.init-failures":         kubeletFrom2,
		"lifecycle.spec-applied":          kubeletFrom2,
		"resources.memory-qos":            kubeletFrom2,
		"resources.user-namespaces":       kubeletFrom2,
		"resources.resizes-apply":         kubeletFrom2,
		"lifecycle.logs-survive":          kubeletFrom2,
		"restart.mixed-probes":            kubeletFrom2,
		"lifecycle.image-change":          kubeletFrom2,
		"volume.csi-calls":                kubeletFrom2,
		"volume.cleaned-up":               kubeletFrom2,
		"device.assignment-survives":      kubeletFrom2,
		"device.after-power-cut":          kubeletFrom2,
		"device.claims":                   kubeletFrom2,
		"resources.exclusive-cpus":        kubeletFrom2,
		"staticpod.follows-manifest":      kubeletFrom2,
		"termination.leaves-nothing":      kubeletFrom2,
		"staticpod.standalone":            kubeletFrom2,
		"nodesetup.status-restored":       kubeletFrom2,
		"nodesetup.reservations-enforced": kubeletFrom2,
		"nodesetup.huge-pages":            kubeletFrom2,
		"nodesetup.drop-ins-merge":        kubeletFrom2,
		"partition.pods-keep-running":     kubeletFrom2,
		"partition.restart-without-api":   kubeletFrom2,
		"runtime.calls-fail":              kubeletFrom2,
		"runtime.older-runtime":           kubeletFrom2,
		"crashpoint.pod-life":             kubeletFrom2,
		"reboot.unsynced-writes":          kubeletFrom2,
		"upgrade.pods-survive":            kubeletFrom2,
		"upgrade.gate-flip":               kubeletFrom2,
		"volume.leaves-dead-node":         "default@2 gate@2",
		"sweep.crash-points":              "slow@2",
	}
	got := map[string]string{}
	for _, e := range guarantees() {
		got[e.ID] = strings.Join(requiredBy(e), " ")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the profiles that require each guarantee (-pinned +catalogue):\n%s", diff)
	}
}

func TestAHistoryWhereNothingHappenedIsInconclusive(t *testing.T) {
	for _, e := range guarantees() {
		for _, spec := range e.Specs {
			t.Run(guarantee.Text(e.ID, spec.Name), func(t *testing.T) {
				w, err := history.NewWriter(io.Discard, history.Header{Guarantee: e.ID, Spec: spec.Name, APIServer: history.Component{Version: kubebuild.Version}})
				if err != nil {
					t.Fatal(err)
				}
				if err := w.Write(history.Record{End: &history.End{}}); err != nil {
					t.Fatal(err)
				}

				verdict := guarantee.Judge(w.History)
				for _, c := range verdict.Cases {
					if c.Result == guarantee.Held {
						t.Errorf("case %s held", c.Name)
					}
				}
				if verdict.Result != guarantee.Inconclusive || verdict.Reason == "" || len(verdict.Cases) == 0 {
					t.Errorf("the verdict is %+v, want inconclusive from the judge, with a reason", verdict)
				}
			})
		}
	}
}

func TestEveryKnownBugIsOfAGuarantee(t *testing.T) {
	for _, bug := range guarantee.Bugs() {
		if _, ok := guarantee.Find(bug.Guarantee); !ok {
			t.Errorf("bug %s is of %q, which is not in the catalogue", bug.ID, bug.Guarantee)
		}
	}
}
