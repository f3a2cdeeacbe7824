package invariant

import (
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

// SentinelPrefix begins the name of a pod that is run only to show that a kubelet is not merely slow.
const SentinelPrefix = "podproof-sentinel-"

// Checker judges one history against every invariant.
type Checker struct {
	model *lifecycle.Model
	// sentinels holds those that have yet to finish, by name.
	sentinels map[string]lifecycle.Sentinel
	// formatOne is set for a history that keeps the runtime and the probe counters in marks.
	formatOne *formatOne
	// afterGap is set from the first gap on.
	afterGap bool
}

// NewChecker returns a checker that has seen nothing.
func NewChecker() *Checker {
	return &Checker{model: lifecycle.New(lifecycle.Sources{Journaled: journaled}), sentinels: map[string]lifecycle.Sentinel{}}
}

// Replay returns the model as it stands after a history.
func Replay(h *history.History) *lifecycle.Model {
	c := NewChecker()
	for r := range h.Records() {
		c.Observe(r)
	}
	return c.model
}

// Model returns the model, as it stands after the records so far.
func (c *Checker) Model() *lifecycle.Model { return c.model }

func journaled(c *v1.Container) (actions []lifecycle.Action) {
	for _, action := range workload.Journaled(c) {
		actions = append(actions, lifecycle.Action(action))
	}
	return actions
}

// Observe takes the next record, as history.Stream or History.Records gives it.
// Nothing is judged after a gap, since what explains it may be lost.
func (c *Checker) Observe(r history.Record) {
	observe := func(o lifecycle.Observation) { c.model.Observe(lifecycle.Moment(r.Moment), o) }
	switch {
	case c.afterGap || r.Gap != nil:
		c.afterGap = true
	case r.Header != nil && r.FormatVersion > 1:
		c.model = lifecycle.New(lifecycle.Sources{Journaled: journaled, DeleteRequests: true})
	case r.Header != nil:
		c.formatOne = &formatOne{header: *r.Header}
	case r.Pod != nil:
		observe(lifecycle.PodVersion{Meta: &r.Pod.Metadata, Spec: r.Pod.Spec, Status: r.Pod.Status, Gone: r.Pod.Deleted})
		c.followSentinel(r, observe)
	case r.Journal != nil:
		e := r.Journal
		observe(lifecycle.Line{Pod: e.Pod, Container: e.Container, Run: e.Run, Uptime: seconds(e.Uptime), Action: lifecycle.Action(e.Deed), Detail: e.Detail})
	case r.Event != nil && r.Event.Kind == "Pod":
		observe(lifecycle.Event{Pod: r.Event.Name, Reason: r.Event.Reason, Message: r.Event.Message})
	case r.Kubelet != nil:
		observe(lifecycle.Kubelet{Node: r.Kubelet.Node, Version: r.Kubelet.Version, Gates: r.Kubelet.Gates, MaxBackOff: seconds(r.Kubelet.MaxBackOffSeconds)})
	case r.Node != nil:
		n := r.Node
		observe(lifecycle.NodeStatus{Name: n.Name, Labels: n.Labels, Taints: n.Taints, Allocatable: n.Allocatable, Ready: n.Ready == v1.ConditionTrue, Pressure: len(n.Pressure) > 0})
	case r.Fault != nil:
		f, _ := fault.Find(r.Fault.Name)
		observe(lifecycle.Fault{Node: r.Fault.Node, Effect: f.Effect, Ended: r.Fault.Ended})
	case r.Request != nil && r.Request.Verb == history.DropManifest:
		observe(lifecycle.ManifestDropped{Pod: r.Request.Pod, Removed: r.Request.Removed})
	case r.Request != nil && r.Request.Verb == history.RestoreManifest:
		observe(lifecycle.ManifestRestored{Pod: r.Request.Pod})
	case r.Request != nil && r.Request.Verb == history.RemoveContainer:
		observe(lifecycle.ContainerRemoved{Pod: r.Request.Pod})
	case r.Request != nil:
		observe(lifecycle.DeleteRequest{Pod: r.Request.Pod})
	case r.Call != nil && r.Call.Method == "StopContainer" && strings.HasPrefix(r.Call.Error, "Canceled"): // Its kubelet died, and saw no failure.
	case r.Call != nil && r.Call.Pod != "" && (r.Call.Error != "" || r.Call.Held != "" && r.Call.Method == "ExecSync"):
		observe(lifecycle.CallFailed{Pod: r.Call.Pod, Container: r.Call.Object, Method: r.Call.Method})
	case r.Mark != nil && r.Mark.Name == history.KubeletExits:
		observe(lifecycle.KubeletExits{Node: r.Mark.Facts["node"], LastWords: r.Mark.Facts["lastWords"]})
	case r.Probes != nil:
		observe(probeCounts(r.Probes))
	case r.Runtime != nil:
		observe(runtime(r.Runtime))
	case r.Traces != nil:
		observe(lifecycle.Traces{Asked: lifecycle.Moment(r.Traces.Asked), Left: r.Traces.Left})
	case r.Mark != nil:
		if upgraded, has := c.formatOne.upgrade(r); has {
			c.Observe(upgraded)
		}
		observe(lifecycle.Barrier{})
	case r.End != nil && (r.End.Aborted == "" || r.End.Unmet != ""):
		if c.formatOne != nil && !c.formatOne.tried() {
			observe(lifecycle.Barrier{}) // Such a spec ended with one barrier, and was judged on all before it.
		}
		observe(lifecycle.End{})
	}
}

func (c *Checker) followSentinel(r history.Record, observe func(lifecycle.Observation)) {
	name := r.Pod.Metadata.Name
	switch s, known := c.sentinels[name]; {
	case !strings.HasPrefix(name, SentinelPrefix):
	case !known && r.Pod.Spec != nil && r.Pod.Status.StartTime == nil:
		c.sentinels[name] = lifecycle.Sentinel{Node: r.Pod.Spec.NodeName, Created: lifecycle.Moment(r.Moment)}
		observe(lifecycle.SentinelCreated{Node: r.Pod.Spec.NodeName})
	case known && r.Pod.Status.Phase == v1.PodSucceeded:
		delete(c.sentinels, name)
		observe(s)
	}
}

func probeCounts(p *history.Probes) lifecycle.ProbeCounts {
	counts := map[lifecycle.ProbeName]lifecycle.ProbeCount{}
	for _, c := range p.Counts {
		counts[lifecycle.ProbeName{Pod: c.Pod, Container: c.Container, Probe: lifecycle.Action(c.Probe)}] = lifecycle.ProbeCount{Passed: c.Passed, Failed: c.Failed}
	}
	return lifecycle.ProbeCounts{Node: p.Node, Asked: lifecycle.Moment(p.Asked), Counts: counts, KubeletStarted: p.KubeletStarted}
}

func runtime(r *history.Runtime) lifecycle.Runtime {
	containers := make([]lifecycle.RuntimeContainer, len(r.Containers))
	for i, c := range r.Containers {
		containers[i] = lifecycle.RuntimeContainer(c)
	}
	return lifecycle.Runtime{Node: r.Node, Asked: lifecycle.Moment(r.Asked), Containers: containers, Sandboxes: r.Sandboxes, Images: r.Images}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
