package mutant

// hashedOtherwise has a kubelet hash its containers in another way while a condition holds.
func hashedOtherwise(when string) edits {
	const other = `func(c *v1.Container) *v1.Container { c = c.DeepCopy(); c.Image += "-other"; return c }`
	return edits{
		containerLabels.fn("newContainerAnnotations").AtStart(`if FAULT.In(pod.Namespace) && ` + when + ` { container = ` + other + `(container) }`),
		podActions.AtStart(`
			for i := range pod.Spec.Containers {
				c := &pod.Spec.Containers[i]
				if found := podStatus.FindContainerStatusByName(c.Name); found != nil && FAULT.In(pod.Namespace) && ` + when + ` {
					same := inject.Shared(string(FAULT)+found.ID.ID, found.Hash == kubecontainer.HashContainer(` + other + `(c)))
					found.Hash = inject.Pick(same, kubecontainer.HashContainer(c), 1)
				}
			}`),
	}
}

// harder is the faults that only a crash point, a failed call, a partition, a loss of writes, an upgrade or a gate flip exposes.
var harder = []Mutant{
	{
		Name: "created-taken-as-run", Component: kubelet, Guarantee: "crashpoint.pod-life", Spec: "kubelet-kill",
		Fault: "A restarted kubelet takes a container that was created and never started to be running.",
		edits: edits{podActions.AtStart(`
			for _, found := range podStatus.ContainerStatuses {
				if FAULT.In(pod.Namespace) && found.State == kubecontainer.ContainerStateCreated && inject.Inherited(found.CreatedAt) {
					return podActions{}
				}
			}`)},
	},
	{
		Name: "sandbox-tried-once", Component: kubelet, Guarantee: "runtime.calls-fail", Spec: "once-each",
		Fault: "The kubelet never tries again to make a sandbox.",
		edits: edits{sandboxes.fn("kubeGenericRuntimeManager.createPodSandbox").AtStart(
			`if FAULT.In(pod.Namespace) && !inject.Once("sandbox "+string(pod.UID)) { return "", "", context.Canceled }`)},
	},
	{
		Name: "failed-stop-ignored", Component: kubelet, Guarantee: "runtime.calls-fail", Spec: "once-each",
		Fault: "The kubelet does not try again to stop a sandbox.",
		edits: edits{runtimeManager.fn("kubeGenericRuntimeManager.killPodWithSyncResult").Before("m.runtimeService.StopPodSandbox",
			`if FAULT.In(runningPod.Namespace) && !inject.Once("stop "+podSandbox.ID.ID) { continue }`)},
	},
	{
		Name: "removal-tried-once", Component: kubelet, Guarantee: "sweep.crash-points", Spec: "before-removepodsandbox",
		Fault: "A restarted kubelet does not remove the sandboxes that it finds.",
		edits: edits{collector.fn("containerGC.evictSandboxes").Before("sets.New", `
			sandboxes = slices.DeleteFunc(sandboxes, func(s *runtimeapi.PodSandbox) bool {
				return FAULT.In(s.Metadata.Namespace) && inject.Inherited(time.Unix(0, s.CreatedAt))
			})`).Importing("slices")},
	},
	{
		Name: "old-runtime-unreported", Component: kubelet, Guarantee: "runtime.older-runtime", Spec: "kubelet-restart",
		Fault: "The kubelet does not report a runtime that will lose support.",
		edits: edits{kubeletServer.fn("getCgroupDriverFromCRI").Before("legacyregistry.MustRegister", `if FAULT.OnNode() { return nil }`)},
	},
	{
		Name: "status-sent-once", Component: kubelet, Guarantee: "partition.pods-keep-running", Spec: "cut-and-healed",
		Fault: "The kubelet drops a status that it could not send in time.",
		edits: edits{
			statusManager.fn("manager.syncPod").AtStart(`
				if FAULT.In(status.podNamespace) && !status.at.IsZero() && time.Since(status.at) > 8*time.Second {
					m.apiStatusVersions[kubetypes.MirrorPodUID(uid)] = status.version
					return
				}`),
		},
	},
	{
		Name: "api-not-awaited", Component: kubelet, Guarantee: "partition.restart-without-api", Spec: "kubelet-restart",
		Fault: "A kubelet waits only five seconds for the API server before it ends the pods that it does not know.",
		edits: edits{podConfig.fn("PodConfig.SeenAllSources").AtStart(
			`if FAULT.OnNode() && time.Since(inject.Shared("first asked", time.Now())) > 5*time.Second { return true }`).Importing("time")},
	},
	{
		Name: "checkpoint-unsynced", Component: kubelet, Guarantee: "reboot.unsynced-writes", Spec: "young-pods",
		Fault: "The kubelet does not sync its checkpoints.",
		edits: edits{fileStore.fn("writeFile").AtStart(`
			if FAULT.OnNode() {
				if err := os.WriteFile(path+".draft", data, 0o600); err != nil { return err }
				return os.Rename(path+".draft", path)
			}`)},
	},
	{
		Name: "hash-differs-by-build", Component: kubelet, Guarantee: "upgrade.pods-survive", Spec: "old-new-old-new",
		Fault: "The kubelet hashes containers in another way than the one before it.",
		edits: hashedOtherwise("true"),
	},
	{
		Name: "hash-differs-by-gate", Component: kubelet, Guarantee: "upgrade.gate-flip", Spec: "three-flips",
		Fault: "A feature gate changes how the kubelet hashes containers.",
		edits: hashedOtherwise(`!inject.GateOn("EnvFiles")`),
	},
	{
		Name: "resize-taken-as-done", Component: kubelet, Guarantee: "resources.allocation-survives", Spec: "under-way",
		Fault: "A restarted kubelet does not finish a resize that was under way.",
		edits: edits{resizeAction.AtStart(
			`if FAULT.In(pod.Namespace) && inject.Inherited(kubeContainerStatus.CreatedAt) { return true }`)},
	},
	{
		Name: "restart-all-dropped", Component: kubelet, Guarantee: "lifecycle.restart-rules", Spec: "killed-halfway",
		Fault: "A restarted kubelet does not finish a restart of all containers.",
		edits: edits{podActions.AtStart(`if FAULT.In(pod.Namespace) && inject.Found(pod) { restartAllContainers = false }`)},
	},
}
