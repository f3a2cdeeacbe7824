package lifecycle

import (
	"cmp"
	"strings"
	"time"
)

var backOff = Rule{
	ID: BackOff, Source: podLifecycle,
	Claim: "After an immediate first restart, a container waits 10 s, and twice as long each time, up to the kubelet's cap.",
	Needs: "a container that restarted twice under one kubelet",
	Exceptions: []string{
		"The delay starts again with a new kubelet, a new image, any resize as it is granted, and after ten minutes of running.",
		"With the gate ReduceDefaultCrashLoopBackOffDecay, the delay begins at 1 s and ends at 60 s.",
		"For a container that the kubelet stopped itself, the delay counts from the end of the run before.",
	},
	container: func(c check, p *pod, k *container) {
		expectBackOff(c, p, k)
		expectNoLongerBackOff(c, p, k)
	},
}

// backOffResets is how long a container must run for its delay to start again.
const backOffResets = 10 * time.Minute

// backOff returns the delay after a number of restarts.
func (k Kubelet) backOff(restarts int) time.Duration {
	first, most := 10*time.Second, 5*time.Minute
	if k.Gates["ReduceDefaultCrashLoopBackOffDecay"] {
		first, most = time.Second, time.Minute
	}
	if restarts <= 0 {
		return 0
	}
	return min(first<<min(restarts-1, 16), cmp.Or(k.MaxBackOff, most))
}

// longestBackOff returns the most that the container may now have to wait.
func (k *container) longestBackOff(p *pod) time.Duration {
	tries := k.failedStarts
	if i := k.instance(); i != nil {
		tries += int(i.count - k.countAtReset)
	}
	if p.restartedAll.happened() {
		tries = max(tries, len(k.runs), len(k.instances))
	}
	return p.node.kubelet.backOff(tries)
}

// expectBackOff goes by the times in the status, which are the runtime's, and so serves any image.
func expectBackOff(c check, p *pod, k *container) {
	i, before := k.instance(), lastOf(k.instances, 1)
	if before == nil || i.shown != c.now || !isSet(i.startedAt) || p.node.restart.near(Moment{i.shown.Seq, i.began(p).Time.Add(Prompt - slack)}) {
		return
	}
	// A new sandbox removes the init containers and sidecars that the delay would count from.
	if k.role != regular && before.began(p).Time.Before(p.node.cut.end.Time) {
		return
	}
	if before.end == nil || before.lost() || before.end.FinishedAt.Sub(before.startedAt) > backOffResets-slack ||
		reaches(k.reshaped, before.began(p)) || reaches(p.node.heardOf(k.resized), before.began(p)) || reaches(p.restartedAll, before.began(p)) {
		k.restarts = 0
	}
	if before.end != nil && isSet(before.startedAt) && before.end.FinishedAt.Sub(before.startedAt) > backOffResets+slack {
		k.countAtReset = max(k.countAtReset, before.count)
	}
	ended := before
	if before.run != nil && before.run.asked.happened() || before.run == nil && k.mayHaveBeenKilled(before) {
		ended = lastOf(k.instances, 2)
	}
	if ended == nil || ended.end == nil || !isSet(ended.end.FinishedAt.Time) {
		return
	}
	if wait, waited := p.node.kubelet.backOff(k.restarts), i.startedAt.Sub(ended.end.FinishedAt.Time); wait > 0 {
		c.expect(waited >= wait-time.Second, p, k, "too-soon", "started again after %s. After %d restarts its back-off is %s.", waited, k.restarts, wait)
	}
	k.restarts++
}

// expectNoLongerBackOff judges the delay that a status announces, as in "back-off 20s restarting failed container".
func expectNoLongerBackOff(c check, p *pod, k *container) {
	w, n := k.status.State.Waiting, p.node
	if w == nil || w.Reason != "CrashLoopBackOff" || k.was != nil && k.was.State.Waiting != nil && k.was.State.Waiting.Message == w.Message {
		return
	}
	// A start that failed counts too, and may have left no trace. A new kubelet repeats what the last one said.
	if k.miscounted || k.failedStarts > 0 || k.mayCountAnew(p) || n.runtimeRestart.since(p.arrived) || n.restart.near(c.now) || n.justRestarted(c.now) {
		return
	}
	announced, _, _ := strings.Cut(strings.TrimPrefix(w.Message, "back-off "), " ")
	if delay, err := time.ParseDuration(announced); err == nil {
		c.expect(delay <= k.longestBackOff(p), p, k, "too-long", "is in a back-off of %s, and at most %s is due.", delay, k.longestBackOff(p))
	}
}

// mayHaveBeenKilled reports whether the kubelet may have stopped an instance that keeps no journal.
func (k *container) mayHaveBeenKilled(i *instance) bool {
	for _, kind := range [...]probeKind{startup, liveness} {
		if l := k.counts[kind]; k.probes[kind] != nil && i.end != nil && (l == nil || l.streak[fail] > 0 || l.turned[fail].happened() || l.read.before(i.shownEnded)) {
			// No probe can fail in less than this.
			probe := k.probes[kind]
			if i.end.FinishedAt.Sub(i.startedAt)+time.Second >= probe.delay {
				return true
			}
		}
	}
	return k.postStart != nil && !i.shownRunning.happened()
}
