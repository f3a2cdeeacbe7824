// Package version says which podproof this is.
package version

import "runtime/debug"

// stamp is set by the Makefile.
var stamp string

// String returns the version that make or the go command gave the program.
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
