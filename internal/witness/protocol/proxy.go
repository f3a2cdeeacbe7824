package protocol

import (
	"fmt"
	"strings"
)

// CRI is the Driver of a Call that went through the proxy to the container runtime.
const CRI = "cri"

// CrashPoint names one call of a kubelet to its runtime. Exactly one of Before and After is set, to a method of CRI.
type CrashPoint struct {
	// Name and Container narrow it to a pod and a container. Without a Name, any pod will do but podproof's own.
	Name      string `json:"name,omitempty"`
	Container string `json:"container,omitempty"`
	// Before holds the call back from the runtime. After lets the runtime do it, and holds back the reply.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Skip is how many such calls go through first.
	Skip int `json:"skip,omitempty"`
}

// The places at which a call can be held.
const (
	Before = "before"
	After  = "after"
)

// Call returns the method, and the place at which it is held.
func (p CrashPoint) Call() (method, place string) {
	if p.Before != "" {
		return p.Before, Before
	}
	return p.After, After
}

// Fits reports whether a call, at a place, is of those that the point counts.
func (p CrashPoint) Fits(method, place, pod, container string) bool {
	wanted, at := p.Call()
	anyPod := p.Name == "" && !strings.HasPrefix(pod, OwnPrefix)
	return wanted == method && at == place && (anyPod || p.Name == pod) && (p.Container == "" || p.Container == container)
}

func (p CrashPoint) String() string {
	method, place := p.Call()
	words := place + " " + method
	if p.Skip > 0 {
		words += fmt.Sprint(" #", p.Skip+1)
	}
	if p.Container != "" {
		words += " of container " + p.Container
	}
	if p.Name != "" {
		words += " of pod " + p.Name
	}
	return words
}

// OwnPrefix begins the names of the pods that podproof adds to those of a spec or a scenario.
const OwnPrefix = "podproof-"

// Files beside the journal steer the proxy.
const (
	// LacksFile lists the methods that it answers with Unimplemented.
	LacksFile = "runtime.lacks"
	// CrashDir is there while crash points are set. The names that follow are in it.
	CrashDir = "crash-points"
	// PointsFile has the CrashPoints, as JSON.
	PointsFile = "points"
	// HeldPrefix begins the name of a file for each call that is being held. The call goes on if that file is removed.
	HeldPrefix = "held-"
	// ReachedFile has a line for each call that has been held.
	ReachedFile = "reached"
	// FailFile, while it is there, fails the calls that are held.
	FailFile = "fail"
)
