package mutant

var (
	runProbe     = prober.fn("prober.runProbe")
	evictPod     = pressureEviction.fn("managerImpl.evictPod")
	preemptPods  = criticalPods.fn("CriticalPodAdmissionHandler.evictPodsToFreeRequests")
	publishCSI   = csiMounter.fn("csiMountMgr.SetUpAt")
	unpublishCSI = csiMounter.fn("csiMountMgr.TearDownAt")
)

// small is the faults in one field of a pod, or in one branch of the kubelet, that leave an ordinary pod unharmed.
var small = []Mutant{
	{
		Name: "no-hook-for-liveness", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "every-handler",
		Fault: "A container that is restarted for its liveness probe gets no grace period and no preStop hook.",
		edits: edits{killContainer.Before("m.recordContainerEvent", `if FAULT.In(pod.Namespace) && reason == reasonLivenessProbe { gracePeriod = 0 }`)},
	},
	{
		Name: "killed-run-removed", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "interrupted-failures",
		Fault: "A container that is stopped for its liveness probe is removed at once, so its replacement has no last state.",
		edits: edits{killContainer.AtStart(`
			if pod != nil && FAULT.In(pod.Namespace) && reason == reasonLivenessProbe {
				defer m.runtimeService.RemoveContainer(ctx, containerID.ID)
			}`)},
	},
	{
		Name: "unready-without-reason", Component: kubelet, Guarantee: "generation.kubelet-conditions", Spec: "whole-life",
		Fault: "ContainersReady has no reason while a container is not ready.",
		edits: edits{conditions.fn("GenerateContainersReadyCondition").Wrap("ContainersNotReady", `inject.Pick(FAULT.In(pod.Namespace), "", $)`)},
	},
	{
		Name: "probe-grace-ignored", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "every-handler",
		Fault: "A startup probe's own grace period is ignored.",
		edits: edits{killContainer.AtStart(`if pod != nil && FAULT.In(pod.Namespace) && reason == reasonStartupProbe { reason = reasonUnknown }`)},
	},
	{
		Name: "probes-never-time-out", Component: kubelet, Guarantee: "lifecycle.probe-requests", Spec: "every-field",
		Fault: "A probe's timeout is taken as minutes.",
		edits: edits{runProbe.AtStart(`if FAULT.In(pod.Namespace) { p = p.DeepCopy(); p.TimeoutSeconds *= 60 }`)},
	},
	{
		Name: "probe-headers-dropped", Component: kubelet, Guarantee: "lifecycle.probe-requests", Spec: "every-field",
		Fault: "An HTTP probe is sent without its headers.",
		edits: edits{runProbe.AtStart(`if FAULT.In(pod.Namespace) && p.HTTPGet != nil { p = p.DeepCopy(); p.HTTPGet.HTTPHeaders = nil }`)},
	},
	{
		Name: "finished-work-repeated", Component: kubelet, Guarantee: "runonce.partly-finished", Spec: "power-cut",
		Fault: "In a new sandbox, an OnFailure pod runs again the containers that had succeeded.",
		edits: edits{podActions.Wrap("containerSucceeded", `($ && !FAULT.In(pod.Namespace))`).Nth(1)},
	},
	{
		Name: "sidecars-not-counted", Component: kubelet, Guarantee: "resources.admission", Spec: "every-kind",
		Fault: "Admission leaves out the requests of init containers and sidecars.",
		edits: edits{admission.fn("predicateAdmitHandler.Admit").AtStart(`
			if FAULT.In(attrs.Pod.Namespace) {
				attrs = &PodAdmitAttributes{Pod: inject.WithoutInitContainers(attrs.Pod), OtherPods: attrs.OtherPods}
			}`)},
	},
	{
		Name: "preempts-every-pod", Component: kubelet, Guarantee: "resources.admission", Spec: "preemption",
		Fault: "A critical pod preempts every other pod of its node.",
		edits: edits{preemptPods.After("getPodsToPreempt", `if FAULT.In(admitPod.Namespace) { podsToPreempt = c.getPodsFunc() }`)},
	},
	{
		Name: "mirror-never-replaced", Component: kubelet, Guarantee: "staticpod.follows-manifest", Spec: "comes-back",
		Fault: "A mirror pod that is being deleted is not replaced.",
		edits: edits{kubeletMain.fn("Kubelet.tryReconcileMirrorPods").AtStart(`if FAULT.In(staticPod.Namespace) && mirrorPod != nil && mirrorPod.DeletionTimestamp != nil { return }`)},
	},
	{
		Name: "static-pods-lose-grace", Component: kubelet, Guarantee: "staticpod.follows-manifest", Spec: "restarts",
		Fault: "A static pod has one second to stop.",
		edits: edits{killContainer.AtStart(`if pod != nil && FAULT.In(pod.Namespace) && pod.Annotations["kubernetes.io/config.source"] == "file" { gracePeriodOverride = new(int64(1)) }`)},
	},
	{
		Name: "static-pods-evicted", Component: kubelet, Guarantee: "eviction.by-priority", Spec: "pids",
		Fault: "A static pod is evicted like any other.",
		edits: edits{evictPod.Wrap("kubelettypes.IsCriticalPod", `($ && !(FAULT.In(pod.Namespace) && kubelettypes.IsStaticPod(pod)))`)},
	},
	{
		Name: "hard-eviction-waits", Component: kubelet, Guarantee: "eviction.by-priority", Spec: "memory",
		Fault: "A hard threshold gives a pod its whole grace period.",
		edits: edits{evictPod.AtStart(`if FAULT.In(pod.Namespace) { gracePeriodOverride = *pod.Spec.TerminationGracePeriodSeconds }`)},
	},
	{
		Name: "full-disk-admits", Component: kubelet, Guarantee: "eviction.by-priority", Spec: "disk",
		Fault: "A node under disk pressure admits new pods.",
		edits: edits{pressureEviction.fn("managerImpl.Admit").AtStart(`if FAULT.In(attrs.Pod.Namespace) { return lifecycle.PodAdmitResult{Admit: true} }`)},
	},
	{
		Name: "container-limit-ignored", Component: kubelet, Guarantee: "eviction.storage-limit", Spec: "every-fault",
		Fault: "A container may exceed its own ephemeral-storage limit, within that of its pod.",
		edits: edits{pressureEviction.fn("managerImpl.containerEphemeralStorageLimitEviction").AtStart(`if FAULT.In(pod.Namespace) { return false }`)},
	},
	{
		Name: "sidecar-device-shared", Component: kubelet, Guarantee: "device.assignment-survives", Spec: "every-restart",
		Fault: "A sidecar's device is given to the next container too.",
		edits: edits{deviceManager.fn("ManagerImpl.Allocate").Wrap("podutil.IsRestartableInitContainer", `($ && !FAULT.In(pod.Namespace))`)},
	},
	{
		Name: "device-reset-once", Component: kubelet, Guarantee: "device.assignment-survives", Spec: "every-restart",
		Fault: "A restarted kubelet does not call PreStartContainer for the pods that it found.",
		edits: edits{deviceManager.fn("ManagerImpl.GetDeviceRunContainerOptions").AtStart(`
			if FAULT.In(pod.Namespace) && inject.Found(pod) {
				return m.podDevices.deviceRunContainerOptions(klog.FromContext(ctx), string(pod.UID), container.Name), nil
			}`)},
	},
	{
		Name: "publish-error-ignored", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "refused",
		Fault: "The kubelet takes a CSI volume to be published although the call failed.",
		edits: edits{publishCSI.After("csi.NodePublishVolume", `if FAULT.In(c.pod.Namespace) { csiRPCError = nil }`)},
	},
	{
		Name: "unpublish-error-ignored", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "refused",
		Fault: "The kubelet takes a CSI volume to be unpublished although the call failed.",
		edits: edits{unpublishCSI.Wrap("csi.NodeUnpublishVolume", `inject.Pick(FAULT.In(volID), nil, $)`)},
	},
	{
		Name: "staged-reported-free", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "refused",
		Fault: "The node reports in use only the volumes that a pod still wants.",
		edits: edits{volumeManager.fn("volumeManager.GetVolumesInUse").After("vm.actualStateOfWorld.GetAttachedVolumes", `if FAULT.OnNode() { allAttachedVolumes = nil }`)},
	},
	{
		Name: "never-expanded", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "expanded",
		Fault: "The kubelet reports a CSI volume as expanded without calling its driver.",
		edits: edits{csiExpander.fn("csiPlugin.NodeExpand").AtStart(`if FAULT.OnNode() { return true, nil }`)},
	},
	{
		Name: "local-volume-wiped", Component: kubelet, Guarantee: "volume.cleaned-up", Spec: "local-and-block",
		Fault: "The kubelet empties a local volume before it unmounts it.",
		edits: edits{localVolume.fn("localVolumeUnmounter.TearDownAt").AtStart(`if FAULT.In(u.volName) { _ = os.RemoveAll(dir) }`)},
	},
	{
		Name: "no-inhibitor", Component: kubelet, Guarantee: "shutdown.admission", Spec: "called-off",
		Fault: "The kubelet takes no shutdown inhibitor.",
		edits: edits{shutdownLinux.fn("managerImpl.acquireInhibitLock").AtStart(`if FAULT.OnNode() { return nil }`)},
	},
	{
		Name: "critical-period-ignored", Component: kubelet, Guarantee: "shutdown.admission", Spec: "called-off",
		Fault: "With shutdownGracePeriodCriticalPods, critical pods stop together with the others.",
		edits: edits{nodeShutdown.fn("migrateConfig").AtStart(`
			if FAULT.OnNode() && shutdownGracePeriodRequested > 0 {
				return []kubeletconfig.ShutdownGracePeriodByPodPriority{{ShutdownGracePeriodSeconds: int64(shutdownGracePeriodRequested.Seconds())}}
			}`)},
	},
	{
		Name: "cpu-request-ignored", Component: kubelet, Guarantee: "lifecycle.spec-applied", Spec: "power-cut",
		Fault: "A container gets the least weight of CPU, whatever it requests.",
		edits: edits{containerLinux.fn("kubeGenericRuntimeManager.calculateLinuxResources").AtStart(`if FAULT.OnNode() { cpuRequest = &resource.Quantity{} }`)},
	},
	{
		Name: "panics-after-start", Component: kubelet, Guarantee: "restart.catches-up", Spec: "kubelet-kill",
		Fault: "A restarted kubelet panics as it first syncs a pod that it has found.",
		edits: edits{podActions.AtStart(`if FAULT.In(pod.Namespace) && FAULT.OnNode() && pod.DeletionTimestamp == nil && inject.Found(pod) { panic("a pod was found") }`)},
	},
	{
		Name: "projected-never-updated", Component: kubelet, Guarantee: "volume.projections-update", Spec: "every-fault",
		Fault: "A projected volume is written only once.",
		edits: edits{projected.fn("projectedPlugin.RequiresRemount").AtStart(`if FAULT.OnNode() { return false }`)},
	},
	{
		Name: "no-periodic-sync", Component: kubelet, Guarantee: "volume.idle-pod-updates", Spec: "config-map",
		Fault: "A pod is synced only when something about it changes.",
		edits: edits{podWorkers.fn("podWorkers.completeWork").WrapArgument("wait.Jitter", 1, `inject.Pick(FAULT.OnNode(), time.Hour, $)`).Nth(1)},
	},
	{
		Name: "lost-record-reruns", Component: kubelet, Guarantee: "runonce.partly-finished", Spec: "power-cut",
		Fault: "A container whose record the runtime has lost is taken never to have run.",
		edits: edits{containerStatuses.AtStart(`if FAULT.In(pod.Namespace) && len(podStatus.ContainerStatuses) == 0 { previousStatus = nil }`)},
	},
	{
		Name: "one-sharer-remembered", Component: kubelet, Guarantee: "volume.cleaned-up", Spec: "kubelet-kill",
		Fault: "A restarted kubelet finds only one of the pods that share a volume.",
		edits: edits{reconstruction.fn("reconciler.reconstructVolumes").After("rc.reconstructVolume",
			`if err == nil && FAULT.In(inject.Field(volume.volumeSpecName, ".", 0)) && !inject.Once("sharer "+volume.volumeSpecName) { continue }`)},
	},
	{
		Name: "dead-sandbox-not-stopped", Component: kubelet, Guarantee: "termination.leaves-nothing", Spec: "every-way",
		Fault: "After a power cut, a pod's old sandbox is not stopped, and keeps its address.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.killPodWithSyncResult").Before("m.runtimeService.StopPodSandbox",
			`if FAULT.In(runningPod.Namespace) && pod != nil && pod.DeletionTimestamp == nil && inject.Found(pod) { continue }`)},
	},
	{
		Name: "host-ports-unmapped", Component: kubelet, Guarantee: "termination.leaves-nothing", Spec: "every-way",
		Fault: "A pod's second sandbox gets no host ports.",
		edits: edits{sandboxes.fn("kubeGenericRuntimeManager.generatePodSandboxConfig").Before("m.generatePodSandboxLinuxConfig",
			`if FAULT.In(pod.Namespace) && attempt > 0 { podSandboxConfig.PortMappings = nil }`)},
	},
	{
		Name: "finished-logs-collected", Component: kubelet, Guarantee: "termination.leaves-nothing", Spec: "every-way",
		Fault: "Garbage collection removes the logs of a pod that has finished.",
		edits: edits{collector.fn("containerGC.evictPodLogsDirectories").Wrap("cgc.podStateProvider.ShouldPodContentBeRemoved",
			`($ || FAULT.In(name) && cgc.podStateProvider.ShouldPodRuntimeBeRemoved(podUID))`)},
	},
	{
		Name: "victim-not-awaited", Component: kubelet, Guarantee: "resources.admission", Spec: "preemption",
		Fault: "The kubelet admits a critical pod before the pod that it preempts has stopped.",
		edits: edits{podWorkers.fn("killPodNow").After("time.Duration", `if FAULT.In(pod.Namespace) { timeoutDuration = 0 }`)},
	},
	{
		Name: "no-lock-after-raise", Component: kubelet, Guarantee: "shutdown.admission", Spec: "called-off",
		Fault: "A kubelet that had to raise logind's delay takes no inhibitor.",
		edits: edits{shutdownLinux.fn("managerImpl.start").After("wait.ExponentialBackoff", `if FAULT.OnNode() { return make(chan struct{}), nil }`)},
	},
	{
		Name: "runtime-outage-hidden", Component: kubelet, Guarantee: "runtime.outage-reported", Spec: "runtime-kill",
		Fault: "A node stays Ready while its runtime is down.",
		edits: edits{runtimeState.fn("runtimeState.runtimeErrors").AtStart(`if FAULT.OnNode() { return nil }`)},
	},
	{
		Name: "long-grace-cut", Component: kubelet, Guarantee: "termination.long-grace-periods", Spec: "runtime-calls",
		Fault: "No container gets more than a minute to stop.",
		edits: edits{killContainer.Before("m.runtimeService.StopContainer", `if FAULT.In(pod.Namespace) { gracePeriod = min(gracePeriod, 60) }`)},
	},
	{
		Name: "group-period-doubled", Component: kubelet, Guarantee: "shutdown.by-priority", Spec: "three-groups",
		Fault: "In a shutdown, a pod gets twice the time that it should.",
		edits: edits{killContainer.Before("m.runtimeService.StopContainer", `if FAULT.In(pod.Namespace) && pod.DeletionTimestamp == nil { gracePeriod *= 2 }`)},
	},
	{
		Name: "pending-has-no-deadline", Component: kubelet, Guarantee: "lifecycle.deadline", Spec: "every-fault",
		Fault: "A pod's deadline is ignored while it is Pending.",
		edits: edits{activeDeadline.fn("activeDeadlineHandler.pastActiveDeadline").AtStart(`if FAULT.In(pod.Namespace) && pod.Status.Phase == v1.PodPending { return false }`)},
	},
	{
		Name: "inhibit-delay-kept", Component: kubelet, Guarantee: "shutdown.admission", Spec: "called-off",
		Fault: "The kubelet does not have logind wait for longer than it would.",
		edits: edits{shutdownLinux.fn("managerImpl.start").Wrap("m.podManager.periodRequested", `inject.Pick(FAULT.OnNode(), 0, $)`).Nth(1)},
	},
}
