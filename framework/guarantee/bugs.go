package guarantee

import (
	"slices"

	"github.com/podproof/podproof/framework/history"
)

// Bug is a known fault of upstream's kubelet, and the one way it shows.
type Bug struct {
	// ID is the number of upstream's issue, or a name for a finding of our own.
	ID    string `json:"id"`
	Title string `json:"title"`
	Link  string `json:"link"`

	Guarantee string   `json:"-"`
	Cases     []string `json:"-"`
	Symptoms  []string `json:"-"`
	// Since is the first release with the bug; empty means older than any we run.
	Since string `json:"-"`
	// FixedIn is the first release without it; empty means it is still open.
	FixedIn string `json:"-"`
	// Racy is set when it shows in only some runs, so that its absence means nothing.
	Racy bool `json:"-"`
}

const issues = "https://github.com/kubernetes/kubernetes/issues/"

// Bugs returns the known bugs.
func Bugs() []Bug {
	return []Bug{
		{
			ID: "142305", Link: issues + "142305", Title: "A kubelet restart makes a pod Ready that never passed its startup probe",
			Guarantee: "restart.unready-stays-unready", Cases: []string{"startup"}, Symptoms: []string{"stays-ready"}, Since: "1.35",
		},
		{
			ID: "141155", Link: issues + "141155", Title: "A replacement container counts as started before its startup probe passes",
			Guarantee: "restart.replacement-passes-startup", Cases: []string{"replacement"},
			Symptoms: []string{"started-before-startup", "liveness-before-startup"}, Since: "1.35",
		},
		{
			ID: "133733", Link: issues + "133733", Title: "A kubelet restart gives a rejected pod container states",
			Guarantee: "restart.terminal-stays-terminal", Cases: []string{"rejected", "rejected-now-fits"},
			Symptoms: []string{"container-state-appeared"}, Since: "1.31",
		},
		{
			ID: "124586", Link: issues + "124586", Title: "A kubelet restart fails a running pod whose node lost a label",
			Guarantee: "restart.running-pod-not-readmitted", Cases: []string{"selective"}, Symptoms: []string{"rejected-for-node-affinity"},
		},
		{
			ID: "140881", Link: issues + "140881", Title: "An exec readiness probe stops running once its pod is terminating",
			Guarantee: "restart.probes-run-while-terminating", Cases: []string{"lingering"}, Symptoms: []string{"probes-stopped"}, Since: "1.35", FixedIn: "1.37",
		},
		{
			ID: "100277", Link: issues + "100277", Title: "A kubelet restart turns a Ready pod with a probe unready for a moment",
			Guarantee: "restart.ready-stays-ready", Cases: []string{"readiness", "sidecar-readiness", "startup"}, Symptoms: []string{"ready-flapped"}, FixedIn: "1.35",
		},
		{
			ID: "142305-flap", Link: issues + "142305", Title: "A kubelet restart makes a pod Ready for a moment that never passed its startup probe",
			Guarantee: "restart.unready-stays-unready", Cases: []string{"startup"}, Symptoms: []string{"ready-flaps"}, FixedIn: "1.35",
		},
		{
			ID: "135795", Link: issues + "135795", Title: "A kubelet restart makes a pod Ready for a moment that fails its readiness probe",
			Guarantee: "restart.unready-stays-unready", Cases: []string{"readiness", "readiness-http", "readiness-tcp", "sidecar-readiness"},
			Symptoms: []string{"ready-flaps"}, FixedIn: "1.35", Racy: true,
		},
		{
			ID: "rejected-pod-readmitted", Link: "docs/findings.md#a-rejected-pod-that-now-fits-gets-container-states",
			Title:     "A kubelet restart gives container states to a rejected pod that would now fit",
			Guarantee: "restart.terminal-stays-terminal", Cases: []string{"rejected-now-fits"}, Symptoms: []string{"container-state-appeared"}, FixedIn: "1.31",
		},
		{
			ID: "126341", Link: issues + "126341", Title: "A kubelet restart fails a finished pod whose node lost a label",
			Guarantee: "restart.terminal-stays-terminal", Cases: []string{"succeeded-unsuited", "failed-unsuited"},
			Symptoms: []string{"rejected-for-node-affinity"}, FixedIn: "1.31",
		},
		{
			ID: "132037", Link: issues + "132037", Title: "A sidecar's host port does not count in admission",
			Guarantee: "ports.conflict-rules", Cases: []string{"sidecar-holds", "sidecar-asks"}, Symptoms: []string{"loser-admitted"}, FixedIn: "1.34",
		},
		{
			ID: "126650", Link: issues + "126650", Title: "After a power cut, a pod is Running while its init containers run again",
			Guarantee: "reboot.phase-follows-init", Cases: []string{"one-init", "two-inits", "init-and-sidecar"}, Symptoms: []string{"not-pending"}, FixedIn: "1.32",
		},
		{
			ID: "phase-flap-sidecar", Link: phaseFlapLink, Title: "After a power cut, the phase is Running between an init container and a sidecar",
			Guarantee: "reboot.phase-follows-init", Cases: []string{"init-and-sidecar"}, Symptoms: []string{"phase-flaps"}, Since: "1.32",
		},
		{
			ID: "phase-flap-init", Link: phaseFlapLink, Title: "After a power cut, the phase is Running between two init containers",
			Guarantee: "reboot.phase-follows-init", Cases: []string{"two-inits"}, Symptoms: []string{"phase-flaps"}, Since: "1.32",
		},
		{
			ID: "135795-young", Link: issues + "135795",
			Title: "A kubelet restart makes a container ready for a moment that is under 10 s old and fails its readiness probe", Guarantee: Tried, Since: "1.35", Racy: true,
		},
		{
			ID: "ends-with-old-status", Link: "docs/findings.md#a-pod-ends-with-a-container-that-still-shows-as-running",
			Title: "A pod that the kubelet stops can end with a container that still shows as running, for a moment", Guarantee: Tried, Racy: true,
		},
		{
			ID: "132826", Link: issues + "132826", Title: "A Never pod's sidecar that has exited can count as started with no probe",
			Guarantee: Tried, FixedIn: "1.34", Racy: true,
		},
		{
			ID: "118321", Link: issues + "118321", Title: "A Never pod that was still starting at a power cut stays Pending for good", Guarantee: Tried,
		},
		{
			ID: "init-rerun-unreported", Link: "docs/findings.md#an-onfailure-pods-status-freezes-while-its-init-container-runs-again",
			Title: "After a power cut, an OnFailure pod's status freezes while its init container runs again", Guarantee: Tried,
		},
		{
			ID: "own-policy-lost", Link: "docs/findings.md#a-never-pod-whose-container-has-its-own-policy-hangs-after-a-power-cut",
			Title: "After a power cut, a Never pod whose container has its own restart policy neither restarts nor ends", Guarantee: Tried, Since: "1.35",
		},
	}
}

const phaseFlapLink = "docs/findings.md#the-phase-flaps-after-a-power-cut"

// Affects reports whether a kubelet's version is in the bug's range.
func (b Bug) Affects(kubelet history.Component) bool {
	since := b.Since
	if since == "" {
		since = "1.0"
	}
	return kubelet.AtLeast(since) && (b.FixedIn == "" || !kubelet.AtLeast(b.FixedIn))
}

// predicted returns the bugs that should show in a sub-case on these kubelets.
func predicted(id, subCase string, kubelets []history.Kubelet) []Bug {
	return slices.DeleteFunc(Bugs(), func(b Bug) bool {
		spared := slices.ContainsFunc(kubelets, func(k history.Kubelet) bool { return !b.Affects(k.Component) })
		return b.Guarantee != id || !slices.Contains(b.Cases, subCase) || len(kubelets) == 0 || spared
	})
}
