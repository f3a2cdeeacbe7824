// Package podproof holds the project files that the podproof binary needs at
// run time, so that it works with no checkout.
package podproof

import "embed"

// Files holds the module's pins, the kind configurations, the RBAC rules and the
// source that goes into the candidate kubelet.
//
//go:embed go.mod go.sum kind-configs deploy/rbac.yaml reference/podsort/*.go internal/harness/startorder/*.go
var Files embed.FS
