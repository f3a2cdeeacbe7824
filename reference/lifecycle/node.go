package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/podproof/podproof/reference/internal/ledger"
)

// span is the latest time that something was in force.
type span struct{ begin, end Moment }

func (s *span) set(on bool, now Moment) {
	switch {
	case on && !s.open():
		s.begin = now
	case !on && s.open():
		s.end = now
	}
}

func (s span) open() bool { return s.end.before(s.begin) }

// since reports whether it has been in force at any time since a moment.
func (s span) since(at Moment) bool { return s.open() || at.before(s.end) }

// between is since, for an effect that it can explain only if it began first.
func (s span) between(from, effect Moment) bool { return s.since(from) && s.begin.before(effect) }

// near is since, and allows for a kubelet that learns late of its end.
func (s span) near(at Moment) bool { return s.open() || reaches(s.end, at) }

// node is what is remembered of a node. Pods that have none share a nameless one.
type node struct {
	name    string
	kubelet Kubelet
	// pods are those that the kubelet may be holding something for. kept is their number when some were last forgotten.
	pods []*pod
	kept int
	// status is the latest, and earlier the one before its labels or taints last changed.
	status, earlier *NodeStatus
	changed         Moment
	// devicesLost is when it last came to offer less of an extended resource.
	devicesLost Moment

	// images are podproof's own, as of the reading at imagesRead.
	images     map[string]Moment
	imagesRead Moment

	// faults counts those that have begun, and inForce those yet to end.
	faults, inForce int
	// fault is any fault. restart is one of the kubelet, which a power cut is too. To the
	// kubelet, calls that fail are the same as a restart of the runtime, so runtimeRestart has both.
	fault, restart, runtimeRestart, cut, shutdown, memoryTaken, cutOff, unknown span
	// kubeletBack is when the kubelet itself last came back. restart goes on until it has heard from the API server.
	kubeletBack Moment
	// runtimeStopped is when the runtime itself last went down.
	runtimeStopped    Moment
	unready, pressure span
	// quiet is since when it has been Ready, with no fault.
	quiet time.Time
	// sentinel is when the last one was created. proven is the same as of the last
	// barrier, and provenAtFault as of the last fault.
	sentinel              Moment
	proven, provenAtFault time.Time
	// lastSentinel is when the last was created, whether or not it has finished.
	lastSentinel Moment
	// sentinelTook is how long the last one that finished took.
	sentinelTook time.Duration
	// caughtUp is when the first sentinel after the last restart had finished.
	caughtUp Moment
	// probed is the first journaled probe after the last restart, and onPace when a probe last showed the kubelet keeping time.
	probed Moment
	onPace time.Time
	// started is when its kubelet said that it had started, as it was last asked at startAsked.
	started    time.Time
	startAsked Moment
}

// heardOf returns by when the kubelet has learnt of a change in the API, which takes longer if it was cut off.
func (n *node) heardOf(change Moment) Moment {
	if n.cutOff.between(change, change) {
		return Moment{n.cutOff.end.Seq, n.cutOff.end.Time.Add(reconnect)}
	}
	return change
}

func (n *node) applyStatus(s *NodeStatus, now Moment) {
	if n.unready.open() && s.Ready {
		n.quiet = now.Time
	}
	n.unready.set(!s.Ready, now)
	n.pressure.set(s.Pressure, now)
	if n.status != nil && !samePlacement(n.status, s) {
		n.earlier, n.changed = n.status, now
	}
	for name, was := range cmp.Or(n.status, s).Allocatable {
		if ledger.IsExtended(name) && was.Cmp(s.Allocatable[name]) > 0 {
			n.devicesLost = now
		}
	}
	n.status = s
}

func (n *node) applyFault(f Fault, now Moment) {
	if n.quiet = now.Time; f.Ended {
		n.inForce--
	} else {
		n.faults, n.inForce, n.provenAtFault = n.faults+1, n.inForce+1, n.proven
	}
	n.fault.set(n.inForce > 0, now)
	for _, s := range map[Effect][]*span{
		RestartsKubelet: {&n.restart}, RestartsRuntime: {&n.runtimeRestart}, CutsPower: {&n.restart, &n.cut},
		ShutsDown: {&n.shutdown}, TakesMemory: {&n.memoryTaken}, UnknownEffect: {&n.unknown},
		FailsCalls: {&n.runtimeRestart}, CutsOff: {&n.cutOff}, KillsSandboxes: {&n.unknown},
	}[f.Effect] {
		s.set(!f.Ended, now)
	}
	if f.Effect == RestartsRuntime && !f.Ended {
		n.runtimeStopped = now
	}
	if f.Ended && (f.Effect == RestartsKubelet || f.Effect == CutsPower) {
		n.kubeletBack = now
	}
	// A kubelet that started with no API server meets its pods only now.
	if f.Effect == CutsOff && f.Ended && n.cutOff.begin.before(n.restart.begin) {
		n.restart.end = now
	}
	for _, p := range n.pods {
		p.applyFault(f, now)
	}
}

// applyKubelet lets a kubelet of another minor release replace each container. Kubernetes supports that change only on a drained node.
func (n *node) applyKubelet(k Kubelet) {
	was, wasErr := version.ParseGeneric(n.kubelet.Version)
	now, nowErr := version.ParseGeneric(k.Version)
	if n.kubelet = k; wasErr != nil || nowErr != nil || was.Minor() == now.Minor() {
		return
	}
	for _, p := range n.pods {
		for _, c := range p.containers {
			c.reshaped, c.resizedBefore = n.restart.begin, true
		}
	}
}

// justRestarted reports whether a status may be among the first of a kubelet that found containers running.
func (n *node) justRestarted(now Moment) bool {
	if !n.restart.begin.happened() || n.restart.begin == n.cut.begin {
		return false
	}
	age := now.Time.Sub(n.restart.end.Time)
	probing := n.restart.end.before(n.probed) && now.Time.Sub(n.probed.Time) > Prompt+time.Duration(len(n.pods))*PerPod
	return n.restart.open() || age < retry || age < Stall && n.sentinel.before(n.restart.end) && !probing
}

// applyProbe learns from a journaled probe that the kubelet is at work.
func (n *node) applyProbe(spec *probeSpec, pace pace, now Moment) {
	if n.probed.before(n.restart.end) {
		n.probed = now
	}
	if pace.evenGaps >= evenGaps && (pace.gap-spec.period).Abs() < time.Second/2 {
		n.onPace = now.Time
	}
}

// add puts a pod on the node, and forgets those that have long been at rest.
func (n *node) add(p *pod, now Moment) {
	if len(n.pods) <= mostPods || len(n.pods) >= 2*n.kept {
		n.pods = slices.DeleteFunc(n.pods, func(old *pod) bool {
			return old.atRest() && (now.Time.Sub(old.updated.Time) > Stall || len(n.pods) > mostPods)
		})
		n.kept = len(n.pods)
	}
	p.node, p.arrived, n.pods = n, now, append(n.pods, p)
	for _, k := range p.containers {
		k.faultsAtLine = n.faults
	}
}

// mostPods is more than a node runs. Beyond it, work that takes every pod is spread out, so that time stays linear.
const mostPods = 512

// newestPods returns the pods that another is compared with.
func (n *node) newestPods() []*pod { return n.pods[max(0, len(n.pods)-mostPods):] }

func (n *node) remove(p *pod) {
	n.pods = slices.DeleteFunc(n.pods, func(other *pod) bool { return other == p })
}
