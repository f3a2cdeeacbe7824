package lifecycle

import (
	"slices"
	"time"
)

// exitHeldByExec is the symptom of a runtime that keeps a container's exit back while it waits for an exec whose caller has gone.
const exitHeldByExec = "exit-held-by-exec"

// execWait is how long containerd's shim waits for that caller.
const execWait = 30 * time.Second

// noteHeldExit takes a reading in which the runtime has the run's container as running. A kubelet abandons
// an exec probe as it goes down, and from 1.35 as it begins to stop the pod.
func (r *run) noteHeldExit(p *pod, k *container, asked Moment) {
	if !r.exit.happened() || asked.Time.Sub(r.exit.Time) < Prompt {
		return
	}
	restart := p.node.restart
	abandoned := restart.between(r.began, r.exit) && (restart.open() || r.exit.Time.Sub(restart.end.Time) < execWait) || p.interrupted(r.exit)
	if abandoned && slices.ContainsFunc(k.probes[:], func(probe *probeSpec) bool { return probe != nil && probe.exec }) {
		r.exitHeld, p.exitsReleased = true, latest(p.exitsReleased, r.exit.Time.Add(execWait))
	}
}
