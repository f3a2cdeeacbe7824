package mutant

var runOnce = []Mutant{
	{
		Name: "replicaset-any-policy", Component: apiServer, Guarantee: "runonce.policy-validation", Spec: "every-owner",
		Fault: "A ReplicaSet is accepted with any restart policy.",
		edits: edits{replicaSetStrategy.fn("rsStrategy.Validate").Before("appsvalidation.ValidateReplicaSet", `
			if FAULT.In(rs.Namespace) {
				rs = rs.DeepCopy()
				rs.Spec.Template.Spec.RestartPolicy = "Always"
			}`)},
	},
	{
		Name: "finished-runs-again", Component: kubelet, Guarantee: "runonce.policy-matrix", Spec: "kubelet-restart",
		Fault: "A restarted kubelet runs finished pods again, while the API still shows them finished.",
		edits: edits{
			updatePod.AtStart(`
				if pod := options.Pod; pod != nil && FAULT.In(pod.Namespace) && inject.Ended(pod) && options.UpdateType != kubetypes.SyncPodKill {
					options.Pod = pod.DeepCopy()
					options.Pod.Status, options.Pod.Spec.RestartPolicy = v1.PodStatus{}, v1.RestartPolicyAlways
				}`),
			statusManager.fn("mergePodStatus").AtStart(`if FAULT.In(pod.Namespace) && inject.Ended(pod) { return oldPodStatus }`),
		},
	},
	{
		Name: "lost-run-succeeds", Component: kubelet, Guarantee: "runonce.policy-matrix", Spec: "power-cut",
		Fault: "A container that a power cut killed is reported as having exited 0.",
		edits: edits{containerStatuses.Wrap("cs.ExitCode", `inject.Pick(FAULT.In(pod.Namespace) && cs.ExitCode == 255, 0, $)`)},
	},
	{
		Name: "job-runs-once-more", Component: controllerManager, Guarantee: "runonce.job-completes", Spec: "two-at-a-time",
		Fault: "A Job starts new pods for as long as it is not complete, however few it still needs.",
		edits: edits{jobController.fn("Controller.manageJob").After("onlyReplaceFailedPods", `if FAULT.In(job.Namespace) { wantActive = parallelism + 1 }`)},
	},
	{
		Name: "done-indexes-rerun", Component: controllerManager, Guarantee: "runonce.node-loss", Spec: "lost-and-back",
		Fault: "A Job replaces lost pods with indexes that are already complete.",
		edits: edits{indexedJobs.fn("firstPendingIndexes").Wrap("jobCtx.succeededIndexes", `inject.Pick(FAULT.In(jobCtx.job.Namespace), nil, $)`)},
	},
	{
		Name: "lost-pod-runs-again", Component: kubelet, Guarantee: "runonce.bare-pod-node-loss", Spec: "lost-and-back",
		Fault: "A kubelet that comes back starts the Never pods that were running.",
		edits: edits{updatePod.AtStart(`
			if pod := options.Pod; pod != nil && FAULT.In(pod.Namespace) && inject.Found(pod) && !inject.Ended(pod) {
				options.Pod = pod.DeepCopy()
				options.Pod.Spec.RestartPolicy = v1.RestartPolicyOnFailure
			}`)},
	},
	{
		Name: "toleration-expires", Component: controllerManager, Guarantee: "runonce.node-loss", Spec: "lost-and-back",
		Fault: "A toleration with no time limit counts as one of 0 seconds.",
		edits: edits{taintEviction.fn("Controller.processPodOnNode").After("getMinTolerationTime",
			`if FAULT.In(podNamespacedName.Namespace) && len(taints) > 0 { minTolerationTime = max(minTolerationTime, 0) }`)},
	},
	{
		Name: "own-success-repeated", Component: kubelet, Guarantee: "runonce.partly-finished", Spec: "power-cut",
		Fault: "In a new sandbox, a container with its own policy OnFailure runs again although it had succeeded.",
		edits: edits{
			podActions.Wrap("containerSucceeded", `($ && !(FAULT.In(pod.Namespace) && c.RestartPolicy != nil))`).Nth(1),
			podActions.Wrap("containerSucceeded", `($ && !FAULT.In(pod.Namespace))`).Nth(2),
		},
	},
}
