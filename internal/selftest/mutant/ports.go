package mutant

var admissionCheck = schedulerEvents.fn("AdmissionCheck")

var ports = []Mutant{
	{
		Name: "no-port-check", Component: kubelet, Guarantee: "ports.conflict-fails-loser", Spec: "stock",
		Fault: "Admission does not check host ports.",
		edits: edits{admissionCheck.Wrap("nodeports.Fits", `FAULT.In(pod.Namespace) || $`)},
	},
	{
		Name: "sidecar-ports-ignored", Component: kubelet, Guarantee: "ports.conflict-rules", Spec: "pairs",
		Fault: "Admission ignores the host ports that a pod's sidecars ask for.",
		edits: edits{admissionCheck.Before("nodeports.Fits", `if FAULT.In(pod.Namespace) { pod = inject.WithoutInitContainers(pod) }`)},
	},
	{
		Name: "ended-pod-holds-port", Component: kubelet, Guarantee: "ports.freed-by-terminal-pod", Spec: "successors",
		Fault: "Admission counts Succeeded and Failed pods.",
		edits: edits{addPods.Wrap("kl.GetActivePods", `inject.Pick(FAULT.In(pod.Namespace), kl.podManager.GetPods(), $)`)},
	},
}
