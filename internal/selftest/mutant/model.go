package mutant

import (
	"embed"

	"github.com/podproof/podproof/framework/invariant"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/reference/lifecycle"
)

//go:embed scenarios
var scenarios embed.FS

// LoadScenario returns the scenario that a mutant names.
func LoadScenario(name string) (scenario.Scenario, error) {
	file, err := scenarios.Open("scenarios/" + name + ".yaml")
	if err != nil {
		return scenario.Scenario{}, err
	}
	defer func() { _ = file.Close() }()
	in, err := scenario.Load([]string{"-"}, file)
	if err != nil {
		return scenario.Scenario{}, err
	}
	return in.Scenario, nil
}

var (
	backOff       = runtimeManager.fn("kubeGenericRuntimeManager.doBackOff")
	killContainer = containerStart.fn("kubeGenericRuntimeManager.killContainer")
)

const probesNotResumed = `if FAULT.In(w.pod.Namespace) && inject.Found(w.pod) { return true }`

// model is the faults that the model must catch alone, with no spec's judge.
var model = []Mutant{
	{
		Name: "image-overlooked", Component: kubelet, Guarantee: invariant.ID(lifecycle.RestartPolicy), Scenario: "starts",
		Fault: "The kubelet takes each image for missing, and cannot pull it.",
		edits: edits{images.fn("kubeGenericRuntimeManager.GetImageRef").AtStart(`if FAULT.OnNode() { return "", nil }`)},
	},
	{
		Name: "no-back-off", Component: kubelet, Guarantee: invariant.ID(lifecycle.BackOff), Scenario: "starts",
		Fault: "A container that crashes is restarted with no back-off.",
		edits: edits{backOff.AtStart(`if FAULT.In(pod.Namespace) { return false, "", nil }`)},
	},
	{
		Name: "endless-back-off", Component: kubelet, Guarantee: invariant.ID(lifecycle.RestartPolicy), Scenario: "starts",
		Fault: "A container that has exited is in back-off for good.",
		edits: edits{backOff.Before("backOff.IsInBackOffSince", `if FAULT.In(pod.Namespace) { return true, "back-off", kubecontainer.ErrCrashLoopBackOff }`)},
	},
	{
		Name: "init-runs-again", Component: kubelet, Guarantee: invariant.ID(lifecycle.InitRunsOnce), Scenario: "starts",
		Fault: "A restarted kubelet runs a finished init container again.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.SyncPod").After("m.computePodActions", `
			if FAULT.In(pod.Namespace) && len(pod.Spec.InitContainers) > 0 && inject.Found(pod) && inject.Once("init "+string(pod.UID)) {
				podContainerChanges.InitContainersToStart = []int{0}
			}`)},
	},
	{
		Name: "sidecar-not-awaited", Component: kubelet, Guarantee: invariant.ID(lifecycle.InitOrder), Scenario: "starts",
		Fault: "Containers start without waiting for a sidecar's startup probe.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.computeInitContainerActions").After("m.startupManager.Get",
			`if FAULT.In(pod.Namespace) { startup, found = proberesults.Success, true }`)},
	},
	{
		Name: "healthy-killed", Component: kubelet, Guarantee: invariant.ID(lifecycle.NoUnexplained), Scenario: "probes",
		Fault: "A restarted kubelet fails the liveness probe of a healthy container of the user's own image, with no probe run.",
		edits: edits{doProbe.Before("w.probeManager.prober.probe", `
			if FAULT.In(w.pod.Namespace) && w.pod.Name == "own-image" && w.probeType == liveness && inject.Found(w.pod) && inject.Once("kill "+string(w.pod.UID)) {
				w.resultsManager.Set(w.containerID, results.Failure, w.pod)
				w.onHold = true // A probe that passed before the next sync would undo it.
				return true
			}`)},
	},
	{
		Name: "one-failure-counts", Component: kubelet, Guarantee: invariant.ID(lifecycle.UnreadyHasCause), Scenario: "probes",
		Fault: "One failed readiness probe counts as a threshold of them.",
		edits: edits{doProbe.After("w.probeManager.prober.probe",
			`if FAULT.In(w.pod.Namespace) && w.probeType == readiness && result == results.Failure { w.lastResult, w.resultRun = result, 1000 }`)},
	},
	{
		Name: "threshold-one-late", Component: kubelet, Guarantee: invariant.ID(lifecycle.ProbesTakeEffect), Scenario: "probes",
		Fault: "A probe must fail once more than its threshold.",
		edits: edits{doProbe.Before("w.spec.FailureThreshold",
			`if FAULT.In(w.pod.Namespace) && result == results.Failure && w.resultRun == int(w.spec.FailureThreshold) { return true }`)},
	},
	{
		Name: "delay-ignored", Component: kubelet, Guarantee: invariant.ID(lifecycle.ProbeTiming), Scenario: "probes",
		Fault: "A probe does not wait for its initial delay.",
		edits: edits{doProbe.Wrap("w.spec.InitialDelaySeconds", `inject.Pick(FAULT.In(w.pod.Namespace), 0, $)`)},
	},
	{
		Name: "probes-not-resumed", Component: kubelet, Guarantee: invariant.ID(lifecycle.ProbesRun), Scenario: "probes",
		Fault: "A restarted kubelet does not probe the pods that it finds.",
		edits: edits{doProbe.Before("w.probeManager.prober.probe", probesNotResumed)},
	},
	{
		Name: "post-start-skipped", Component: kubelet, Guarantee: invariant.ID(lifecycle.PostStartHook), Scenario: "stopping",
		Fault: "postStart hooks are not run.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.startContainer").Before("m.runner.Run", `if FAULT.In(pod.Namespace) { return "", nil }`)},
	},
	{
		Name: "pre-stop-skipped", Component: kubelet, Guarantee: invariant.ID(lifecycle.PreStopHook), Scenario: "stopping",
		Fault: "preStop hooks are not run.",
		edits: edits{killContainer.Before("setTerminationGracePeriod", `
			if FAULT.In(pod.Namespace) {
				containerSpec = containerSpec.DeepCopy()
				containerSpec.Lifecycle = nil
			}`)},
	},
	{
		Name: "grace-cut", Component: kubelet, Guarantee: invariant.ID(lifecycle.GracePeriod), Scenario: "stopping",
		Fault: "SIGKILL follows SIGTERM after a second.",
		edits: edits{killContainer.Before("m.runtimeService.StopContainer", `if FAULT.In(pod.Namespace) { gracePeriod = 1 }`)},
	},
	{
		Name: "grace-stretched", Component: kubelet, Guarantee: invariant.ID(lifecycle.GracePeriod), Scenario: "stopping",
		Fault: "SIGKILL comes 25 s after the grace period has ended.",
		edits: edits{killContainer.Before("m.runtimeService.StopContainer", `if FAULT.In(pod.Namespace) { gracePeriod += 25 }`)},
	},
	{
		Name: "sidecars-not-last", Component: kubelet, Guarantee: invariant.ID(lifecycle.SidecarsStopLast), Scenario: "stopping",
		Fault: "Sidecars are stopped together with the other containers.",
		edits: edits{killContainer.Before("setTerminationGracePeriod", `if FAULT.In(pod.Namespace) { ordering = nil }`)},
	},
	{
		Name: "deadline-ignored", Component: kubelet, Guarantee: invariant.ID(lifecycle.Deadline), Scenario: "status",
		Fault: "activeDeadlineSeconds never runs out.",
		edits: edits{activeDeadline.fn("activeDeadlineHandler.pastActiveDeadline").AtStart(`if FAULT.In(pod.Namespace) { return false }`)},
	},
	{
		Name: "condition-has-no-time", Component: kubelet, Guarantee: invariant.ID(lifecycle.FieldsAgree), Scenario: "status",
		Fault: "PodReadyToStartContainers never gets a time.",
		edits: edits{statusManager.fn("updateLastTransitionTime").AtStart(`if FAULT.OnNode() && conditionType == v1.PodReadyToStartContainers { return }`)},
	},
	{
		Name: "evicts-at-restart", Component: kubelet, Guarantee: invariant.ID(lifecycle.EvictionHasCause), Scenario: "status",
		Fault: "A restarted kubelet evicts the pods that it finds.",
		edits: edits{activeDeadline.fn("activeDeadlineHandler.ShouldEvict").AtStart(`
			if FAULT.In(pod.Namespace) && inject.Found(pod) && !inject.Ended(pod) {
				return lifecycle.ShouldEvictResponse{Evict: true, Reason: "Evicted"}
			}`)},
	},
	{
		Name: "exit-code-changed", Component: kubelet, Guarantee: invariant.ID(lifecycle.RuntimeAgrees), Scenario: "status",
		Fault: "Every container that fails is reported to have exited 1.",
		edits: edits{podStatus.After("kl.convertStatusToAPIStatus", `
			for _, c := range s.ContainerStatuses {
				if FAULT.In(pod.Namespace) && c.State.Terminated != nil {
					c.State.Terminated.ExitCode = min(1, c.State.Terminated.ExitCode)
				}
			}`)},
	},
	{
		Name: "failure-is-success", Component: kubelet, Guarantee: invariant.ID(lifecycle.StatusIsTrue), Scenario: "status",
		Fault: "Every container is reported to have exited 0.",
		edits: edits{podStatus.After("kl.convertStatusToAPIStatus", `
			for _, c := range s.ContainerStatuses {
				if FAULT.In(pod.Namespace) && c.State.Terminated != nil {
					c.State.Terminated.ExitCode = 0
				}
			}`)},
	},
	{
		Name: "pending-at-restart", Component: kubelet, Guarantee: invariant.ID(lifecycle.Phase), Scenario: "status",
		Fault: "A restarted kubelet reports the running pods that it finds as Pending.",
		edits: edits{podStatus.After("getPhase", `if FAULT.In(pod.Namespace) && s.Phase == v1.PodRunning && inject.Found(pod) { s.Phase = v1.PodPending }`)},
	},
	{
		Name: "gates-ignored", Component: kubelet, Guarantee: invariant.ID(lifecycle.Conditions), Scenario: "status",
		Fault: "Readiness gates are ignored.",
		edits: edits{conditions.fn("GeneratePodReadyCondition").AtStart(`
			if FAULT.In(pod.Namespace) {
				pod = pod.DeepCopy()
				pod.Spec.ReadinessGates = nil
			}`)},
	},
	{
		Name: "ended-as-unready", Component: kubelet, Guarantee: invariant.ID(lifecycle.FieldsAgree), Scenario: "status",
		Fault: "The conditions of a pod that has ended say only that its containers are not ready.",
		edits: edits{conditions.fn("GenerateContainersReadyCondition").AtStart(`if FAULT.In(pod.Namespace) { podPhase = v1.PodRunning }`)},
	},
	{
		Name: "status-never-settles", Component: kubelet, Guarantee: invariant.ID(lifecycle.StatusSettles), Scenario: "status",
		Fault: "A pod is synced every second, and each status has a new time in a condition.",
		edits: edits{
			statusManager.fn("manager.updateStatusInternal").Before("normalizeStatus", `
				if FAULT.In(pod.Namespace) && len(status.Conditions) > 0 {
					status.Conditions[0].LastProbeTime, forceUpdate = metav1.Now(), true
				}`),
			kubeletMain.fn("Kubelet.getPodsToSync").After("kl.workQueue.GetWork", `
				for _, pod := range allPods {
					if FAULT.In(pod.Namespace) {
						podUIDs = append(podUIDs, pod.UID)
					}
				}`),
		},
	},
	{
		Name: "panics-once-at-start", Component: kubelet, Guarantee: invariant.ID(lifecycle.KubeletStaysUp), Scenario: "starts",
		Fault: "A restarted kubelet panics before it answers, and works once systemd has started it again.",
		edits: edits{kubeletMain.fn("Kubelet.Run").AtStart(`if FAULT.OnNode() && FAULT.OnceOnNode() { panic("a faulty build") }`)},
	},
	{
		Name: "kubelet-panics", Component: kubelet, Guarantee: invariant.ID(lifecycle.KubeletStaysUp), Scenario: "stopping",
		Fault: "The kubelet panics once as it stops a container.",
		edits: edits{killContainer.Before("m.runtimeService.StopContainer",
			`if FAULT.In(pod.Namespace) && pod.Name == "stubborn" && !inject.Found(pod) { panic("a faulty build") }`)},
	},
	{
		Name: "empty-dir-wiped", Component: kubelet, Guarantee: invariant.ID(lifecycle.EmptyDirKept), Scenario: "status",
		Fault: "A restarted kubelet empties each emptyDir.",
		edits: edits{emptyDir.fn("emptyDir.SetUpAt").AtStart(`if FAULT.In(ed.pod.Namespace) && inject.Once(dir) { _ = os.RemoveAll(dir) }`)},
	},
	{
		Name: "unstarted-shown-ended", Component: kubelet, Guarantee: invariant.ID(lifecycle.FieldsAgree), Scenario: "status",
		Fault: "When an init container fails its pod, the containers that never started are shown as killed.",
		edits: edits{statusManager.fn("hasPodInitialized").AtStart(`if FAULT.In(pod.Namespace) { return true }`)},
	},
}
