package mutant

import "github.com/podproof/podproof/internal/build/sourceedit"

// conditionGeneration gives a condition its generation. Writers import it from
// a package that they call podutil or apipod.
const conditionGeneration = "CalculatePodConditionObservedGeneration"

// stale makes a writer stamp a condition of pod with the generation before its own.
func stale(writer sourceedit.Func, importedAs, pod string) edits {
	return edits{writer.Wrap(importedAs+"."+conditionGeneration, "FAULT.Stale("+pod+".Namespace, $)")}
}

var generation = []Mutant{
	{
		Name: "generation-frozen", Component: kubelet, Guarantee: "generation.status", Spec: "live-and-ended",
		Fault: "A restarted kubelet never advances the observed generation of the pods that it finds.",
		edits: edits{statusManager.fn("manager.SetPodStatus").Wrap("podutil.CalculatePodStatusObservedGeneration",
			`inject.Pick(FAULT.In(pod.Namespace) && inject.Inherited(pod.CreationTimestamp.Time), pod.Status.ObservedGeneration, $)`)},
	},
	{
		Name: "ended-pod-follows", Component: kubelet, Guarantee: "generation.status", Spec: "live-and-ended",
		Fault: "The kubelet claims to have observed changes to a pod that has ended.",
		edits: edits{kubeletMain.fn("Kubelet.HandlePodUpdates").After("kl.podManager.UpdatePod",
			`if FAULT.In(pod.Namespace) && inject.Ended(pod) { kl.statusManager.SetPodStatus(logger, pod, pod.Status) }`)},
	},
	{
		Name: "stale-when-ended", Component: kubelet, Guarantee: "generation.kubelet-conditions", Spec: "whole-life",
		Fault: "ContainersReady has a stale generation once the pod has ended.",
		edits: stale(conditions.fn("generateContainersReadyConditionForTerminalPhase"), "podutil", "pod"),
	},
	{
		Name: "stale-sandbox-ready", Component: kubelet, Guarantee: "generation.kubelet-conditions", Spec: "image-replaced",
		Fault: "PodReadyToStartContainers has a stale generation.",
		edits: edits{stale(conditions.fn("GeneratePodReadyToStartContainersCondition"), "podutil", "pod")[0].Nth(1)},
	},
	{
		Name: "stale-resize-pending", Component: kubelet, Guarantee: "generation.resize-conditions", Spec: "stuck-and-deferred",
		Fault: "PodResizePending has a stale generation.",
		edits: edits{allocation.fn("manager.handlePodResourcesResize").WrapArgument("m.statusManager.SetPodResizePendingCondition", 4,
			`FAULT.Stale(pod.Namespace, $)`)},
	},
	{
		Name: "resize-restamped", Component: kubelet, Guarantee: "generation.resize-conditions", Spec: "stuck-and-deferred",
		Fault: "PodResizeInProgress takes the pod's latest generation instead of its own resize's.",
		edits: edits{podStatus.After("podutil."+conditionGeneration, `if FAULT.In(pod.Namespace) { c.ObservedGeneration = gen }`).Nth(1)},
	},
	{
		Name: "stale-closed-gate", Component: kubelet, Guarantee: "generation.readiness-gates", Spec: "every-fault",
		Fault: "Ready has a stale generation while a readiness gate is closed.",
		edits: edits{stale(conditions.fn("GeneratePodReadyCondition"), "podutil", "pod")[0].Nth(2)},
	},
	{
		Name: "gates-lost-at-restart", Component: kubelet, Guarantee: "generation.readiness-gates", Spec: "every-fault",
		Fault: "A restarted kubelet ignores the readiness gates of the pods that it finds.",
		edits: edits{conditions.fn("GeneratePodReadyCondition").Wrap("pod.Spec.ReadinessGates", `inject.Pick(FAULT.In(pod.Namespace) && inject.Found(pod), nil, $)`)},
	},
	{
		Name: "oversize-admitted", Component: apiServer, Guarantee: "generation.resize-infeasible", Spec: "beyond-the-node",
		Fault: "A resize that is larger than the node is accepted, and waits as if room could come.",
		edits: edits{resizeAdmission.fn("Plugin.Validate").AtStart(`if FAULT.In(a.GetNamespace()) { return nil }`)},
	},
	{
		Name: "stale-unschedulable", Component: scheduler, Guarantee: "generation.unschedulable", Spec: "too-big",
		Fault: "PodScheduled=False has a stale generation.",
		edits: stale(scheduleOne.fn("Scheduler.handleSchedulingFailure"), "podutil", "pod"),
	},
	{
		Name: "stale-preemption", Component: scheduler, Guarantee: "generation.scheduler-preemption", Spec: "preempted",
		Fault: "A preempted pod's DisruptionTarget has a stale generation.",
		edits: stale(preemption.fn("NewExecutor"), "apipod", "victim"),
	},
	{
		Name: "stale-taint-eviction", Component: controllerManager, Guarantee: "generation.taint-eviction", Spec: "no-execute",
		Fault: "The DisruptionTarget of a pod evicted for a taint has a stale generation.",
		edits: stale(taintEviction.fn("addConditionAndDeletePod"), "apipod", "pod"),
	},
	{
		Name: "stale-pod-gc", Component: controllerManager, Guarantee: "generation.pod-gc", Spec: "node-deleted",
		Fault: "Pod GC's DisruptionTarget has a stale generation.",
		edits: stale(podGC.fn("PodGCController.gcOrphaned"), "apipod", "pod"),
	},
	{
		Name: "pod-gc-unstamped", Component: controllerManager, Guarantee: "generation.pod-gc", Spec: "node-deleted",
		Fault: "Pod GC fails a pod without setting the status's observed generation.",
		edits: edits{podGC.fn("PodGCController.markFailedAndDeletePodWithCondition").Wrap("apipod.CalculatePodStatusObservedGeneration",
			`inject.Pick(FAULT.In(pod.Namespace), 0, $)`)},
	},
	{
		Name: "stale-disruption-reset", Component: controllerManager, Guarantee: "generation.stale-reset", Spec: "backdated",
		Fault: "An old DisruptionTarget is set to False with a stale generation.",
		edits: stale(disruptionController.fn("DisruptionController.syncStalePodDisruption"), "apipod", "pod"),
	},
	{
		Name: "stale-pressure-eviction", Component: kubelet, Guarantee: "generation.pressure-eviction", Spec: "memory",
		Fault: "The DisruptionTarget of a pod evicted for node pressure has a stale generation.",
		edits: stale(pressureEviction.fn("managerImpl.evictPod"), "podutil", "pod"),
	},
	{
		Name: "stale-critical-victim", Component: kubelet, Guarantee: "generation.critical-preemption", Spec: "critical-pod",
		Fault: "The DisruptionTarget of a pod preempted for a critical one has a stale generation.",
		edits: stale(criticalPods.fn("CriticalPodAdmissionHandler.evictPodsToFreeRequests"), "podutil", "pod"),
	},
	{
		Name: "stale-node-shutdown", Component: kubelet, Guarantee: "generation.node-shutdown", Spec: "graceful",
		Fault: "The DisruptionTarget of a pod ended by a node shutdown has a stale generation.",
		edits: stale(killPods, "podutil", "pod"),
	},
	{
		Name: "stale-eviction-api", Component: apiServer, Guarantee: "generation.eviction-api", Spec: "evicted",
		Fault: "The Eviction API's DisruptionTarget has a stale generation.",
		edits: edits{evictionAPI.fn("addConditionAndDeletePod").After("podutil.UpdatePodCondition", `
			if FAULT.In(podObj.Namespace) {
				_, written := podutil.GetPodCondition(&podObj.Status, api.DisruptionTarget)
				written.ObservedGeneration = FAULT.Stale(podObj.Namespace, podObj.Generation)
			}`)},
	},
	{
		Name: "first-gate-decides", Component: kubelet, Guarantee: "generation.readiness-gates", Spec: "every-fault",
		Fault: "Only a pod's first readiness gate counts.",
		edits: edits{conditions.fn("GeneratePodReadyCondition").Wrap("pod.Spec.ReadinessGates", `inject.Pick(FAULT.In(pod.Namespace), pod.Spec.ReadinessGates[:min(1, len(pod.Spec.ReadinessGates))], $)`)},
	},
}
