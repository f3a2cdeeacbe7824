package docs_test

import "github.com/podproof/podproof/reference/lifecycle"

// statement is one thing that Kubernetes' documents say of a pod on a node. Exactly one of Rule and WhyNot is set.
type statement struct {
	// Says is a paraphrase.
	Says string
	// Rule would catch a kubelet that broke it.
	Rule lifecycle.RuleID
	// WhyNot says why no rule would.
	WhyNot string
}

// statements are listed by the title of their source. One that several sources make is listed once.
var statements = []struct {
	source string
	list   []statement
}{
	{"Pod Lifecycle", lifecycleStatements}, {"Configure Liveness, Readiness and Startup Probes", probeStatements},
	{"Container Lifecycle Hooks", hookStatements}, {"Init Containers", initStatements}, {"Sidecar Containers", sidecarStatements},
	{"The comments of PodSpec and PodStatus", apiStatements},
}

// The common reasons for having no rule.
const (
	freeText       = "Reasons are free text in the API."
	merged         = "The kubelet may skip a short-lived status, so a history need not show it."
	resizing       = "The model does not follow what a resize is granted. A spec of the area generation judges its conditions."
	notRecorded    = "A history does not record it."
	byControlPlane = "It is the control plane's doing."
	offByDefault   = "It is alpha, and off by default."
	onlyPermits    = "It allows something, and promises nothing."
	byGeneration   = "A spec of the area generation judges it."
)

