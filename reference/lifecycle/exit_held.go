package lifecycle

import (
	"slices"
	"strings"
	"time"
)

// exitHeldByExec is the symptom of a runtime that keeps a container's exit back while it waits for an exec whose caller has gone.
const exitHeldByExec = "exit-held-by-exec"

// execWait is how long containerd's shim waits for that caller.
const execWait = 30 * time.Second

// cancelsProbesAtStop is the releases whose kubelet abandons a pod's probes as it begins to stop the pod. Each does as it goes down.
var cancelsProbesAtStop = Bug{Since: in("1.35.0")}

// noteHeldExit takes a reading in which the runtime has the run's container as running.
func (r *run) noteHeldExit(p *pod, k *container, asked Moment) {
	if !r.exit.happened() || asked.Time.Sub(r.exit.Time) < Prompt || !strings.HasPrefix(r.instance.id, "containerd://") {
		return
	}
	n := p.node
	abandoned := n.restart.between(r.began, r.exit) && r.exit.Time.Sub(n.restart.begin.Time) < execWait ||
		p.interrupted(r.exit) && cancelsProbesAtStop.Affects(n.kubelet.Version)
	if abandoned && slices.ContainsFunc(k.probes[:], func(probe *probeSpec) bool { return probe != nil && probe.exec }) {
		r.exitHeld, p.exitsReleased = true, latest(p.exitsReleased, r.exit.Time.Add(execWait))
	}
}
