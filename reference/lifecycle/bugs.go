package lifecycle

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// Bug is a known departure of upstream's kubelet from the rules.
type Bug struct {
	// ID is the number of upstream's issue, or a name for a finding of podproof's own.
	ID, Title, Link string
	// Symptoms are the ways it shows. A rule gives each of them only when a pod has gone through the bug's trigger.
	Symptoms []Symptom
	// Since and FixedIn each name the first release on the main branch with the change, and then the first patch of each
	// older branch that it was carried back to. With no Since, it is older than any release that podproof runs.
	Since, FixedIn []string
	// Racy is set when it shows in only some runs, so that its absence means nothing.
	Racy bool
	// Guarantee and Cases name the specs that are made to show it, if any are.
	Guarantee string
	Cases     []string
}

// Symptom is one way of breaking a rule. Rule is a RuleID or, for what only a spec judges, the ID of its guarantee.
type Symptom struct{ Rule, Name string }

func shows(rule RuleID, names ...string) (symptoms []Symptom) {
	for _, name := range names {
		symptoms = append(symptoms, Symptom{string(rule), name})
	}
	return symptoms
}

func unstarted(name string) []Symptom {
	return slices.Concat(shows(ReadyIsEarned, name), shows(StartupGates, name))
}

func in(releases ...string) []string { return releases }

const (
	issue   = "https://github.com/kubernetes/kubernetes/issues/"
	finding = "docs/findings.md#"
)