var lifecycleStatements = []statement{
	// Lifetime and phase.
	{Says: "A pod is bound to one node once, and a replacement has a new UID.", WhyNot: byControlPlane},
	{Says: "The pods of a lost node are failed and deleted, and surplus ended pods are collected.", WhyNot: byControlPlane},
	{Says: "An emptyDir lasts as long as its pod.", Rule: lifecycle.EmptyDirKept},
	{Says: "A new pod with an old one's name gets new volumes.", WhyNot: "A journal goes by name, so it cannot tell the two pods apart."},
	{Says: "A pod leaves Pending once its containers are set up and one runs.", Rule: lifecycle.Phase},
	{Says: "A Running pod has had every one of its containers created.", Rule: lifecycle.Phase},
	{Says: "A pod does not end while a container is still to be restarted.", Rule: lifecycle.Phase},
	{Says: "A pod ends once no container is left to run.", Rule: lifecycle.RestartPolicy},
	{Says: "Succeeded means that each container has stopped with exit code 0.", Rule: lifecycle.EndPhase},
	{Says: "Failed means that all containers have stopped, and one failed or the system ended it.", Rule: lifecycle.EndPhase},
	{Says: "Nothing in a pod that has ended starts again.", Rule: lifecycle.TerminalIsFinal},
	{Says: "A pod that has ended stays as it ended until something removes it.", Rule: lifecycle.EndedStaysEnded},
	{Says: "The phase is Unknown when the node cannot be reached.", WhyNot: "A kubelet does not report it of its own pods."},

	// Container states.
	{Says: "A container is in just one of the states Waiting, Running and Terminated.", Rule: lifecycle.WellFormed},
	{Says: "A container that is shown as running does run.", Rule: lifecycle.StatusIsTrue},
	{Says: "A terminated container is over: a restart makes a new one.", Rule: lifecycle.ContainerEnd},
	{Says: "A waiting or terminated container has a reason.", WhyNot: freeText},

	// Restarts.
	{Says: "Always restarts a container after any exit, OnFailure after a non-zero one, and Never after none.", Rule: lifecycle.RestartPolicy},
	{Says: "A container's own restart policy overrides its pod's.", Rule: lifecycle.RestartPolicy},
	{Says: "The first restart rule to match the exit code decides, and with no match the container's policy does.", Rule: lifecycle.RestartPolicy},
	{Says: "A kubelet that has lost state may run a container again against its policy.", WhyNot: onlyPermits},
	{Says: "The first restart comes with no delay.", Rule: lifecycle.BackOff},
	{Says: "Later restarts wait 10 s, and twice as long each time.", Rule: lifecycle.BackOff},
	{Says: "The delay stops growing at five minutes, or at the node's own cap.", Rule: lifecycle.RestartPolicy},
	{Says: "Ten minutes of running reset the delay.", Rule: lifecycle.BackOff},
	{Says: "With ReduceDefaultCrashLoopBackOffDecay, the delay goes from 1 s to 60 s.", Rule: lifecycle.BackOff},
	{Says: "A container that waits out its delay shows CrashLoopBackOff.", WhyNot: merged},
	{Says: "RestartAllContainers starts every container again, even one that had finished.", Rule: lifecycle.RestartPolicy},
	{Says: "After RestartAllContainers, the init containers run first again.", Rule: lifecycle.InitOrder},
	{Says: "RestartAllContainers allows no grace period and runs no preStop hook.", WhyNot: "The kubelet does send SIGTERM and waits 2 s, so the model demands no grace and forbids none."},
	{Says: "RestartAllContainers keeps the pod's volumes.", Rule: lifecycle.EmptyDirKept},
	{Says: "RestartAllContainers keeps the pod's sandbox and IP address.", WhyNot: "The IP address is compared only while a container runs on, and here none does."},
	{Says: "A condition is true while all containers are being restarted, and false afterwards.", WhyNot: merged},

	// Conditions.
	{Says: "The kubelet reports Initialized, ContainersReady and Ready.", Rule: lifecycle.FieldsAgree},
	{Says: "ContainersReady and Ready need every container to be ready.", Rule: lifecycle.ReadyNeeds},
	{Says: "A pod turns Ready when its containers are ready and its readiness gates are true.", Rule: lifecycle.Conditions},
	{Says: "A readiness gate with no condition counts as false.", Rule: lifecycle.Conditions},
	{Says: "A pod that only a gate holds back is unready with the reason ReadinessGatesNotReady.", WhyNot: "The guarantee generation.readiness-gates judges it."},
	{Says: "Initialized turns true when the init containers have succeeded.", Rule: lifecycle.Conditions},
	{Says: "A pod with no init containers is Initialized before it has a sandbox.", WhyNot: merged},
	{Says: "PodReadyToStartContainers is true once the pod has a sandbox with a network.", Rule: lifecycle.Conditions},
	{Says: "PodReadyToStartContainers is false while there is no sandbox, as after a reboot.", WhyNot: merged},
	{Says: "A pod that the kubelet ends for pressure, a shutdown or a critical pod gets DisruptionTarget.", WhyNot: byGeneration},
	{Says: "The kubelet gives DisruptionTarget for those three causes alone, and not for a pod's own limits.", WhyNot: "A history does not show a pod's use of the disk, so such an eviction is not judged."},
	{Says: "Preemption, a taint, the Eviction API and pod GC each give DisruptionTarget their own reason.", WhyNot: byControlPlane},

	// Resizes.
	{Says: "A resize restarts no container unless its resize policy asks for that.", Rule: lifecycle.NoUnexplained},
	{Says: "A resize restarts a container whose resize policy is RestartContainer.", Rule: lifecycle.RestartPolicy},
	{Says: "A resize leaves the QoS class as it was.", Rule: lifecycle.QOSClass},
	{Says: "PodResizePending marks a resize that must wait, and PodResizeInProgress one that is being applied.", WhyNot: byGeneration},
	{Says: "A resize that can never fit is Infeasible, and a Deferred one goes ahead once there is room.", WhyNot: resizing},

	// Termination.
	{Says: "The containers of a deleted pod get SIGTERM as soon as the kubelet knows.", Rule: lifecycle.GracePeriod},
	{Says: "SIGKILL comes when the grace period is over, and no sooner.", Rule: lifecycle.GracePeriod},
	{Says: "Regular containers are stopped in any order.", WhyNot: onlyPermits},
	{Says: "An image's STOPSIGNAL replaces SIGTERM.", WhyNot: notRecorded},
	{Says: "A container's lifecycle.stopSignal replaces the image's, and shows in its status.", WhyNot: offByDefault},
	{Says: "A preStop hook that outlasts the grace period earns 2 s more.", WhyNot: "A history's times are too coarse to show it."},
	{Says: "A restart of the kubelet or the runtime gives a stopping pod its whole grace period again.", WhyNot: "The model allows that, and demands only the first grace period."},
	{Says: "A deleted pod reaches a terminal phase before it leaves the API.", Rule: lifecycle.Deletion},
	{Says: "The exit codes decide whether a deleted pod is Succeeded or Failed.", Rule: lifecycle.EndPhase},
	{Says: "The kubelet removes a deleted pod from the API once it has stopped.", Rule: lifecycle.RestartPolicy},
	{Says: "The kubelet stops a pod at once that was deleted by force.", Rule: lifecycle.Deletion},
	{Says: "A pod that was deleted by force still gets a moment between SIGTERM and SIGKILL.", WhyNot: "A kubelet that was down at the deletion has been seen to send SIGKILL alone."},
	{Says: "An unready or terminating pod is not a ready endpoint of its Services.", WhyNot: byControlPlane},

	// Kubelet restarts.
	{Says: "Containers run on while the kubelet stops and starts.", Rule: lifecycle.ContainersKept},
	{Says: "A ready container stays ready through a kubelet restart.", Rule: lifecycle.ReadinessKept},
	{Says: "With ChangeContainerStatusOnKubeletRestart, a kubelet restart makes containers unready.", WhyNot: "The gate is deprecated, and off by default from 1.35."},
}

