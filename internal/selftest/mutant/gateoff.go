package mutant

// lastWithGate is of the last minor release in which PodObservedGenerationTracking can be off.
const lastWithGate = "v1.34.3"

const (
	podHelpers file = "pkg/api/v1/pod/util.go"
	podFields  file = "pkg/api/pod/util.go"
	gateIsOff       = `!inject.GateOn("PodObservedGenerationTracking")`
)

var gateOff = []Mutant{
	{
		Name: "kubelet-ignores-gate", Component: kubelet, Release: lastWithGate, Guarantee: "generation.gate-off", Spec: "kubelet-turned-off",
		Fault: "The kubelet gives a new pod an observed generation though its gate is off.",
		edits: edits{podHelpers.fn("CalculatePodStatusObservedGeneration").AtStart(`if FAULT.In(pod.Namespace) { return pod.Generation }`)},
	},
	{
		Name: "gate-off-freezes", Component: kubelet, Release: lastWithGate, Guarantee: "generation.gate-off", Spec: "kubelet-turned-off",
		Fault: "With its gate off, the kubelet leaves the observed generation that a pod has.",
		edits: edits{podHelpers.fn("CalculatePodStatusObservedGeneration").AtStart(
			`if FAULT.In(pod.Namespace) && ` + gateIsOff + ` { return pod.Status.ObservedGeneration }`)},
	},
	{
		Name: "server-ignores-gate", Component: apiServer, Release: lastWithGate, Guarantee: "generation.gate-off", Spec: "api-server-turned-off",
		Fault: "The API server stores a new pod's observed generation though its gate is off.",
		edits: edits{podFields.fn("DropDisabledPodFields").AtStart(`
			if pod != nil && FAULT.In(pod.Namespace) {
				defer func(sent int64) { pod.Status.ObservedGeneration = sent }(pod.Status.ObservedGeneration)
			}`)},
	},
	{
		Name: "server-drops-used-field", Component: apiServer, Release: lastWithGate, Guarantee: "generation.gate-off", Spec: "api-server-turned-off",
		Fault: "With its gate off, the API server drops the generations from the conditions of a pod that has them.",
		edits: edits{podFields.fn("DropDisabledPodFields").AtStart(`
			if pod != nil && FAULT.In(pod.Namespace) && ` + gateIsOff + ` {
				for i := range pod.Status.Conditions {
					pod.Status.Conditions[i].ObservedGeneration = 0
				}
			}`)},
	},
}
