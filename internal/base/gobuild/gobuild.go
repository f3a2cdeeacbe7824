// Package gobuild has the settings of every build that podproof starts. They
// match the Makefile's, so that all of them share Go's build cache.
package gobuild

import "slices"

// Flags is GOFLAGS. No program is linked with debug information, so none is compiled.
// Inlining is off in Kubernetes' packages, where it takes a quarter of the time.
const Flags = "-trimpath -buildvcs=false -gcflags=all=-dwarf=false '-gcflags=k8s.io/...=-dwarf=false -l'"

// Env returns the environment of a build for Linux on an architecture, with some overrides.
// The compiler spends memory, up to a limit, to save CPU.
func Env(arch string, overrides ...string) []string {
	return slices.Concat([]string{"CGO_ENABLED=0", "GOFLAGS=" + Flags, "GOWORK=off", "GOOS=linux", "GOARCH=" + arch, "GOGC=off", "GOMEMLIMIT=2GiB"}, overrides)
}