var probeStatements = []statement{
	{Says: "Liveness and readiness probes wait until the startup probe has passed.", Rule: lifecycle.StartupGates},
	{Says: "A startup probe that has passed does not run again for that container.", Rule: lifecycle.ProbeTiming},
	{Says: "A liveness probe does not wait for readiness.", Rule: lifecycle.ProbesRun},
	{Says: "A readiness probe goes on after it has failed.", Rule: lifecycle.ProbesRun},
	{Says: "A readiness probe runs until its container has ended.", Rule: lifecycle.ProbesToTheEnd},
	{Says: "failureThreshold failures in a row of a liveness or startup probe kill the container.", Rule: lifecycle.ProbesTakeEffect},
	{Says: "Fewer failures than that kill nothing, and nor does a readiness probe.", Rule: lifecycle.NoUnexplained},
	{Says: "The restart policy decides whether a container that a probe killed comes back.", Rule: lifecycle.RestartPolicy},
	{Says: "failureThreshold failures in a row of a readiness probe make the container unready.", Rule: lifecycle.ProbesTakeEffect},
	{Says: "Fewer failures than that leave it ready.", Rule: lifecycle.UnreadyHasCause},
	{Says: "A container with a readiness probe is unready until it has passed successThreshold times in a row.", Rule: lifecycle.ReadyIsEarned},
	{Says: "A probe that a container does not have counts as passed.", Rule: lifecycle.ProbesTakeEffect},
	{Says: "No probe runs before its initial delay is over.", Rule: lifecycle.ProbeTiming},
	{Says: "With a startup probe, the other probes' initial delays count from when it passed.", WhyNot: "The kubelet counts them from the container's start, as the API's comment says."},
	{Says: "A probe runs once a period, though a readiness probe may run sooner while its container is unready.", Rule: lifecycle.ProbeTiming},
	{Says: "A probe that outlasts its timeout has failed.", WhyNot: "A journal does not say how long a probe took."},
	{Says: "A probe's own grace period replaces the pod's when that probe kills the container.", Rule: lifecycle.GracePeriod},
	{Says: "A non-zero exit, an HTTP error or a gRPC status other than SERVING is no pass.", Rule: lifecycle.ReadyIsEarned},
	{Says: "Exit code 0, an HTTP status from 200 to 399, an open port and SERVING are each a pass.", Rule: lifecycle.NoUnexplained},
	{Says: "A probe with an unknown result changes nothing, and is tried again.", WhyNot: notRecorded},
	{Says: "A network probe goes by its host, port, path, scheme, headers and service, and follows only local redirects.", WhyNot: notRecorded},
}

