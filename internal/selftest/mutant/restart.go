package mutant

var doProbe = probeWorker.fn("worker.doProbe")

var restart = []Mutant{
	{
		Name: "hash-changed", Component: kubelet, Guarantee: "restart.containers-survive", Spec: "every-fault",
		Fault: "A restarted kubelet hashes containers differently, and so replaces them.",
		edits: edits{podActions.Before("containerChanged", `
			if FAULT.In(pod.Namespace) && inject.Inherited(containerStatus.CreatedAt) {
				rehashed := *containerStatus
				rehashed.Hash++
				containerStatus = &rehashed
			}`)},
	},
	{
		Name: "start-time-reset", Component: kubelet, Guarantee: "restart.containers-survive", Spec: "every-fault",
		Fault: "A restarted kubelet gives each pod a new start time.",
		edits: edits{statusManager.fn("manager.updateStatusInternal").Before("checkContainerStateTransition",
			`if FAULT.In(pod.Namespace) && !isCached { oldStatus.StartTime = nil }`)},
	},
	{
		Name: "readiness-reset", Component: kubelet, Guarantee: "restart.ready-stays-ready", Spec: "every-fault",
		Fault: "A restarted kubelet takes each container for unready until it has probed it (upstream 100277).",
		edits: edits{doProbe.Wrap("kubeletRestartGracePeriod", `inject.Pick(FAULT.In(w.pod.Namespace), time.Time{}, $)`)},
	},
	{
		Name: "second-reset", Component: kubelet, Guarantee: "restart.mixed-probes", Spec: "kubelet-restart",
		Fault: "A restarted kubelet takes each container but a pod's first for unready until it has probed it.",
		edits: edits{doProbe.Wrap("kubeletRestartGracePeriod",
			`inject.Pick(FAULT.In(w.pod.Namespace) && w.container.Name != w.pod.Spec.Containers[0].Name, time.Time{}, $)`)},
	},
	{
		Name: "readiness-assumed", Component: kubelet, Guarantee: "restart.unready-stays-unready", Spec: "kubelet-restart",
		Fault: "A restarted kubelet takes each container that it finds running for ready.",
		edits: edits{probeManager.fn("manager.setReadyStateOnKubeletRestart").Before("containerSpec.ReadinessProbe",
			`if FAULT.In(pod.Namespace) { *ready = true; return }`)},
	},
	{
		Name: "ended-pod-readmitted", Component: kubelet, Guarantee: "restart.terminal-stays-terminal", Spec: "kubelet-restart",
		Fault: "A restarted kubelet puts finished pods through admission again (upstream 126341).",
		edits: edits{addPods.Wrap("podutil.IsPodPhaseTerminal", `!FAULT.In(pod.Namespace) && $`)},
	},
	{
		Name: "readmitted-too-early", Component: kubelet, Guarantee: "restart.running-pod-not-readmitted", Spec: "label-removed",
		Fault: "A restarted kubelet admits running pods again before it knows the node's resources, and rejects them.",
		edits: edits{admission.fn("predicateAdmitHandler.Admit").Before("nodeInfo.SetNode", `
			if FAULT.In(attrs.Pod.Namespace) && attrs.Pod.Status.Phase == v1.PodRunning {
				node = node.DeepCopy()
				node.Status.Allocatable = nil
			}`)},
	},
	{
		Name: "missed-exit-code", Component: kubelet, Guarantee: "restart.catches-up", Spec: "kubelet-kill",
		Fault: "A container that exited while the kubelet was down is reported with exit code 137.",
		edits: edits{containerStatuses.Wrap("cs.ExitCode", `inject.Pick(FAULT.In(pod.Namespace) && inject.Inherited(cs.FinishedAt), 137, $)`)},
	},
	{
		Name: "probes-stay-on-hold", Component: kubelet, Guarantee: "restart.replacement-passes-startup", Spec: "same-kubelet",
		Fault: "Probes do not resume for a container's replacement.",
		edits: edits{doProbe.Before("w.probeManager.prober.probe", `if FAULT.In(w.pod.Namespace) && c.RestartCount > 0 { return true }`)},
	},
	{
		Name: "probes-stop-at-restart", Component: kubelet, Guarantee: "restart.ready-stays-ready", Spec: "every-fault",
		Fault: "A restarted kubelet does not probe the pods that it finds, so the spec waits in vain.",
		edits: edits{doProbe.Before("w.probeManager.prober.probe", probesNotResumed)},
	},
	{
		Name: "probes-stop-early", Component: kubelet, Guarantee: "restart.probes-run-while-terminating", Spec: "lingering-container",
		Fault: "Readiness probes are cancelled as soon as a pod begins to terminate (upstream 140881).",
		edits: edits{
			kubeletMain.fn("Kubelet.SyncTerminatingPod").After("kl.probeManager.StopLivenessAndStartup",
				`if FAULT.In(pod.Namespace) { kl.probeManager.RemovePod(pod) }`),
			// A probe that was under way is cancelled too.
			doProbe.After("w.probeManager.prober.probe", `if FAULT.In(w.pod.Namespace) && len(w.stopCh) > 0 { return false }`),
		},
	},
}
