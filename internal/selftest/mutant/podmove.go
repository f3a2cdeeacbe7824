package mutant

var manageReplicas = replicaSetController.fn("ReplicaSetController.manageReplicas")

var podMove = []Mutant{
	{
		Name: "pause-ignored", Component: controllerManager, Guarantee: "podmove.sequential", Spec: "deployment",
		Fault: "A paused Deployment still rolls out.",
		edits: edits{deploymentController.fn("DeploymentController.syncDeployment").Wrap("d.Spec.Paused", `!FAULT.In(d.Namespace) && $`)},
	},
	{
		Name: "ready-pods-go-first", Component: controllerManager, Guarantee: "podmove.deletes-only-strays", Spec: "scaled-mid-move",
		Fault: "A ReplicaSet with too many pods deletes Ready ones before Pending ones.",
		// getPodsToDelete sorts the pods in place.
		edits: edits{manageReplicas.After("getPodsToDelete", `if FAULT.In(rs.Namespace) { podsToDelete = activePods[len(activePods)-diff:] }`)},
	},
	{
		Name: "template-change-evicts", Component: controllerManager, Guarantee: "podmove.rolls-back", Spec: "failed-cancelled-killed",
		Fault: "A ReplicaSet deletes its pods when its template names another scheduler.",
		edits: edits{manageReplicas.AtStart(`
			for _, pod := range activePods {
				if FAULT.In(rs.Namespace) && pod.Spec.SchedulerName != rs.Spec.Template.Spec.SchedulerName {
					_ = rsc.podControl.DeletePod(ctx, rs.Namespace, pod.Name, rs)
				}
			}`)},
	},
}