var bugs = []Bug{{
	ID: "142305", Title: "A kubelet restart makes a pod Ready that never passed its startup probe", Since: in("1.35.0"),
	Symptoms:  append(unstarted(StartedByRestart), shows(ProbesTakeEffect, "stays-started")...),
	Guarantee: "restart.unready-stays-unready", Cases: []string{"startup"},
}, {
	ID: "141155", Title: "A replacement container counts as started before its startup probe passes", Since: in("1.35.0"), FixedIn: in("1.38.0"),
	Symptoms: unstarted(StartedAsReplacement), Guarantee: "restart.replacement-passes-startup", Cases: []string{"replacement"},
}, {
	ID: "133733", Title: "A kubelet restart gives a rejected pod container states", Since: endedPodsSkipAdmission,
	Symptoms: shows(EndedStaysEnded, "container-state-appeared"), Guarantee: "restart.terminal-stays-terminal", Cases: []string{"rejected", "rejected-now-fits"},
}, {
	ID: "124586", Title: "A kubelet restart fails a running pod whose node lost a label",
	Symptoms: shows(ContainersKept, "rejected-for-node-affinity"), Guarantee: "restart.running-pod-not-readmitted", Cases: []string{"selective"},
}, {
	ID: "140881", Title: "An exec readiness probe stops running once its pod is terminating", Since: in("1.35.0"), FixedIn: in("1.37.0", "1.36.7", "1.35.11"),
	Symptoms: shows(ProbesToTheEnd, "probes-stopped"), Guarantee: "restart.probes-run-while-terminating", Cases: []string{"lingering"},
}, {
	ID: "100277", Title: "A kubelet restart turns a Ready pod with a probe unready for a moment", FixedIn: in("1.35.0"),
	Symptoms:  append(shows(ReadinessKept, "ready-flapped", "young-ready-flapped"), Symptom{"restart.ready-stays-ready", "flapped-between-statuses"}),
	Guarantee: "restart.ready-stays-ready", Cases: []string{"readiness", "sidecar-readiness", "startup"},
}, {
	ID: "142305-flap", Link: issue + "142305", Title: "A kubelet restart makes a pod Ready for a moment that never passed its startup probe", FixedIn: in("1.35.0"),
	Symptoms: unstarted(StartedByRestart), Guarantee: "restart.unready-stays-unready", Cases: []string{"startup"},
}, {
	ID: "135795", Title: "A kubelet restart makes a pod Ready for a moment that fails its readiness probe", FixedIn: in("1.35.0"), Racy: true,
	Symptoms:  append(shows(ReadyIsEarned, ReadyByRestart, YoungReadyByRestart, readyAsReplacement), Symptom{"restart.unready-stays-unready", "ready-flaps"}),
	Guarantee: "restart.unready-stays-unready", Cases: []string{"readiness", "readiness-http", "readiness-tcp", "sidecar-readiness"},
}, {
	ID: "rejected-pod-readmitted", Link: finding + "a-rejected-pod-that-now-fits-gets-container-states",
	Title: "A kubelet restart gives container states to a rejected pod that would now fit", FixedIn: endedPodsSkipAdmission,
	Symptoms: shows(EndedStaysEnded, "container-state-appeared", "rejected-again"), Guarantee: "restart.terminal-stays-terminal", Cases: []string{"rejected-now-fits"},
}, {
	ID: "126341", Title: "A kubelet restart fails a finished pod whose node lost a label or its device plugin", FixedIn: endedPodsSkipAdmission,
	Symptoms:  append(shows(TerminalIsFinal, ReadmittedAfterEnd), shows(EndedStaysEnded, ReadmittedAfterEnd)...),
	Guarantee: "restart.terminal-stays-terminal", Cases: []string{"succeeded-unsuited", "failed-unsuited"},
}, {
	ID: "132037", Title: "A sidecar's host port does not count in admission", FixedIn: in("1.34.0", "1.33.6"),
	Symptoms:  append(shows(HostPorts, SidecarPortShared), Symptom{"ports.conflict-rules", "loser-admitted"}),
	Guarantee: "ports.conflict-rules", Cases: []string{"sidecar-holds", "sidecar-asks"},
}, {
	ID: "126650", Title: "After a power cut, a pod is Running while its init containers run again", FixedIn: in("1.32.0"),
	Symptoms:  shows(PhaseFollowsInit, "not-pending", "phase-flaps", "phase-flaps-before-sidecar"),
	Guarantee: "reboot.phase-follows-init", Cases: []string{"one-init", "two-inits", "init-and-sidecar"},
}, {
	ID: "phase-flap-sidecar", Link: finding + "the-phase-flaps-after-a-power-cut", Since: in("1.32.0"),
	Title:    "After a power cut, the phase is Running between an init container and a sidecar",
	Symptoms: shows(PhaseFollowsInit, "phase-flaps-before-sidecar"), Guarantee: "reboot.phase-follows-init", Cases: []string{"init-and-sidecar"},
}, {
	ID: "phase-flap-init", Link: finding + "the-phase-flaps-after-a-power-cut", Since: in("1.32.0"),
	Title:    "After a power cut, the phase is Running between two init containers",
	Symptoms: shows(PhaseFollowsInit, "phase-flaps"), Guarantee: "reboot.phase-follows-init", Cases: []string{"two-inits"},
}, {
	ID: "135795-young", Link: issue + "135795", Since: in("1.35.0"), Racy: true, Symptoms: shows(ReadyIsEarned, YoungReadyByRestart),
	Title: "A kubelet restart makes a container ready for a moment that is under 10 s old and fails its readiness probe",
}, {
	ID: "100277-young", Link: issue + "100277", Since: in("1.35.0"), Racy: true, Symptoms: shows(ReadinessKept, "young-ready-flapped"),
	Title: "A kubelet restart turns a ready container unready for a moment that is under 10 s old",
}, {
	ID: "ends-with-old-status", Link: finding + "a-pod-ends-with-a-container-that-still-shows-as-running", Racy: true, Symptoms: shows(EndPhase, EndedWithOldStatus),
	Title: "A pod that the kubelet stops can end with a container that still shows as running, for a moment",
}, {
	ID: "132826", Title: "A Never pod's sidecar that has exited can count as started with no probe", FixedIn: in("1.35.0", "1.34.2", "1.33.6"), Racy: true,
	Symptoms: unstarted(SidecarUnprobed),
}, {
	ID: "118321", Title: "A Never pod that was still starting at a power cut stays Pending for good", Symptoms: shows(RestartPolicy, "never-pod-pending-after-power-cut"),
}, {
	ID: "init-rerun-unreported", Link: finding + "an-onfailure-pods-status-freezes-while-its-init-container-runs-again",
	Title: "After a power cut, an OnFailure pod's status freezes while its init container runs again", Symptoms: shows(RestartPolicy, "init-rerun-unreported"),
}, {
	ID: "own-policy-lost", Link: finding + "a-never-pod-whose-container-has-its-own-policy-hangs-after-a-power-cut", Since: in("1.35.0"),
	Title: "After a power cut, a Never pod whose container has its own restart policy neither restarts nor ends", Symptoms: shows(RestartPolicy, "own-policy-lost-in-power-cut"),
}, {
	ID: "own-policy-overruled", Link: finding + "a-container-that-must-not-restart-runs-again-after-a-power-cut", Since: in("1.35.0"),
	Title: "After a power cut, a container with its own policy Never runs again, and its pod's status freezes", Symptoms: shows(RestartPolicy, ownPolicyOverruled),
}, {
	ID: "runtime-restart-loses-exit", Link: finding + "a-runtime-restart-loses-an-exit-code", Racy: true, Symptoms: shows(StatusIsTrue, "exit-lost-in-runtime-restart"),
	Title: "containerd reports exit code 255 for a container that exits just as it restarts",
}, {
	ID: "exec-holds-exit", Link: finding + "an-abandoned-exec-probe-delays-an-exit", Racy: true, Symptoms: shows(StatusIsTrue, exitHeldByExec),
	Title: "containerd reports an exit up to 30 s late if the kubelet has abandoned an exec probe of that container",
}, {
	ID: "106896", Title: "A pod's status stands still while one of its containers is being stopped",
	Symptoms: append(shows(StatusIsTrue, "stale-while-stopping"), shows(RuntimeAgrees, "stale-while-stopping")...),
}, {
	ID: "105780", Title: "No readiness probe runs once the kubelet has begun to end a pod, as in a graceful shutdown", Symptoms: shows(ProbesToTheEnd, "probes-stopped-as-pod-ends"),
}, {
	ID: "104824", Title: "A pod that was deleted by force still runs, and its host port goes to another", Symptoms: shows(HostPorts, "port-of-force-deleted-pod"),
}, {
	ID: "125880", Title: "A sidecar gets no SIGTERM while it waits for a later one that never ran", FixedIn: in("1.31.0", "1.30.4", "1.29.8"),
	Symptoms: shows(GracePeriod, "waits-for-sidecar-that-never-ran"),
}, {
	ID: "116032", Title: "A running postStart hook holds up a deletion, and the pod's status",
	Symptoms: slices.Concat(shows(GracePeriod, "held-up-by-post-start"), shows(StatusIsTrue, "stale-during-post-start"), shows(RuntimeAgrees, "stale-during-post-start")),
}, {
	ID: "83916", Title: "A second deletion's shorter grace period is ignored", Symptoms: shows(GracePeriod, "shorter-grace-ignored"),
	Guarantee: "termination.grace-period", Cases: []string{"shortened"},
}, {
	ID: "122803", Title: "A restart of the kubelet, or a lost reply from the runtime, skips or abandons a postStart hook", Symptoms: shows(PostStartHook, "lost-in-restart"),
}, {
	ID: "qos-class-lost", Link: "https://github.com/kubernetes/kubernetes/pull/128083", Title: "A pod that the kubelet rejects loses its QoS class", FixedIn: in("1.32.0"),
	Symptoms: shows(QOSClass, "lost-at-rejection"),
}, {
	ID: "rejected-then-succeeded", Link: finding + "a-rejected-pod-goes-from-failed-to-succeeded", Racy: true, Symptoms: shows(TerminalIsFinal, "rejected-then-succeeded"),
	Title: "A pod that a restarted kubelet rejects can go from Failed to Succeeded",
}, {
	ID: "ready-generation-falls", Link: finding + "the-observed-generation-of-ready-falls", Since: in("1.33.0"), Racy: true, Symptoms: shows(Generation, "ready-generation-fell"),
	Title: "The observed generation of Ready and ContainersReady can fall",
}, {
	ID: passOverwritten, Link: finding + "a-sync-overwrites-a-probe-that-has-just-passed", Racy: true, Symptoms: shows(UnreadyHasCause, passOverwritten),
	Title: "A container that has just turned started or ready can turn back until the next sync",
}, {
	ID: "probe-result-after-exit", Link: finding + "a-container-that-has-ended-turns-ready", Racy: true, Symptoms: shows(ReadyIsEarned, "probe-result-after-exit"),
	Title: "A late probe result makes a container started or ready that has ended",
}, {
	ID: "terminating-pod-unprobed", Link: finding + "a-restarted-kubelet-does-not-probe-a-terminating-pod",
	Title:    "A restarted kubelet does not probe a pod that is already terminating, and takes it for ready",
	Symptoms: append(shows(ProbesToTheEnd, "probes-stopped-by-kubelet-restart"), shows(ReadyIsEarned, "ready-while-terminating-by-kubelet-restart")...),
}, {
	ID: "init-repeated-after-exit", Link: "https://github.com/kubernetes/kubernetes/pull/138514", FixedIn: in("1.37.0"),
	Title:    "An init container whose record was removed runs again once no main container is running",
	Symptoms: shows(InitRunsOnce, ranAgainWithoutRecord), Guarantee: "lifecycle.init-not-repeated", Cases: []string{"exited"},
}, {
	ID: "121333", Title: "A sidecar is not restarted for a new image", FixedIn: in("1.32.0"),
	Symptoms:  append(shows(RestartPolicy, "old-sidecar-image"), Symptom{"lifecycle.image-change", "image-not-followed"}),
	Guarantee: "lifecycle.image-change", Cases: []string{"sidecar"},
}, {
	ID: "deleted-claim-unmounted", Link: "https://github.com/kubernetes/kubernetes/pull/130335", FixedIn: in("1.33.0", "1.32.4", "1.31.8", "1.30.12"),
	Title:    "A kubelet restart unmounts the volume of a running pod whose claim is being deleted",
	Symptoms: []Symptom{{"volume.csi-calls", "unpublished-in-use"}}, Guarantee: "volume.csi-calls", Cases: []string{"claim-deleted"},
}, {
	ID: "old-mirror-new-status", Link: finding + "an-old-mirror-pod-gets-the-status-of-a-new-manifest", Racy: true,
	Title:    "A restarted kubelet writes the status of a static pod's new manifest to the mirror of the old one",
	Symptoms: shows(WellFormed, statusOfNewManifest),
}, {
	ID: "probe-streak-carried-over", Link: finding + "a-new-container-inherits-its-predecessors-probe-results",
	Title:    "A new container inherits its predecessor's run of probe results",
	Symptoms: append(shows(NoUnexplained, "failures-carried-over"), shows(ReadyIsEarned, "passes-carried-over")...),
}, {
	ID: "ended-pod-rewritten", Link: finding + "a-kubelet-restart-rewrites-how-a-pod-ended",
	Title:    "A kubelet restart rewrites the reason or the container states of a pod that the kubelet had ended",
	Symptoms: shows(EndedStaysEnded, "reason-lost", "back-off-state-rewritten", "unstarted-state-rewritten"),
}, {
	ID: "deadline-after-end", Link: finding + "a-kubelet-restart-says-that-a-finished-pod-missed-its-deadline",
	Title:    "A kubelet restart gives the reason DeadlineExceeded to a pod that had ended in time",
	Symptoms: shows(EndedStaysEnded, "deadline-after-end"),
}, {
	ID: "ready-at-deadline", Link: finding + "a-container-turns-ready-as-its-pod-runs-out-of-time", Racy: true,
	Title:    "A container that has not passed its probes can turn started and ready as its pod's deadline passes",
	Symptoms: shows(ReadyIsEarned, readyAtDeadline),
}, {
	ID: "last-run-collected", Link: finding + "garbage-collection-removes-a-containers-last-run", Racy: true,
	Title:    "Garbage collection can remove a container's last run as the kubelet replaces it, which loses its last state",
	Symptoms: shows(StatusIsTrue, lastRunCollected),
}, {
	ID: "last-run-forgotten", Link: finding + "garbage-collection-removes-a-containers-last-run", Racy: true, FixedIn: in("1.36.0"),
	Title:    "A container loses a last state that had been shown, if garbage collection removes that run as the next one starts",
	Symptoms: shows(StatusIsTrue, lastRunForgotten),
}, {
	ID: "134338", Title: "A deleted pod waits for its preStop sleep, although its container has exited", Since: in("1.30.0"),
	Symptoms:  append(shows(RestartPolicy, sleepOutlastsContainer), shows(StatusIsTrue, sleepOutlastsContainer)...),
	Guarantee: "termination.prestop-first", Cases: []string{"exits-in-sleep"},
}, {
	ID: "129616", Title: "When the runtime has a disk of its own, the kubelet can evict pods without first removing dead containers and unused images",
	FixedIn: in("1.32.0"), Racy: true, Symptoms: []Symptom{{"eviction.reclaims-disk", "container-kept"}, {"eviction.reclaims-disk", "image-kept"}},
	Guarantee: "eviction.reclaims-disk", Cases: []string{"in-use", "unused"},
}, {
	ID: "138857", Title: "A pod's cgroup keeps its old limits if a container is resized while it is not running", Since: in("1.33.0"), FixedIn: in("1.37.0"),
	Symptoms: []Symptom{{"resources.resizes-apply", "pod-cgroup-left-behind"}}, Guarantee: "resources.resizes-apply", Cases: []string{"crashing"},
}, {
	ID: "125579", Title: "A power cut fails a pod for good whose device plugin is not back in time", Symptoms: shows(ContainersKept, "rejected-for-device-after-power-cut"),
	Guarantee: "device.after-power-cut", Cases: []string{"plugin-down"},
}, {
	ID: "138446", Title: "A kubelet restart with the device plugin away fails a running pod whose init container had a device",
	Symptoms: shows(ContainersKept, "rejected-for-device-of-init"), Guarantee: "device.assignment-survives", Cases: []string{"with-init"},
}, {
	ID: "133382", Title: "A kubelet restart with the device plugin away can fail a running pod whose container has restarted", Racy: true,
	FixedIn: in("1.36.0", "1.35.4", "1.34.7"), Symptoms: shows(ContainersKept, "rejected-for-device-of-old-run"),
}, {
	ID: "135901", Title: "A pod never starts whose first DRA claim is already prepared and whose second is not", Since: in("1.34.0"), FixedIn: in("1.36.0", "1.35.1", "1.34.4"),
	Symptoms: []Symptom{{"device.claims", "later-claim-skipped"}}, Guarantee: "device.claims", Cases: []string{"second"},
}, {
	ID: "126440", Title: "An init container that was created and not started is never started", Since: in("1.29.0"), FixedIn: in("1.32.0", "1.31.1", "1.30.5", "1.29.9"),
	Symptoms: shows(RestartPolicy, "init-stays-created"), Guarantee: "crashpoint.pod-life", Cases: []string{"starts-before-startcontainer-init"},
}, {
	ID: "123839", Title: "An OnFailure pod whose container was created and not started at a power cut stays Pending for good", FixedIn: in("1.32.0"),
	Symptoms: shows(RestartPolicy, "on-failure-pod-pending-after-power-cut"), Guarantee: "crashpoint.pod-life", Cases: []string{"retries-before-startcontainer-main"},
}, {
	ID: "140309", Title: "After a power cut, a main container that was created and not started makes the kubelet skip init containers", FixedIn: in("1.37.0"),
	Symptoms: shows(InitOrder, "init-skipped-beside-created-container"), Guarantee: "crashpoint.pod-life", Cases: []string{"sidecar-before-startcontainer-main"},
}, {
	ID: "137710", Title: "After a power cut, an old init container that could not be removed counts as done", FixedIn: in("1.37.0"),
	Symptoms: shows(InitOrder, "init-skipped-after-failed-removal"), Guarantee: "runtime.calls-fail", Cases: []string{"two-inits"},
}, {
	ID: "141473", Title: "A restarted kubelet gives a container the readiness of the one that it replaced", Since: in("1.35.0"), FixedIn: in("1.38.0"),
	Symptoms: shows(ReadyIsEarned, readyAsReplacement), Guarantee: "partition.restart-without-api", Cases: []string{"replaced"},
}, {
	ID: "119514", Title: "When a node comes back from a partition, the time at which its pods turned Ready goes backwards",
	Symptoms: shows(FieldsAgree, "transition-time-fell-as-node-returned"),
}, {
	ID: "failed-stop-kills", Link: finding + "one-failed-call-to-stop-a-container-costs-it-its-grace-period",
	Title:    "A container gets SIGKILL at once if one call to stop it fails",
	Symptoms: shows(GracePeriod, "killed-after-failed-stop"), Guarantee: "runtime.calls-fail", Cases: []string{"deleted-before-stopcontainer-main"},
}}

