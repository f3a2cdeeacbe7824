// Package gates tells specs which feature gates a cluster has.
package gates

import (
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
