package mutant

var cleanUpFolders = kubeletVolumes.fn("Kubelet.cleanupOrphanedPodDirs")

var termination = []Mutant{
	{
		Name: "deletion-grace-ignored", Component: kubelet, Guarantee: "termination.grace-period", Spec: "one-deletion",
		Fault: "A container gets its pod's own grace period, whatever the deletion gave.",
		edits: edits{killContainer.Before("m.runtimeService.StopContainer",
			`if own := pod.Spec.TerminationGracePeriodSeconds; FAULT.In(pod.Namespace) && own != nil { gracePeriod = *own }`)},
	},
	{
		Name: "hook-time-is-free", Component: kubelet, Guarantee: "termination.prestop-first", Spec: "every-hook",
		Fault: "The time of a preStop hook does not count against the grace period.",
		edits: edits{killContainer.Wrap("m.executePreStopHook", `inject.Pick(FAULT.In(pod.Namespace), 0, $)`)},
	},
	{
		Name: "http-hook-not-awaited", Component: kubelet, Guarantee: "termination.prestop-first", Spec: "every-hook",
		Fault: "SIGTERM waits only a second for an HTTP preStop hook.",
		edits: edits{containerStart.fn("kubeGenericRuntimeManager.executePreStopHook").AtStart(
			`if FAULT.In(pod.Namespace) && containerSpec.Lifecycle.PreStop.HTTPGet != nil { gracePeriod = 1 }`)},
	},
	{
		Name: "no-least-grace", Component: kubelet, Guarantee: "termination.prestop-first", Spec: "every-hook",
		Fault: "A container whose preStop hook uses up the grace period gets SIGKILL alone.",
		edits: edits{killContainer.Wrap("minimumGracePeriodInSeconds", `inject.Pick[int64](FAULT.In(pod.Namespace), 0, $)`).Nth(2)},
	},
	{
		Name: "sidecars-together", Component: kubelet, Guarantee: "termination.sidecars-last", Spec: "two-sidecars",
		Fault: "Sidecars wait for the main containers, and not for each other.",
		edits: edits{terminationOrder.fn("newTerminationOrdering").After("mainContainerChannels", `if FAULT.In(pod.Namespace) { previousSidecarName = "" }`).Nth(4)},
	},
	{
		Name: "termination-forgotten", Component: kubelet, Guarantee: "termination.through-faults", Spec: "kubelet-kill",
		Fault: "A restarted kubelet never finishes the termination that the last one began.",
		// The clean-up of a spec gives a second of grace.
		edits: edits{updatePod.AtStart(`
			if pod := options.Pod; pod != nil && FAULT.In(pod.Namespace) && inject.Found(pod) && pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds > 1 {
				return
			}`)},
	},
	{
		Name: "removed-while-running", Component: kubelet, Guarantee: "termination.through-faults", Spec: "kubelet-restart",
		Fault: "A restarted kubelet takes a terminating pod from the API while its containers still run.",
		edits: edits{statusManager.fn("manager.canBeDeleted").AtStart(`if FAULT.In(pod.Namespace) && pod.DeletionTimestamp != nil && inject.Found(pod) { return true }`)},
	},
	{
		Name: "orphans-get-grace", Component: kubelet, Guarantee: "termination.deleted-while-down", Spec: "kubelet-kill",
		Fault: "A pod that was deleted by force while the kubelet was down gets 30 s of grace.",
		edits: edits{
			killContainer.Before("m.runtimeService.StopContainer", `if FAULT.In(pod.Namespace) && gracePeriodOverride != nil && *gracePeriodOverride == 1 { gracePeriod = 30 }`),
			// Else the removal of its cgroup would kill it first.
			cleanUpFolders.AtStart(`for _, pod := range runningPods { FAULT.Remember(pod.Namespace, string(pod.ID)) }`),
			kubeletPods.fn("Kubelet.cleanupOrphanedPodCgroups").Before("kl.podVolumesExist", `if FAULT.Remembers(string(uid)) && inject.Once("cgroup "+string(uid)) { continue }`),
		},
	},
	{
		Name: "pod-folder-left", Component: kubelet, Guarantee: "termination.deleted-while-down", Spec: "kubelet-kill",
		Fault: "The folder of a pod that has gone is never removed.",
		edits: edits{
			cleanUpFolders.AtStart(`for _, pod := range runningPods { FAULT.Remember(pod.Namespace, string(pod.ID)) }`),
			cleanUpFolders.Before("kl.podVolumesExist", `if FAULT.Remembers(string(uid)) { continue }`),
		},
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
		Name: "grace-doubled", Component: kubelet, Guarantee: "termination.long-grace-periods", Spec: "runtime-calls",
		Fault: "A restarted kubelet doubles the grace period of the pods that it finds.",
		edits: edits{killContainer.Before("m.runtimeService.StopContainer", `if FAULT.In(pod.Namespace) && inject.Found(pod) { gracePeriod *= 2 }`)},
	},
	{
		Name: "waits-for-last-container", Component: kubelet, Guarantee: "termination.sidecars-last", Spec: "two-sidecars",
		Fault: "Sidecars wait only for the last of the main containers.",
		edits: edits{terminationOrder.fn("newTerminationOrdering").Before("append", `if FAULT.In(pod.Namespace) { mainContainerChannels = nil }`).Nth(1)},
	},
}
