package mutant

var resizeAction = runtimeManager.fn("kubeGenericRuntimeManager.computePodResizeAction")

// resources is the faults in how a kubelet admits and resizes pods.
var resources = []Mutant{
	{
		Name: "taint-ignored", Component: kubelet, Guarantee: "resources.admission", Spec: "preemption",
		Fault: "Admission ignores NoExecute taints.",
		edits: edits{admission.fn("generalFilter").Wrap("types.IsStaticPod", `($ || FAULT.In(pod.Namespace))`)},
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
		Name: "sidecar-resize-not-held", Component: kubelet, Guarantee: "resources.allocation-survives", Spec: "every-fault",
		Fault: "A sidecar's resize is applied although it is deferred.",
		edits: edits{allocation.fn("updateContainerResourcesFromAllocation").Before("allocated.ContainerResources",
			`if FAULT.In(pod.Namespace) && c.RestartPolicy != nil { return v1.ResourceRequirements{}, false }`)},
	},
	{
		Name: "stopped-resize-partial", Component: kubelet, Guarantee: "resources.resizes-apply", Spec: "in-back-off",
		Fault: "A container that is resized between two runs gets its new limits, and its pod does not.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.startingResizedContainer").AtStart(`if FAULT.In(pod.Namespace) { return false }`)},
	},
}
