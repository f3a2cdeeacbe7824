package restartpolicy

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// ShouldRestart reports whether today's kubelet restarts a container of the pod
// that has exited with this code. The first of the container's
// restartPolicyRules to match decides; failing that its own restartPolicy; and
// if it has none, the pod's. Rules count only beside a policy of the
// container's own, as the API requires. Both actions, Restart and
// RestartAllContainers, restart the container.
//
// The answer is that of the policies alone. Whatever they say, the kubelet does
// not repeat a plain init container that succeeded, nor restart anything in a
// pod that is terminating.
func ShouldRestart(pod v1.PodSpec, container v1.Container, exitCode int32) bool {
	if container.RestartPolicy == nil {
		return restarts(pod.RestartPolicy, exitCode)
	}
	for _, rule := range container.RestartPolicyRules {
		if matches(rule.ExitCodes, exitCode) {
			return true
		}
	}
	return restarts(v1.RestartPolicy(*container.RestartPolicy), exitCode)
}

func matches(codes *v1.ContainerRestartRuleOnExitCodes, exitCode int32) bool {
	if codes == nil {
		return false
	}
	if slices.Contains(codes.Values, exitCode) {
		return codes.Operator == v1.ContainerRestartRuleOnExitCodesOpIn
	}
	return codes.Operator == v1.ContainerRestartRuleOnExitCodesOpNotIn
}

func restarts(policy v1.RestartPolicy, exitCode int32) bool {
	finished := policy == v1.RestartPolicyNever || (policy == v1.RestartPolicyOnFailure && exitCode == 0)
	return !finished
}
