package lifecycle

const (
	miscountedAfterCut = "wrong-count-after-power-cut"
	startUncounted     = "a container was lost or failed to start, which may or may not have been counted"
)

var restartCount = Rule{
	ID: RestartCount, Source: podAPI,
	Claim: "A restart count rises with each new container ID and never falls, and once settled equals the journal's starts less one.",
	Needs: "a container that started",
	Exceptions: []string{
		"The kubelet lost a container, or failed to start one.",
		"Each fault, and the stopping of a pod, may have ended one start before its first line.",
		"Init containers and sidecars may count anew in a new sandbox, and every container after RestartAllContainers, or once a manifest that was removed is back.",
		"A pod that is rejected loses its statuses.",
	},
	CodeOnly:  map[string]string{miscountedAfterCut: "The count goes on through a power cut. The API lets it start again when a node restarts."},
	container: countFollowsID, end: countMatchesJournal,
}

func countFollowsID(c check, p *pod, k *container) {
	// A status with no ID is what the kubelet writes when it finds no container.
	i, count := k.find(k.status.ContainerID), k.status.RestartCount
	if i == nil {
		return
	}
	was, replaced, counted := k.lastCount, i.shown == c.now, k.counted
	k.lastCount, k.counted = count, true
	symptom := "count-fell"
	switch {
	case !counted || k.mayCountAnew(p) && (k.role != sidecar || p.restartedAll.happened()):
		return
	case count < was:
	case replaced && count == was:
		symptom = "count-not-raised"
	case !replaced && count > was && k.status.State.Waiting == nil:
		symptom = "count-raised-alone"
	case replaced && k.skipsCount():
		symptom = "count-jumped"
	case replaced:
		c.held(p)
		return
	default:
		return
	}
	// A stock kubelet can repeat a sidecar's count well after a power cut.
	if k.miscounted || k.mayCountAnew(p) || symptom == "count-jumped" && k.mayHaveLostStart(p) {
		c.notJudged(p, startUncounted)
		return
	}
	if before := lastOf(k.instances, 1); count <= was && before != nil && p.node.cut.since(before.shown) {
		symptom, k.miscounted = miscountedAfterCut, true
	}
	c.broken(p, k, symptom, "went from a restart count of %d to %d, with %s ID.", was, count, map[bool]string{true: "a new", false: "the same"}[replaced])
}

// skipsCount reports whether, with no journal to tell, the count rose by more than one between an instance and the one that it names as its last.
func (k *container) skipsCount() bool {
	before, last := lastOf(k.instances, 1), k.status.LastTerminationState.Terminated
	return !k.journals(Start) && before != nil && last != nil && last.ContainerID == before.id && k.status.RestartCount > before.count+1 && k.failedStarts == 0
}

// mayHaveLostStart reports whether a fault can have cut short a start between the last two instances.
// One that was over before the first ended cannot, nor can the power cut that ended it.
func (k *container) mayHaveLostStart(p *pod) bool {
	before, n := lastOf(k.instances, 1), p.node
	endedByCut := before.end != nil && before.end.Reason == "Unknown" && n.cut.since(before.shown) && n.faults == before.faults+1
	return n.fault.since(before.shown) && !endedByCut && (before.end == nil || n.fault.near(Moment{Time: before.diedAfter(p)}))
}

// countMatchesJournal needs only the end, because a count that has gone wrong stays wrong.
func countMatchesJournal(c check, p *pod) {
	for _, k := range p.containers {
		i, r := k.instance(), k.run()
		if i == nil || r == nil {
			continue
		}
		switch counted := int(k.lastCount) + 1; {
		case counted == r.number:
			c.held(p)
		case counted < r.number && k.mayCountAnew(p), p.rejected, p.abandoned:
		case k.miscounted, p.restartedAll.happened():
			c.notJudged(p, startUncounted)
		case counted < r.number && !reportedSince(c, p, k), counted > r.number && !journaledSince(c, p, k, counted-r.number):
			c.notJudged(p, endedTooSoon)
		default:
			c.brokenAt(i.shown.orAfter(r.began), p, k, "count-differs", "has a restart count of %d, but %d starts in the journal.", k.lastCount, r.number)
		}
	}
}

// reportedSince reports whether the kubelet has had its say on the container's last start.
func reportedSince(c check, p *pod, k *container) bool {
	began := k.run().began
	switch {
	case p.terminal():
		return k.instance().end != nil && !p.gone && !p.mirror
	case p.gone:
		return false
	}
	// A pod's syncs do not overlap, so one that saw a later generation saw the start too.
	return p.synced.Time.Sub(began.Time) >= CatchUp && began.before(p.synced) || !p.stopping(c.now) && c.syncOverdue(p, "count-differs", began.Time, Unhurried)
}

// journaledSince reports whether the starts that the journal lacks would be in it by now.
func journaledSince(c check, p *pod, k *container, lacking int) bool {
	excused, i := k.unheard, k.instance()
	if !k.run().alive(p, k) {
		excused += k.interruptions(p.node)
	}
	if p.stopping(c.now) && (!isSet(i.startedAt) || p.stopping(Moment{Time: p.local(i.startedAt).Add(Prompt)})) || k.oomKilled.happened() {
		excused++ // It may have been killed before its first line.
	}
	// A start that has been shown is in the journal by now if a later one is, or after a while.
	if !c.stood(i.shown, Prompt) && (i.end == nil || !c.settled(i.shown)) && (!k.run().alive(p, k) || k.run().instance != nil) {
		excused++
	}
	return lacking > excused
}
