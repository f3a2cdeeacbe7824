package mutant

// nodeSetup is the faults in what a kubelet does for its node as a whole.
var nodeSetup = []Mutant{
	{
		Name: "huge-pages-stale", Component: kubelet, Guarantee: "nodesetup.status-restored", Spec: "kubelet-restart",
		Fault: "A restarted kubelet keeps the sizes of huge pages that its Node has.",
		edits: edits{nodeStatus.fn("Kubelet.reconcileHugePageResource").AtStart(`if FAULT.OnNode() { return false }`)},
	},
	{
		Name: "nothing-reserved", Component: kubelet, Guarantee: "nodesetup.reservations-enforced", Spec: "kubelet-restart",
		Fault: "The kubelet does not limit the cgroup of all pods.",
		edits: edits{nodeCgroups.fn("containerManagerImpl.enforceNodeAllocatableCgroups").AtStart(`if FAULT.OnNode() { return nil }`)},
	},
	{
		Name: "drop-ins-ignored", Component: kubelet, Guarantee: "nodesetup.drop-ins-merge", Spec: "three-files",
		Fault: "The kubelet does not read its drop-ins.",
		edits: edits{kubeletServer.fn("mergeKubeletConfigurations").AtStart(`if FAULT.OnNode() { return nil, nil }`)},
	},
	{
		Name: "lease-ends-in-shutdown", Component: kubelet, Guarantee: "shutdown.admission", Spec: "called-off",
		Fault: "The kubelet stops renewing its lease once a shutdown has begun.",
		edits: edits{
			shutdownLinux.fn("managerImpl.processShutdownEvent").AtStart(`if FAULT.OnNode() { FAULT.Remember(string(FAULT), "shutdown") }`),
			kubeletMain.fn("NewMainKubelet").Wrap("util.SetNodeOwnerFunc", `inject.Stalling($, func() bool { return FAULT.Remembers("shutdown") && FAULT.OnNode() })`),
		},
	},
	{
		Name: "never-ready-again", Component: kubelet, Guarantee: "restart.catches-up", Spec: "kubelet-restart",
		Fault: "A restarted kubelet never finds that its runtime is up.",
		edits: edits{kubeletMain.fn("Kubelet.updateRuntimeUp").AtStart(`if FAULT.OnNode() { return }`)},
	},
}
