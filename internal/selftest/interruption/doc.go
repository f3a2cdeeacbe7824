// Package interruption has only tests. They interrupt real runs on real
// clusters, and so run only under `make interruptions`.
package interruption
