// Package differential holds only tests. They give the same seeded, generated
// inputs to the reference library and to Kubernetes' own code, and fail where
// the answers differ. They live here so that the library itself need not import
// k8s.io/kubernetes.
package differential
