package mutant

// probes is the faults in how a kubelet counts and reports the results of probes.
var probes = []Mutant{
	{
		Name: "one-pass-is-enough", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "interrupted-failures",
		Fault: "A probe's successThreshold is ignored.",
		edits: edits{doProbe.Wrap("w.spec.SuccessThreshold", `inject.Pick(FAULT.In(w.pod.Namespace), 1, $)`)},
	},
	{
		Name: "failures-inherited", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "interrupted-failures",
		Fault: "A container that replaces one which a probe stopped is stopped at its first failure.",
		edits: edits{doProbe.AtStart(`if FAULT.In(w.pod.Namespace) && w.onHold { w.resultRun = int(w.spec.FailureThreshold) }`)},
	},
	{
		Name: "transition-time-stands", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "every-handler",
		Fault: "A condition keeps its first time when it turns.",
		edits: edits{statusManager.fn("updateLastTransitionTime").After("metav1.Now",
			`if _, was := podutil.GetPodCondition(oldStatus, conditionType); was != nil && FAULT.OnNode() { lastTransitionTime = was.LastTransitionTime }`)},
	},
	{
		Name: "redirect-fails-probe", Component: kubelet, Guarantee: "lifecycle.probe-requests", Spec: "every-field",
		Fault: "An HTTP probe fails for a status in the 300s.",
		edits: edits{prober.fn("prober.probe").After("pb.runProbeWithRetries", `if FAULT.In(pod.Namespace) && result == probe.Warning { result = probe.Failure }`)},
	},
	{
		Name: "one-failure-more", Component: kubelet, Guarantee: "lifecycle.probe-thresholds", Spec: "interrupted-failures",
		Fault: "A readiness probe takes one failure more than its threshold.",
		edits: edits{doProbe.Wrap("w.spec.FailureThreshold", `($ + inject.Pick[int32](FAULT.In(w.pod.Namespace) && w.probeType == readiness, 1, 0))`)},
	},
	{
		Name: "stopped-prober-kept", Component: kubelet, Guarantee: "staticpod.follows-manifest", Spec: "comes-back",
		Fault: "A probe worker that has stopped stays on the list, so a pod that comes back with the same UID gets none.",
		edits: edits{probeWorker.fn("worker.run").Before("w.probeManager.removeWorker", `if FAULT.In(w.pod.Namespace) { return }`)},
	},
}
