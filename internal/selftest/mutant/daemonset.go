package mutant

import "github.com/podproof/podproof/internal/build/sourceedit"

// unlessPortTaken has the DaemonSet controller check host ports itself, as it
// once did, and give up if a pod for which counts is true has one.
func unlessPortTaken(fn sourceedit.Func, counts, giveUp string) edits {
	return edits{fn.AtStart(`
		if FAULT.In(ds.Namespace) {
			others, _ := dsc.podLister.Pods(ds.Namespace).List(labels.Everything())
			if inject.PortTaken(ds.Spec.Template.Spec, others, func(other *v1.Pod) bool { return ` + counts + ` }) {
				` + giveUp + `
			}
		}`).Importing("k8s.io/apimachinery/pkg/labels")}
}

var placeDaemon = daemonController.fn("DaemonSetsController.podsShouldBeOnNode")

var daemonSet = []Mutant{
	{
		Name: "daemon-counts-ended", Component: controllerManager, Guarantee: "daemonset.ignores-terminal-pods", Spec: "succeeded",
		Fault: "No daemon pod is made for a node where a finished pod had its host port.",
		edits: unlessPortTaken(placeDaemon, "other.Spec.NodeName == node.Name && !metav1.IsControlledBy(other, ds)", "return nil, nil"),
	},
	{
		Name: "daemon-counts-all-nodes", Component: controllerManager, Guarantee: "daemonset.ignores-other-nodes", Spec: "blocker-elsewhere",
		Fault: "No daemon pod is made while a pod on any node has its host port.",
		edits: unlessPortTaken(placeDaemon, "!inject.Ended(other) && !metav1.IsControlledBy(other, ds)", "return nil, nil"),
	},
	{
		Name: "daemon-counts-itself", Component: controllerManager, Guarantee: "daemonset.ignores-own-pods", Spec: "rolling-update",
		Fault: "A rolling update waits for a host port that the DaemonSet's own pod holds.",
		edits: unlessPortTaken(daemonUpdate.fn("DaemonSetsController.rollingUpdate"), "!inject.Ended(other)", "return nil"),
	},
	{
		Name: "daemons-roll-at-once", Component: controllerManager, Guarantee: "daemonset.rolls-node-by-node", Spec: "two-nodes",
		Fault: "A rolling update takes no notice of maxUnavailable.",
		edits: edits{daemonUpdate.fn("DaemonSetsController.rollingUpdate").After("dsc.updatedDesiredNodeCounts",
			`if FAULT.In(ds.Namespace) { maxUnavailable = desiredNumberScheduled }`)},
	},
	{
		Name: "init-requests-ignored", Component: scheduler, Guarantee: "daemonset.insufficient-resources", Spec: "live-blocker",
		Fault: "The requests of init containers and sidecars do not count.",
		edits: edits{resourcesPlugin.fn("Fit.PreFilter").AtStart(`if FAULT.In(pod.Namespace) { pod = inject.WithoutInitContainers(pod) }`)},
	},
	{
		Name: "event-gives-no-cause", Component: scheduler, Guarantee: "daemonset.insufficient-resources", Spec: "live-blocker",
		Fault: "Neither the FailedScheduling event nor the pod's condition says why it does not fit.",
		edits: edits{scheduleOne.fn("Scheduler.handleSchedulingFailure").Before("truncateMessage",
			`if FAULT.In(pod.Namespace) { errMsg = "no nodes are available" }`)},
	},
	{
		Name: "no-port-filter", Component: scheduler, Guarantee: "daemonset.port-conflict", Spec: "live-blocker",
		Fault: "Nodes are not filtered by their host ports.",
		edits: edits{portsPlugin.fn("NodePorts.Filter").Wrap("fitsPorts", `FAULT.In(pod.Namespace) || $`)},
	},
	{
		Name: "no-port-fits", Component: scheduler, Guarantee: "daemonset.port-conflict", Spec: "live-blocker",
		Fault: "Every host port counts as taken, whatever its protocol and host IP.",
		edits: edits{portsPlugin.fn("NodePorts.Filter").Wrap("fitsPorts", `!FAULT.In(pod.Namespace) && $`)},
	},
	{
		Name: "never-requeued", Component: scheduler, Guarantee: "daemonset.recovers", Spec: "blocker-ends",
		Fault: "No change in the cluster makes the scheduler try an unschedulable pod again.",
		edits: edits{schedulingQueue.fn("PriorityQueue.isPodWorthRequeuing").Before("p.queueingHintMap",
			`if FAULT.In(pInfo.Pod.Namespace) { return queueSkip }`)},
	},
}
