package lifecycle

import (
	"fmt"

	"github.com/podproof/podproof/framework/history"
)

// unlessOn is the Unless of a spec that needs a feature gate which 1.36 has.
func unlessOn(gate string) func(history.Component) string {
	return func(apiServer history.Component) string {
		// A release that has locked a gate on may stop listing it.
		if on, listed := apiServer.Gates[gate]; on || !listed && apiServer.AtLeast("1.36") {
			return ""
		}
		return fmt.Sprintf("%s does not have %s on", apiServer.Version, gate)
	}
}