// endedPodsSkipAdmission is the change that fixed two bugs and brought a third.
var endedPodsSkipAdmission = in("1.32.0", "1.31.1", "1.30.5", "1.29.9")

// Bugs returns the known bugs.
func Bugs() []Bug {
	all := slices.Clone(bugs)
	for i := range all {
		all[i].Link = cmp.Or(all[i].Link, issue+all[i].ID)
	}
	return all
}

// KnownBug returns the bug that predicts a symptom of a rule, on a version of the kubelet.
func KnownBug(rule, symptom, kubelet string) (Bug, bool) {
	for i, b := range bugs {
		if slices.Contains(b.Symptoms, Symptom{rule, symptom}) && b.Affects(kubelet) {
			return Bugs()[i], true
		}
	}
	return Bug{}, false
}

// Affects reports whether a version of the kubelet has the bug. A suffix such as -alpha.1 or -vendor does not count.
func (b Bug) Affects(kubelet string) bool {
	have, err := version.ParseGeneric(kubelet)
	return err == nil && (b.Since == nil || includes(have, b.Since)) && !includes(have, b.FixedIn)
}

// includes reports whether a version has a change.
func includes(have *version.Version, firstReleases []string) bool {
	for i, release := range firstReleases {
		if first := version.MustParseGeneric(release); have.AtLeast(first) && (i == 0 || have.Minor() == first.Minor()) {
			return true
		}
	}
	return false
}