var hookStatements = []statement{
	{Says: "A postStart hook runs at each start of its container.", Rule: lifecycle.PostStartHook},
	{Says: "A postStart hook and the container's program start in no fixed order.", WhyNot: onlyPermits},
	{Says: "A container is not Running or started until its postStart hook has returned.", Rule: lifecycle.PostStartHook},
	{Says: "A failed postStart hook kills its container.", Rule: lifecycle.PostStartHook},
	{Says: "A preStop hook runs when a deletion or a failed probe stops its container, and returns before SIGTERM.", Rule: lifecycle.PreStopHook},
	{Says: "A preStop hook also runs when its pod is evicted or preempted.", WhyNot: "The kubelet chooses the grace period then, and it may be too short for the hook to write a line."},
	{Says: "A container that has exited by itself gets no preStop hook.", WhyNot: "A container that has exited cannot write to its journal."},
	{Says: "The time that a preStop hook takes comes out of the grace period.", Rule: lifecycle.GracePeriod},
	{Says: "A container is stopped even if its preStop hook fails or hangs.", Rule: lifecycle.GracePeriod},
	{Says: "A sleep hook waits for as long as it says.", Rule: lifecycle.PreStopHook},
	{Says: "A hook is normally delivered once, with no retry, though a kubelet restart may repeat it.", Rule: lifecycle.PreStopHook},
	{Says: "An exec hook runs inside the container, and the kubelet runs the other kinds.", WhyNot: notRecorded},
	{Says: "A failed hook gives a FailedPostStartHook or FailedPreStopHook event.", WhyNot: "Events may be lost, so a missing one proves nothing."},
}

var initStatements = []statement{
	{Says: "Init containers wait for the pod's network and volumes.", WhyNot: notRecorded},
	{Says: "Init containers run one by one, in order, and each must succeed before the next container starts.", Rule: lifecycle.InitOrder},
	{Says: "The regular containers start once the last init container has succeeded.", Rule: lifecycle.RestartPolicy},
	{Says: "A failed init container is tried again, unless its policy is Never, which ends the pod.", Rule: lifecycle.RestartPolicy},
	{Says: "An init container that has succeeded does not run again, even in an Always pod or with a new image.", Rule: lifecycle.InitRunsOnce},
	{Says: "A pod is Pending while it first initializes.", Rule: lifecycle.Phase},
	{Says: "All init containers run again in a new sandbox.", Rule: lifecycle.InitOrder},
	{Says: "An Always pod that initializes again is Pending again.", Rule: lifecycle.PhaseFollowsInit},
	{Says: "A plain init container can have no probe or hook, and no two containers the same name.", WhyNot: byControlPlane},
}

var sidecarStatements = []statement{
	{Says: "What follows a sidecar waits until it runs and has passed any startup probe.", Rule: lifecycle.InitOrder},
	{Says: "What follows a sidecar does not wait for it to exit.", Rule: lifecycle.RestartPolicy},
	{Says: "A sidecar restarts after any exit, whatever its pod's policy.", Rule: lifecycle.RestartPolicy},
	{Says: "A sidecar that exits is restarted until the last regular container has ended.", WhyNot: "The kubelet restarts nothing once a pod is stopping."},
	{Says: "A sidecar's restart disturbs no other container.", Rule: lifecycle.NoUnexplained},
	{Says: "A new image restarts its container, whether sidecar or regular.", Rule: lifecycle.RestartPolicy},
	{Says: "A sidecar's readiness counts towards its pod's.", Rule: lifecycle.ReadyNeeds},
	{Says: "Sidecars are stopped once the regular containers have finished.", Rule: lifecycle.GracePeriod},
	{Says: "Sidecars get SIGTERM after the regular containers have ended, and in reverse order.", Rule: lifecycle.SidecarsStopLast},
	{Says: "Sidecars wait for their turn no longer than the grace period.", Rule: lifecycle.GracePeriod},
	{Says: "A sidecar's exit code does not fail its pod.", Rule: lifecycle.EndPhase},
	{Says: "A pod's request is its overhead plus the most that its containers need at any one time.", Rule: lifecycle.Admission},
}

