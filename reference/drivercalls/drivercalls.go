// Package drivercalls says in which order a kubelet must call the drivers of
// volumes and devices, and start the containers that use them. Any call may be repeated.
package drivercalls

import (
	"fmt"
	"maps"
	"slices"
)

// Kind is what happened in a step.
type Kind int

// The kinds. Publish, Unpublish and the uses have an object and a pod, Exit has a pod, and the other calls have an object.
const (
	Stage Kind = iota + 1
	Unstage
	Publish
	Unpublish
	Prepare
	Unprepare
	// ListDevices is a device plugin telling the kubelet what it has.
	ListDevices
	// ResetDevice is the call that a device plugin has asked for before each start of a container.
	ResetDevice
	// UseVolume, UseClaim and UseDevice are the start of a container that has the object.
	UseVolume
	UseClaim
	UseDevice
	// Exit is the end of a pod's container. A deletion by force counts as one, since a restarted
	// kubelet lets go of what such a pod had without waiting for it to die.
	Exit
	// PowerCut ends every container, and loses what the drivers had set up.
	PowerCut
)

// Step is one thing that happened on a node.
type Step struct {
	Kind        Kind
	Object, Pod string
	// Failed is set for a call that did not succeed. It must still come at a right time.
	Failed bool
	// Inline is set for a volume that a pod's own spec describes, which is never staged.
	Inline bool
}

// Breach is a step that should not have come when it did.
type Breach struct {
	Symptom string
	// What is a sentence that says why.
	What string
}

// Node follows the steps of one node. Its zero value has seen none.
type Node struct {
	objects map[string]*object
	listed  bool
}

// object is a volume, a claim or a device.
type object struct {
	// setUp is whether it is staged or prepared, and owed whether that has yet to be undone, as it has after a power cut too.
	setUp, owed bool
	// reset is whether no container has had the device since it was last reset.
	reset bool
	// published has the pods that it has yet to be unpublished for, and is false where the call failed or a power cut has unmounted it.
	published map[string]bool
	users     []string
}

func (n *Node) object(name string) *object {
	if n.objects == nil {
		n.objects = map[string]*object{}
	}
	if n.objects[name] == nil {
		n.objects[name] = &object{published: map[string]bool{}}
	}
	return n.objects[name]
}

// Take applies the next step, and returns the rule that it breaks, if any.
func (n *Node) Take(s Step) (b Breach, broken bool) {
	b = n.judge(s)
	// A driver that fails may have done some of the work, which must then be undone.
	switch o := n.object(s.Object); {
	case !s.Failed:
		n.apply(s)
	case s.Kind == Prepare, s.Kind == Stage:
		o.owed = true
	case s.Kind == Publish && !o.published[s.Pod]:
		o.published[s.Pod] = false
	}
	return b, b != Breach{}
}

func (n *Node) judge(s Step) Breach {
	breach := func(symptom, format string, args ...any) Breach { return Breach{symptom, fmt.Sprintf(format, args...)} }
	switch o := n.object(s.Object); {
	case s.Kind == Publish && !o.setUp && !s.Inline:
		return breach("published-unstaged", "Volume %q was published for pod %q without being staged.", s.Object, s.Pod)
	case s.Kind == UseVolume && !o.published[s.Pod]:
		return breach("started-unpublished", "Pod %q started, and its volume %q was not published.", s.Pod, s.Object)
	case s.Kind == Unpublish && slices.Contains(o.users, s.Pod):
		return breach("unpublished-in-use", "Volume %q was unpublished while pod %q was running.", s.Object, s.Pod)
	case s.Kind == Unstage && len(o.published) > 0:
		return breach("unstaged-while-published", "Volume %q was unstaged while it was published for %q.", s.Object, slices.Sorted(maps.Keys(o.published)))
	case s.Kind == UseClaim && !o.setUp:
		return breach("started-unprepared", "Pod %q started, and its claim %q was not prepared.", s.Pod, s.Object)
	case s.Kind == Unprepare && len(o.users) > 0:
		return breach("unprepared-in-use", "Claim %q was unprepared while pod %q was running.", s.Object, o.users[0])
	case s.Kind == UseDevice && !n.listed:
		return breach("started-before-plugin", "Pod %q started before the plugin of its device had come up.", s.Pod)
	case s.Kind == UseDevice && len(o.users) > 0 && o.users[0] != s.Pod:
		return breach("two-holders", "Pod %q was given %s, which pod %q holds.", s.Pod, s.Object, o.users[0])
	case s.Kind == UseDevice && !o.reset:
		return breach("started-without-reset", "Pod %q started, and the plugin had not been told to reset %s for it.", s.Pod, s.Object)
	case s.Kind == ResetDevice && len(o.users) > 0:
		return breach("reset-in-use", "The plugin was told to reset %s while pod %q was running with it.", s.Object, o.users[0])
	}
	return Breach{}
}

func (n *Node) apply(s Step) {
	switch o := n.object(s.Object); s.Kind {
	case Stage, Prepare:
		o.setUp, o.owed = true, true
	case Unstage, Unprepare:
		o.setUp, o.owed = false, false
	case Publish:
		o.published[s.Pod] = true
	case Unpublish:
		delete(o.published, s.Pod)
	case ListDevices:
		n.listed = true
	case ResetDevice:
		o.reset = true
	case UseVolume, UseClaim, UseDevice:
		o.users, o.reset = append(o.users, s.Pod), false
	case Exit:
		for _, o := range n.objects {
			o.users = slices.DeleteFunc(o.users, func(pod string) bool { return pod == s.Pod })
		}
	case PowerCut:
		n.listed = false
		for _, o := range n.objects {
			o.setUp, o.reset, o.users = false, false, nil
			for pod := range o.published {
				o.published[pod] = false
			}
		}
	}
}

// Undone reports whether all that was done for a volume or a claim has been undone.
func (n *Node) Undone(name string) bool {
	o := n.object(name)
	return !o.owed && len(o.published) == 0
}
