package mutant

const (
	userNamespaces file = "pkg/kubelet/userns/userns_manager.go"
	statsSummary   file = "pkg/kubelet/server/stats/summary.go"
)

// virtual is the faults that show only on a node with a kernel of its own.
var virtual = []Mutant{
	{
		Name: "id-ranges-forgotten", Component: kubelet, VM: true, Guarantee: "resources.user-namespaces", Spec: "every-fault",
		Fault: "A restarted kubelet does not read which IDs a pod's user namespace had.",
		edits: edits{userNamespaces.fn("UsernsManager.GetOrCreateUserNamespaceMappings").After("m.readMappingsFromFile",
			`if FAULT.In(pod.Namespace) && inject.Found(pod) && inject.Once("IDs "+string(pod.UID)) { content = nil }`)},
	},
	{
		Name: "throttling-ignored", Component: kubelet, VM: true, Guarantee: "resources.memory-qos", Spec: "new-settings",
		Fault: "A container's memory is not throttled or protected, whatever the settings.",
		edits: edits{containerLinux.fn("kubeGenericRuntimeManager.generateLinuxContainerResources").AtStart(`if FAULT.In(pod.Namespace) { enforceMemoryQoS = false }`)},
	},
	{
		Name: "huge-pages-available", Component: kubelet, VM: true, Guarantee: "nodesetup.huge-pages", Spec: "kubelet-restart",
		Fault: "The kubelet counts huge pages as available memory.",
		edits: edits{statsSummary.fn("adjustForHugePages").AtStart(`if FAULT.OnNode() { return memory }`)},
	},
}
