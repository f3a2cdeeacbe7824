package mutant

var (
	initActions  = containerStart.fn("kubeGenericRuntimeManager.computeInitContainerActions")
	resizeAction = runtimeManager.fn("kubeGenericRuntimeManager.computePodResizeAction")
)

// branches is the faults in a branch that only an unusual pod, or a second failure, takes.
var branches = []Mutant{
	{
		Name: "one-pass-is-enough", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "interrupted-failures",
		Fault: "A probe's successThreshold is ignored.",
		edits: edits{doProbe.Wrap("w.spec.SuccessThreshold", `inject.Pick(FAULT.In(w.pod.Namespace), 1, $)`)},
	},
	{
		Name: "failures-inherited", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "interrupted-failures",
		Fault: "A container that replaces one which a probe stopped is stopped at its first failure.",
		edits: edits{doProbe.AtStart(`if FAULT.In(w.pod.Namespace) && w.onHold { w.resultRun = int(w.spec.FailureThreshold) }`)},
	},
	{
		Name: "transition-time-stands", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "every-handler",
		Fault: "A condition keeps its first time when it turns.",
		edits: edits{statusManager.fn("updateLastTransitionTime").After("metav1.Now",
			`if _, was := podutil.GetPodCondition(oldStatus, conditionType); was != nil && FAULT.OnNode() { lastTransitionTime = was.LastTransitionTime }`)},
	},
	{
		Name: "redirect-fails-probe", Component: kubelet, Guarantee: "lifecycle.probe-requests", Spec: "every-field",
		Fault: "An HTTP probe fails for a status in the 300s.",
		edits: edits{prober.fn("prober.probe").After("pb.runProbeWithRetries", `if FAULT.In(pod.Namespace) && result == probe.Warning { result = probe.Failure }`)},
	},
	{
		Name: "probed-while-stopping", Component: kubelet, Guarantee: "termination.grace-period", Spec: "one-deletion",
		Fault: "A pod that is being stopped still gets its liveness probe.",
		edits: edits{probeManager.fn("manager.StopLivenessAndStartup").AtStart(`if FAULT.In(pod.Namespace) { return }`)},
	},
	{
		Name: "sidecar-gets-grace-twice", Component: kubelet, Guarantee: "termination.long-grace-periods", Spec: "runtime-calls",
		Fault: "A sidecar's wait for its turn does not count against its grace period.",
		edits: edits{killContainer.Wrap("ordering.waitForTurn", `inject.Pick(FAULT.In(pod.Namespace), 0, $)`)},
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
		edits: edits{initActions.Wrap("kubecontainer.ShouldContainerBeRestarted", `inject.Pick(FAULT.In(pod.Namespace), restartOnFailure, $)`)},
	},
	{
		Name: "own-success-repeated", Component: kubelet, Guarantee: "runonce.partly-finished", Spec: "power-cut",
		Fault: "In a new sandbox, a container with its own policy OnFailure runs again although it had succeeded.",
		edits: edits{
			podActions.Wrap("containerSucceeded", `($ && !(FAULT.In(pod.Namespace) && c.RestartPolicy != nil))`).Nth(1),
			podActions.Wrap("containerSucceeded", `($ && !FAULT.In(pod.Namespace))`).Nth(2),
		},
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
		Name: "taint-ignored", Component: kubelet, Guarantee: "resources.admission", Spec: "preemption",
		Fault: "Admission ignores NoExecute taints.",
		edits: edits{admission.fn("generalFilter").Wrap("types.IsStaticPod", `($ || FAULT.In(pod.Namespace))`)},
	},
	{
		Name: "evicts-every-pod", Component: kubelet, Guarantee: "eviction.soft-threshold", Spec: "memory",
		Fault: "One crossing of a threshold evicts every pod.",
		edits: edits{pressureEviction.fn("managerImpl.synchronize").After("metrics.Evictions.WithLabelValues", `if FAULT.In(pod.Namespace) { continue }`)},
	},
	{
		Name: "request-not-applied", Component: kubelet, Guarantee: "resources.resizes-apply", Spec: "up-and-down",
		Fault: "A resize of only the request for CPU is not applied.",
		edits: edits{resizeAction.Wrap("resizeCPUReq", `($ && !FAULT.In(pod.Namespace))`).Nth(2)},
	},
	{
		Name: "pod-weight-not-resized", Component: kubelet, Guarantee: "resources.resizes-apply", Spec: "whole-pod",
		Fault: "A resize leaves the CPU weight of the pod's cgroup.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.doPodResizeAction").After("resizedResources.CPUShares", `if FAULT.In(pod.Namespace) { return nil }`)},
	},
	{
		Name: "any-resize-restarts", Component: kubelet, Guarantee: "resources.resizes-apply", Spec: "up-and-down",
		Fault: "A resize of CPU restarts a container that asks for that only for memory.",
		edits: edits{resizeAction.Wrap("policy.ResourceName", `inject.Pick(FAULT.In(pod.Namespace), rName, $)`)},
	},
	{
		Name: "shutdown-never-off", Component: kubelet, Guarantee: "shutdown.admission", Spec: "called-off",
		Fault: "The kubelet does not hear that a shutdown has been called off.",
		edits: edits{shutdownLinux.fn("managerImpl.start").Before("shutdownType", `if FAULT.OnNode() && !isShuttingDown { continue }`).Nth(1)},
	},
}