var apiStatements = []statement{
	// PodSpec and Container.
	{Says: "A pod is stopped and failed activeDeadlineSeconds after its start time, init containers included.", Rule: lifecycle.Deadline},
	{Says: "A deletion may shorten the grace period.", Rule: lifecycle.GracePeriod},
	{Says: "A grace period of 0 means SIGKILL at once, with no preStop hook.", WhyNot: "The kubelet sends SIGTERM and allows 2 s even then."},
	{Says: "A pod runs only on a node that its selector and required affinity match.", Rule: lifecycle.Admission},
	{Says: "A host port that a pod declares is its own on that node.", Rule: lifecycle.HostPorts},
	{Says: "An ephemeral container that is added to a pod runs in it, and gets a status.", WhyNot: "The model follows only its journal."},
	{Says: "An ephemeral container is never restarted.", Rule: lifecycle.RestartPolicy},
	{Says: "Scheduling gates, groups, spread, priority, preemption policy and eviction responders place or move a pod.", WhyNot: byControlPlane},
	{Says: "A pod does not start without its runtime class and its resource claims.", WhyNot: notRecorded},
	{Says: "The DNS, hostname and host alias fields set the names that a container sees.", WhyNot: notRecorded},
	{Says: "The security contexts, service account and namespace fields set what a container may do.", WhyNot: notRecorded},
	{Says: "The command, arguments, directory, environment, mounts, stdin and TTY set up a container's process.", WhyNot: notRecorded},
	{Says: "The pull policy and pull secrets decide how an image is fetched.", WhyNot: notRecorded},
	{Says: "Requests and limits set the cgroups of a pod and its containers.", WhyNot: notRecorded},
	{Says: "A termination message comes from the container's file or its log, cut to size.", WhyNot: "The guarantee lifecycle.logs-survive judges one from a file."},

	// PodStatus and PodCondition.
	{Says: "An observed generation is one that the pod has had.", Rule: lifecycle.Generation},
	{Says: "startTime is when the kubelet first took the pod on.", Rule: lifecycle.StartTime},
	{Says: "startTime is set before any container starts.", Rule: lifecycle.FieldsAgree},
	{Says: "podIP is the address that the pod was given.", Rule: lifecycle.PodIP},
	{Says: "podIPs begins with podIP, and hostIPs with hostIP.", Rule: lifecycle.WellFormed},
	{Says: "A pod has at most one address of each family.", Rule: lifecycle.FieldsAgree},
	{Says: "A status lists only the pod's own containers, each at most once.", Rule: lifecycle.WellFormed},
	{Says: "A condition's lastTransitionTime is when it last changed.", WhyNot: merged},
	{Says: "A pod that has started has its node's hostIP.", WhyNot: "A history does not record a node's addresses."},
	{Says: "A condition is True, False or Unknown.", Rule: lifecycle.FieldsAgree},

	// ContainerStatus and its states.
	{Says: "started is false for each new container until its startup probe has passed.", Rule: lifecycle.ReadyIsEarned},
	{Says: "A container that no longer runs is neither started nor ready.", Rule: lifecycle.FieldsAgree},
	{Says: "A plain init container is ready once it has succeeded.", Rule: lifecycle.FieldsAgree},
	{Says: "restartCount counts a container's restarts, though a node restart may reset it.", Rule: lifecycle.RestartCount},
	{Says: "A terminated state has the container's exit code.", Rule: lifecycle.StatusIsTrue},
	{Says: "lastState tells how the run before ended.", Rule: lifecycle.StatusIsTrue},
	{Says: "A running container that never restarted has no lastState.", Rule: lifecycle.FieldsAgree},
	{Says: "startedAt and finishedAt are when a container began and ended.", Rule: lifecycle.StatusIsTrue},
	{Says: "containerID is the runtime's ID for the container.", Rule: lifecycle.RuntimeAgrees},
	{Says: "allocatedResources and resources follow the spec once a pod or a resize has been admitted.", WhyNot: resizing},
	{Says: "A status tells a container's image, user and mounts, and the health of its devices and volumes.", WhyNot: "A history has no second witness of them."},
}
