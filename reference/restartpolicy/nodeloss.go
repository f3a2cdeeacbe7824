package restartpolicy

import v1 "k8s.io/api/core/v1"

// KeptOnNodeLoss reports whether the control plane leaves the pod alone however
// long its node is unreachable, provided that the Node object stays.
//
// Today that takes a toleration of the node.kubernetes.io/unreachable:NoExecute
// taint with no tolerationSeconds, whatever the pod's phase. Of several
// tolerations that match the taint, only the first counts. [Proposal2015] also
// keeps every Never pod, and OnFailure pods that have Succeeded. A nil pod
// gives false.
func KeptOnNodeLoss(rules Rules, pod *v1.Pod) bool {
	if pod == nil {
		return false
	}
	if rules == Proposal2015 && mustNotRunAgain(pod) {
		return true
	}
	for _, t := range pod.Spec.Tolerations {
		if toleratesUnreachable(t) {
			return t.TolerationSeconds == nil
		}
	}
	return false
}

func mustNotRunAgain(pod *v1.Pod) bool {
	policy := pod.Spec.RestartPolicy
	return policy == v1.RestartPolicyNever || (policy == v1.RestartPolicyOnFailure && pod.Status.Phase == v1.PodSucceeded)
}

func toleratesUnreachable(t v1.Toleration) bool {
	key := t.Key == "" || t.Key == v1.TaintNodeUnreachable
	effect := t.Effect == "" || t.Effect == v1.TaintEffectNoExecute
	// The taint has no value, so Equal, the default operator, needs none either.
	equal := (t.Operator == "" || t.Operator == v1.TolerationOpEqual) && t.Value == ""
	return key && effect && (equal || t.Operator == v1.TolerationOpExists)
}
