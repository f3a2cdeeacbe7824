package mutant

var priority = []Mutant{
	{
		Name: "negative-priority-lost", Component: apiServer, Guarantee: "priority.class-resolves", Spec: "five-classes",
		Fault: "A PriorityClass with a negative value gives priority 0.",
		edits: edits{priorityAdmission.fn("Plugin.admitPod").After("p.establishPriority",
			`if FAULT.In(a.GetNamespace()) { priority = max(priority, 0) }`)},
	},
	{
		Name: "newest-first", Component: kubelet, Guarantee: "priority.admission-by-age", Spec: "stock",
		Fault: "A batch of pods is admitted newest first.",
		edits: edits{addPods.After("sort.Sort", `if FAULT.InAny(pods) { slices.Reverse(pods) }`).Importing("slices")},
	},
	{
		Name: "gate-always-on", Component: kubelet, Guarantee: "priority.admission-by-age", Spec: "gate-off",
		Fault: "A batch of pods is sorted by priority although the gate is off.",
		edits: edits{gateHooks.fn("podproofSort").Wrap("podproofStrict", `FAULT.InAny(pods) || $`)},
	},
	{
		Name: "ties-newest-first", Component: kubelet, Guarantee: "priority.admission-by-priority", Spec: "gate-on",
		Fault: "Of two pods with the same priority, the newer is admitted first.",
		edits: edits{gateHooks.fn("podproofSort").After("sort.Sort", `
			if FAULT.InAny(pods) {
				slices.Reverse(pods)
				sort.SliceStable(pods, func(i, j int) bool { return podsort.Priority(pods[i]) > podsort.Priority(pods[j]) })
			}`).Importing("slices")},
	},
	{
		Name: "sandbox-recreated", Component: kubelet, Guarantee: "priority.restart-keeps-containers", Spec: "stock",
		Fault: "A restarted kubelet replaces the sandbox of each pod that it finds running.",
		edits: edits{podActions.After("runtimeutil.PodSandboxChanged", `
			if FAULT.In(pod.Namespace) && !createPodSandbox && inject.Inherited(time.Unix(0, podStatus.SandboxStatuses[0].CreatedAt)) {
				createPodSandbox, attempt = true, attempt+1
			}`).Importing("time")},
	},
	{
		Name: "running-pods-first", Component: kubelet, Guarantee: "priority.displaces-running-pod", Spec: "gate-on",
		Fault: "Running pods are admitted before new ones of a higher priority.",
		edits: edits{gateHooks.fn("podproofSort").After("sort.Sort", `
			if FAULT.InAny(pods) {
				sort.SliceStable(pods, func(i, j int) bool {
					return pods[i].Status.Phase == v1.PodRunning && pods[j].Status.Phase != v1.PodRunning
				})
			}`)},
	},
	{
		Name: "strict-never-waits", Component: kubelet, Guarantee: "priority.start-order", Spec: "strict",
		Fault: "The strict gate sorts pods, but none waits for its turn to start.",
		edits: edits{gateHooks.fn("podproofTakeTurn").AtStart(`if FAULT.In(pod.Namespace) { return true }`)},
	},
	{
		Name: "strict-blocks-sync-loop", Component: kubelet, Guarantee: "priority.start-order", Spec: "strict-with-stuck-pod",
		Fault: "The strict gate waits for a pod's turn in the kubelet's sync loop.",
		edits: edits{gateHooks.fn("podproofAdmitted").After("podproofQueue.Join",
			`if FAULT.In(pod.Namespace) { _ = podproofQueue.Wait(context.Background(), pod.UID) }`)},
	},
	{
		Name: "sandbox-is-started", Component: kubelet, Guarantee: "priority.start-order", Spec: "strict-with-stuck-pod",
		Fault: "The strict gate counts a pod as started once its sandbox is up.",
		edits: edits{gateHooks.fn("podproofStarted").Before("pod.Spec.Containers", `if FAULT.In(pod.Namespace) { return true }`)},
	},
}
