//go:build pins

// Package pins keeps in go.mod the staging modules that Kubernetes requires at
// v0.0.0 and that nothing here imports. Without a real version of each,
// `go list -m all` fails.
package pins

import (
	_ "k8s.io/code-generator/pkg/namer"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
