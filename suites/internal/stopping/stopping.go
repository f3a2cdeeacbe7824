// Package stopping judges the stop of a pod that nobody deleted.
package stopping

import (
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
)

// ExpectHookFirst expects the first SIGTERM of a pod's main container to follow the end of its preStop hook.
// It is for the stops whose grace period a history does not show, and that a spec knows to outlast the hook.
func ExpectHookFirst(c *judge.Case, pod *history.Pod) {
	journal := pod.Journal.Of(workload.Main)
	terms := journal.Did(history.Term)
	c.Given(len(terms) > 0, "pod %q got no SIGTERM", pod.Name)
	passed := journal.Before(terms[0].At).Did(history.PreStop).Where(func(e history.Entry) bool { return e.Detail == string(workload.Pass) })
	c.Expect(len(passed) > 0, "hook-cut-short", terms[0], "Pod %q got SIGTERM before its preStop hook had run to its end.", pod.Name)
}
