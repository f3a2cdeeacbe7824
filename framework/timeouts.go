package framework

import "time"

// A wait ends as soon as its condition is met, so these only bound failures.
// Those that wait for a node go through scaled.
const (
	// setUpTimeout bounds what a spec needs before it can show anything. It
	// allows for the control plane's slowest timers, near a minute each.
	setUpTimeout = 3 * time.Minute
	// outcomeTimeout bounds what a guarantee says will happen. Most of that
	// takes a second or two.
	outcomeTimeout = 45 * time.Second
	// kubeletRetries allows for a kubelet that backs off, or waits for a periodic sync.
	kubeletRetries = time.Minute
	// cleanUpTimeout bounds each step of putting a node back.
	cleanUpTimeout = 2 * time.Minute
	// hurriedTimeout takes its place once a node is dead, and some steps can never end.
	hurriedTimeout = 10 * time.Second
	// rebootTimeout bounds a real reboot. After five minutes, Kubernetes evicts the pods anyway.
	rebootTimeout = 5 * time.Minute
	// agentSilence is how long an agent may take to answer before its node counts as down.
	agentSilence = 5 * time.Second
	// overdueInterval paces the question whether a kubelet is overdue, and the reading of its probe counters.
	overdueInterval = time.Second
	// idleProbesInterval paces that reading while no pod needs it.
	idleProbesInterval = 10 * time.Second
	// pollInterval paces the few waits that cannot use the recorder.
	pollInterval = 200 * time.Millisecond
)

// scaled returns a time-out for the target's workers.
func scaled(timeout time.Duration) time.Duration {
	return timeout * time.Duration(max(1, target.Slowdown))
}
