package lifecycle

import "slices"

// RuleID is a rule's public name. Reports put it in the area "invariant".
type RuleID string

// Rule is one thing that holds of every pod.
type Rule struct {
	ID RuleID
	// Group is what it is about. Rules returns a group's rules together.
	Group string
	// Claim says what must hold, and Needs what a history must have to exercise it.
	Claim, Needs string
	// Source says where Kubernetes promises it.
	Source Source
	// Since is the first release that it holds for. Empty means all.
	Since string
	// Exceptions are what looks like a breach and is not, each with the evidence that it takes.
	Exceptions []string
	// CodeOnly holds, by symptom, what only the kubelet's code promises. A certification does not fail on it.
	CodeOnly map[string]string

	// anyFault is set if it holds whatever a fault does.
	anyFault bool
	// The hooks, any of which may be nil. Each is called once the observation has been applied.
	status    func(c check, p *pod)
	container func(c check, p *pod, k *container)
	line      func(c check, p *pod, k *container, r *run, l Line)
	ephemeral func(c check, p *pod, l Line)
	killing   func(c check, p *pod, k *container)
	runtime   func(c check, p *pod, k *container, found []RuntimeContainer, asked Moment)
	// sameKubelet is called for one pod of a node whose kubelet has been asked twice when it started, with no fault between.
	sameKubelet func(c check, p *pod, same bool)
	// traces is called for a pod that has gone, with what its node still has of it.
	traces func(c check, p *pod, left string, asked Moment)
	// due says what the kubelet has yet to do. It must change nothing, as Pending calls it too.
	due func(c check, p *pod)
	end func(c check, p *pod)
	// heldUnseen says, at the end, whether the pod exercised the rule by going through something that left no record.
	heldUnseen func(p *pod) bool
}

// Source is a page of the Kubernetes docs, or a KEP.
type Source struct{ Title, Link string }

const docs = "https://kubernetes.io/docs/"

var (
	podLifecycle   = Source{"Pod Lifecycle", docs + "concepts/workloads/pods/pod-lifecycle/"}
	initContainers = Source{"Init Containers", docs + "concepts/workloads/pods/init-containers/"}
	sidecars       = Source{"Sidecar Containers", docs + "concepts/workloads/pods/sidecar-containers/"}
	probes         = Source{"Configure Liveness, Readiness and Startup Probes", docs + "tasks/configure-pod-container/configure-liveness-readiness-startup-probes/"}
	hooks          = Source{"Container Lifecycle Hooks", docs + "concepts/containers/container-lifecycle-hooks/"}
	podAPI         = Source{"The comments of PodSpec and PodStatus", docs + "reference/kubernetes-api/workload-resources/pod-v1/"}
	nodePressure   = Source{"Node-pressure Eviction", docs + "concepts/scheduling-eviction/node-pressure-eviction/"}
	volumes        = Source{"Volumes", docs + "concepts/storage/volumes/#emptydir"}
	collection     = Source{"Garbage Collection", docs + "concepts/architecture/garbage-collection/#containers-images"}
	kubeletDocs    = Source{"kubelet", docs + "reference/command-line-tools-reference/kubelet/"}
	kubeletRestart = Source{"KEP-4781", "https://github.com/kubernetes/enhancements/issues/4781"}
)

// The rules.
const (
	InitOrder        RuleID = "init-order"
	InitRunsOnce     RuleID = "init-runs-once"
	RestartPolicy    RuleID = "restart-policy"
	BackOff          RuleID = "back-off"
	NoUnexplained    RuleID = "no-unexplained-restart"
	TerminalIsFinal  RuleID = "terminal-is-final"
	ContainerEnd     RuleID = "container-end-is-final"
	ReadyIsEarned    RuleID = "ready-is-earned"
	StartupGates     RuleID = "startup-gates-probes"
	ProbesRun        RuleID = "probes-run"
	ProbeTiming      RuleID = "probe-timing"
	ProbesTakeEffect RuleID = "probes-take-effect"
	UnreadyHasCause  RuleID = "unready-has-cause"
	ProbesToTheEnd   RuleID = "probes-while-terminating"
	PostStartHook    RuleID = "post-start"
	PreStopHook      RuleID = "pre-stop"
	GracePeriod      RuleID = "grace-period"
	SidecarsStopLast RuleID = "sidecars-stop-last"
	Deletion         RuleID = "deletion"
	Deadline         RuleID = "deadline"
	EvictionHasCause RuleID = "eviction-has-cause"
	Admission        RuleID = "admission"
	HostPorts        RuleID = "host-port-exclusive"
	StatusIsTrue     RuleID = "status-matches-journal"
	RuntimeAgrees    RuleID = "runtime-agrees"
	RestartCount     RuleID = "restart-count"
	EndPhase         RuleID = "phase-matches-containers"
	Phase            RuleID = "phase-follows-containers"
	ReadyNeeds       RuleID = "ready-needs-containers"
	Conditions       RuleID = "conditions-follow-containers"
	PodIP            RuleID = "pod-ip"
	Generation       RuleID = "generation"
	StartTime        RuleID = "start-time-is-fixed"
	QOSClass         RuleID = "qos-class-is-fixed"
	WellFormed       RuleID = "status-is-well-formed"
	FieldsAgree      RuleID = "status-fields-agree"
	ContainersKept   RuleID = "containers-kept"
	ReadinessKept    RuleID = "readiness-kept"
	EndedStaysEnded  RuleID = "ended-stays-ended"
	PhaseFollowsInit RuleID = "phase-follows-init"
	EmptyDirKept     RuleID = "empty-dir-kept"
	KubeletStaysUp   RuleID = "kubelet-stays-up"
	StatusSettles    RuleID = "status-settles"
	NothingLeaks     RuleID = "nothing-leaks"
)

var rules = slices.Concat(
	group("Starts and restarts", initOrder, initRunsOnce, restartPolicy, backOff, noUnexplainedRestart, terminalIsFinal, containerEndIsFinal),
	group("Probes", readyIsEarned, startupGatesProbes, probesRun, probeTiming, probesTakeEffect, unreadyHasCause, probesWhileTerminating),
	group("Hooks and termination", postStartHook, preStopHook, gracePeriod, sidecarsStopLast, deletion, nothingLeaks),
	group("Deadlines, eviction and admission", deadline, evictionHasCause, admission, hostPortExclusive),
	group("Status", statusMatchesJournal, runtimeAgrees, restartCount, phaseMatchesContainers, phaseFollowsContainers, readyNeedsContainers,
		conditionsFollowContainers, podIP, generation, startTimeIsFixed, qosClassIsFixed, statusIsWellFormed, statusFieldsAgree, statusSettles),
	group("Faults", containersKept, readinessKept, endedStaysEnded, phaseFollowsInit, emptyDirKept, kubeletStaysUp),
)

func group(name string, members ...Rule) []Rule {
	for i := range members {
		members[i].Group = name
	}
	return members
}

// Rules returns the rules, group by group.
func Rules() []Rule {
	return slices.Clone(rules)
}

// CodeOnly reports whether only the kubelet's code, and none of Kubernetes' documents, rules a symptom out.
func CodeOnly(rule RuleID, symptom string) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.ID == rule && r.CodeOnly[symptom] != "" })
}
