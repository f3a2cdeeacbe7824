// Package stopping judges the stop of a pod that nobody deleted.
package stopping

import (
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
)

// ExpectHookFirst expects a pod's main container to have got SIGTERM, after the end of its preStop hook.
// It is for the stops whose grace period a history does not show, and that a spec knows to outlast the hook.
func ExpectHookFirst(c *judge.Case, pod *history.Pod) {
	journal := pod.Journal.Of(workload.Main)
	terms := journal.Did(history.Term)
	if !c.Expect(len(terms) > 0, "no-sigterm", c.Final(pod), "Pod %q was to stop, and got no SIGTERM.", pod.Name) {
		return
	}
	passed := journal.Before(terms[0].At).Did(history.PreStop).Where(func(e history.Entry) bool { return e.Detail == string(workload.Pass) })
	c.Expect(len(passed) > 0, "hook-cut-short", terms[0], "Pod %q got SIGTERM before its preStop hook had run to its end.", pod.Name)
}
