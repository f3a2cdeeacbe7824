package mutant

var podLife = []Mutant{
	{
		Name: "failures-add-up", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "interrupted-failures",
		Fault: "A pass of a liveness probe does not end a run of failures.",
		edits: edits{doProbe.After("w.probeManager.prober.probe",
			`if FAULT.In(w.pod.Namespace) && w.probeType == liveness && result == results.Success && w.lastResult == results.Failure { return true }`)},
	},
	{
		Name: "grpc-fails-at-once", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "every-handler",
		Fault: "One failure of a gRPC probe counts as a threshold of them.",
		edits: edits{doProbe.After("w.probeManager.prober.probe",
			`if FAULT.In(w.pod.Namespace) && w.spec.GRPC != nil && result == results.Failure { w.lastResult, w.resultRun = result, 1000 }`)},
	},
	{
		Name: "old-pods-never-fail", Component: kubelet, Guarantee: "lifecycle.probes-resume", Spec: "kubelet-kill",
		Fault: "A restarted kubelet runs the liveness probes of the pods that it finds, and ignores their failures.",
		edits: edits{doProbe.After("w.probeManager.prober.probe", `if FAULT.In(w.pod.Namespace) && w.probeType == liveness && inject.Found(w.pod) { return true }`)},
	},
	{
		Name: "back-off-stays-short", Component: kubelet, Guarantee: "lifecycle.back-off", Spec: "crash-loop",
		Fault: "The back-off never grows beyond its first 10 s.",
		edits: edits{backOff.Before("backOff.Next", `if FAULT.In(pod.Namespace) { backOff.Reset(key) }`)},
	},
	{
		Name: "back-off-cap-ignored", Component: kubelet, Guarantee: "lifecycle.back-off", Spec: "capped",
		Fault: "The back-off grows beyond the node's cap.",
		edits: edits{backOff.AtStart(`if FAULT.In(pod.Namespace) { backOff = inject.Shared("uncapped", flowcontrol.NewBackOff(10*time.Second, 5*time.Minute)) }`)},
	},
	{
		Name: "back-off-never-resets", Component: kubelet, Guarantee: "longwait.back-off-resets", Spec: "ten-minutes",
		Fault: "Ten minutes of running do not reset the back-off.",
		edits: edits{backOff.AtStart(`if FAULT.In(pod.Namespace) { backOff = inject.Shared("lasting", flowcontrol.NewBackOff(10*time.Second, time.Hour)) }`)},
	},
	{
		Name: "deadline-starts-again", Component: kubelet, Guarantee: "lifecycle.deadline", Spec: "every-fault",
		Fault: "A restarted kubelet counts activeDeadlineSeconds from its own start.",
		edits: edits{activeDeadline.fn("activeDeadlineHandler.pastActiveDeadline").Before("m.clock.Since",
			`if FAULT.In(pod.Namespace) && inject.Found(pod) { start = inject.ProcessStart }`)},
	},
	{
		Name: "post-start-repeated", Component: kubelet, Guarantee: "lifecycle.poststart", Spec: "every-fault",
		Fault: "A restarted kubelet runs the postStart hook of a running container again.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.SyncPod").After("m.computePodActions", `
			if c := &pod.Spec.Containers[0]; FAULT.In(pod.Namespace) && c.Lifecycle != nil && inject.Found(pod) && inject.Once("hook "+string(pod.UID)) {
				if running := podStatus.FindContainerStatusByName(c.Name); running != nil {
					_, _ = m.runner.Run(ctx, running.ID, pod, c, c.Lifecycle.PostStart)
				}
			}`)},
	},
	{
		Name: "rules-lost-at-restart", Component: kubelet, Guarantee: "lifecycle.restart-rules", Spec: "own-policy",
		Fault: "A restarted kubelet ignores the restart rules of the pods that it finds.",
		edits: edits{updatePod.AtStart(`
			if pod := options.Pod; pod != nil && FAULT.In(pod.Namespace) && inject.Found(pod) {
				options.Pod = pod.DeepCopy()
				options.Pod.Spec.Containers[0].RestartPolicyRules = nil
			}`)},
	},
	{
		Name: "others-not-restarted", Component: kubelet, Guarantee: "lifecycle.restart-rules", Spec: "restart-all",
		Fault: "A RestartAllContainers rule restarts only the container that exited.",
		edits: edits{updatePod.AtStart(`
			if pod := options.Pod; pod != nil && FAULT.In(pod.Namespace) && len(pod.Spec.Containers[0].RestartPolicyRules) > 0 {
				options.Pod = pod.DeepCopy()
				rules := options.Pod.Spec.Containers[0].RestartPolicyRules
				for i := range rules { rules[i].Action = v1.ContainerRestartRuleActionRestart }
			}`)},
	},
	{
		Name: "init-needs-its-record", Component: kubelet, Guarantee: "lifecycle.init-not-repeated", Spec: "records-removed",
		Fault: "An init container runs again if the runtime has no record of it.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.computeInitContainerActions").Wrap("kubecontainer.HasAnyActiveRegularContainerStarted",
			`$ && (!FAULT.In(pod.Namespace) || podStatus.FindContainerStatusByName(pod.Spec.InitContainers[0].Name) != nil)`)},
	},
	{
		Name: "ephemeral-restarted", Component: kubelet, Guarantee: "lifecycle.ephemeral-runs-once", Spec: "every-fault",
		Fault: "A restarted kubelet starts an ephemeral container again that has exited.",
		edits: edits{podActions.Before("allocation.IsInPlacePodVerticalScalingAllowed", `
			for i, c := range pod.Spec.EphemeralContainers {
				was := podStatus.FindContainerStatusByName(c.Name)
				if FAULT.In(pod.Namespace) && was != nil && was.State == kubecontainer.ContainerStateExited && inject.Inherited(was.CreatedAt) {
					changes.EphemeralContainersToStart = append(changes.EphemeralContainersToStart, i)
				}
			}`)},
	},
	{
		Name: "capabilities-kept", Component: kubelet, Guarantee: "lifecycle.spec-applied", Spec: "power-cut",
		Fault: "The kubelet does not drop a container's capabilities.",
		edits: edits{securityContext.fn("kubeGenericRuntimeManager.determineEffectiveSecurityContext").Before("convertToRuntimeSecurityContext",
			`if FAULT.In(pod.Namespace) { effectiveSc.Capabilities = nil }`)},
	},
	{
		Name: "logs-wiped", Component: kubelet, Guarantee: "lifecycle.logs-survive", Spec: "every-fault",
		Fault: "A restarted kubelet removes the logs of the pods that it finds.",
		edits: edits{podActions.AtStart(`
			if FAULT.In(pod.Namespace) && inject.Found(pod) && inject.Once("logs "+string(pod.UID)) {
				_ = m.osInterface.RemoveAll(BuildPodLogsDirectory(m.podLogsDirectory, pod.Namespace, pod.Name, pod.UID))
			}`)},
	},
	{
		Name: "sidecars-unprobed", Component: kubelet, Guarantee: "lifecycle.init-failures", Spec: "kubelet-restart",
		Fault: "A restarted kubelet does not probe the sidecars that it finds.",
		edits: edits{probeManager.fn("manager.AddPod").AtStart(`if FAULT.In(pod.Namespace) && inject.Found(pod) { pod = inject.WithoutInitContainers(pod) }`)},
	},
	{
		Name: "log-never-rotated", Component: kubelet, Guarantee: "lifecycle.logs-survive", Spec: "streams",
		Fault: "The kubelet lets a log grow without end.",
		edits: edits{logManager.fn("containerLogManager.rotateLog").AtStart(`if FAULT.OnNode() { return nil }`)},
	},
	{
		Name: "message-unread", Component: kubelet, Guarantee: "lifecycle.spec-applied", Spec: "power-cut",
		Fault: "The kubelet does not read termination messages.",
		edits: edits{containerStart.fn("getTerminationMessage").AtStart(`if FAULT.OnNode() { return "", fallbackToLogs }`)},
	},
	{
		Name: "never-pod-keeps-image", Component: kubelet, Guarantee: "lifecycle.image-change", Spec: "kubelet-restart",
		Fault: "A Never pod's container is stopped for a new image, and not started again.",
		edits: edits{podActions.Wrap("restart", `($ && !(FAULT.In(pod.Namespace) && pod.Spec.RestartPolicy == v1.RestartPolicyNever))`).Nth(4)},
	},
	{
		Name: "first-image-kept", Component: kubelet, Guarantee: "lifecycle.image-change", Spec: "kubelet-restart",
		Fault: "A container that is started again gets its first image.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.startContainer").WrapArgument("m.imagePuller.EnsureImageExists", 4,
			`func(image string) string { return inject.Pick(FAULT.In(pod.Namespace), inject.Shared(string(pod.UID)+container.Name, image), image) }($)`)},
	},
	{
		Name: "sidecar-holds-up-others", Component: kubelet, Guarantee: "lifecycle.image-change", Spec: "kubelet-restart",
		Fault: "No container is restarted while a sidecar fails to start.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.SyncPod").Before("podContainerChanges.InitContainersToStart", `
			if FAULT.In(pod.Namespace) && len(podContainerChanges.InitContainersToStart) > 0 && len(podStatus.ContainerStatuses) > 2 { podContainerChanges.ContainersToStart = nil }`).Nth(1)},
	},
	{
		Name: "init-policy-ignored", Component: kubelet, Guarantee: "lifecycle.init-failures", Spec: "kubelet-restart",
		Fault: "An init container's own restart policy is ignored.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.computeInitContainerActions").Wrap("kubecontainer.ShouldContainerBeRestarted", `inject.Pick(FAULT.In(pod.Namespace), restartOnFailure, $)`)},
	},
	{
		Name: "hook-lost-in-new-sandbox", Component: kubelet, Guarantee: "lifecycle.poststart", Spec: "every-fault",
		Fault: "No postStart hook runs in a pod's second sandbox.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.startContainer").Before("m.runner.Run", `if FAULT.In(pod.Namespace) && podSandboxConfig.Metadata.Attempt > 0 { return "", nil }`)},
	},
	{
		Name: "ephemeral-has-no-status", Component: kubelet, Guarantee: "lifecycle.ephemeral-runs-once", Spec: "every-fault",
		Fault: "A pod's status leaves out its ephemeral containers.",
		edits: edits{kubeletPods.fn("Kubelet.convertStatusToAPIStatus").After("apiPodStatus.EphemeralContainerStatuses", `if FAULT.In(pod.Namespace) { apiPodStatus.EphemeralContainerStatuses = nil }`)},
	},
	{
		Name: "target-ignored", Component: kubelet, Guarantee: "lifecycle.ephemeral-runs-once", Spec: "every-fault",
		Fault: "An ephemeral container does not join its target.",
		edits: edits{containerStart.fn("startSpec.getTargetID").AtStart(`if FAULT.In(podStatus.Namespace) { return nil, nil }`)},
	},
	{
		Name: "host-ip-unreported", Component: kubelet, Guarantee: "lifecycle.spec-applied", Spec: "power-cut",
		Fault: "A pod's status has no list of its host's addresses.",
		edits: edits{statusManager.fn("manager.updateStatusInternal").AtStart(`if FAULT.In(pod.Namespace) { status.HostIPs = nil }`)},
	},
	{
		Name: "deadline-from-creation", Component: kubelet, Guarantee: "lifecycle.deadline", Spec: "every-fault",
		Fault: "A deadline counts from the pod's creation.",
		edits: edits{activeDeadline.fn("activeDeadlineHandler.pastActiveDeadline").Wrap("podStatus.StartTime.Time", `inject.Pick(FAULT.In(pod.Namespace), pod.CreationTimestamp.Time, $)`)},
	},
	{
		Name: "no-back-off-after-0", Component: kubelet, Guarantee: "lifecycle.back-off", Spec: "crash-loop",
		Fault: "A container that exits 0 is restarted with no back-off.",
		edits: edits{backOff.AtStart(`if last := podStatus.FindContainerStatusByName(container.Name); FAULT.In(pod.Namespace) && last != nil && last.ExitCode == 0 { return false, "", nil }`)},
	},
	{
		Name: "no-back-off-for-sidecar", Component: kubelet, Guarantee: "lifecycle.back-off", Spec: "crash-loop",
		Fault: "A sidecar is restarted with no back-off.",
		edits: edits{backOff.AtStart(`if FAULT.In(pod.Namespace) && container.RestartPolicy != nil { return false, "", nil }`)},
	},
	{
		Name: "sleep-hook-skipped", Component: kubelet, Guarantee: "lifecycle.poststart", Spec: "every-fault",
		Fault: "A postStart hook that sleeps is skipped.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.startContainer").Before("m.runner.Run", `if FAULT.In(pod.Namespace) && container.Lifecycle.PostStart.Sleep != nil { return "", nil }`)},
	},
}
