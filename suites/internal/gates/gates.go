// Package gates tells specs which feature gates a cluster has.
package gates

import (
	"cmp"
	"fmt"

	"github.com/podproof/podproof/framework/history"
)

// UnlessOn is the Unless of a spec that needs a feature gate which is on by default in 1.36.
func UnlessOn(gate string) func(history.Component) string {
	return func(apiServer history.Component) string {
		// A release that has locked a gate on may stop listing it.
		if on, listed := apiServer.Gates[gate]; on || !listed && apiServer.AtLeast("1.36") {
			return ""
		}
		return fmt.Sprintf("%s does not have %s on", apiServer.Version, gate)
	}
}

// OwnPolicies is the gate that lets a container have a restart policy, and rules, of its own.
const OwnPolicies = "ContainerRestartRules"

// LacksOwnPolicies says why a history's API server or first kubelet does not have that on, or "".
func LacksOwnPolicies(h *history.History) string {
	return cmp.Or(UnlessOn(OwnPolicies)(h.APIServer), UnlessOn(OwnPolicies)(h.Kubelets[0].Component))
}

// LacksSleepHooks says why a hook cannot sleep with a history's API server and first kubelet, or "".
func LacksSleepHooks(h *history.History) string {
	if !h.APIServer.AtLeast("1.30") || !h.Kubelets[0].AtLeast("1.30") {
		return "a hook can sleep only from 1.30"
	}
	return ""
}
