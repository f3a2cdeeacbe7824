// Package calls holds a history's driver calls to package drivercalls.
package calls

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/reference/drivercalls"
)

var kinds = map[string]drivercalls.Kind{
	protocol.Stage: drivercalls.Stage, protocol.Unstage: drivercalls.Unstage, protocol.Publish: drivercalls.Publish, protocol.Unpublish: drivercalls.Unpublish,
	protocol.Prepare: drivercalls.Prepare, protocol.Unprepare: drivercalls.Unprepare, protocol.ListAndWatch: drivercalls.ListDevices,
}

// ExpectOrder expects each step about the claims or devices that a pod has used to come at a right time.
// The pod's containers must journal their exits. The first to exit is taken to end the pod's use of what it has.
func ExpectOrder(c *judge.Case, h *history.History, pod *history.Pod) (node *drivercalls.Node, held bool) {
	node, held, objects := &drivercalls.Node{}, true, c.Final(pod).Claims()
	for _, e := range pod.Journal.Did(history.Devices) {
		objects = append(objects, Devices(e)...)
	}
	for r := range h.Records() {
		for _, step := range steps(h, r) {
			if breach, broken := node.Take(step); slices.Contains(objects, step.Object) && (step.Pod == "" || step.Pod == pod.Name) {
				held = c.Expect(!broken, breach.Symptom, history.Entry{Pod: pod.Name, At: r.Moment}, "%s", breach.What) && held
			}
		}
	}
	return node, held
}

// ExpectUndone is ExpectOrder for a pod whose claims no pod uses any more. It also expects all to have been undone for them.
func ExpectUndone(c *judge.Case, h *history.History, pod *history.Pod) bool {
	node, held := ExpectOrder(c, h, pod)
	final := c.Final(pod)
	if held {
		c.Given(final.DeletionTimestamp != nil || final.Deleted || final.Terminal(), "pod %q had not been ended by the end", pod.Name)
		c.Mark(Waited)
		for _, claim := range final.Claims() {
			held = c.Expect(node.Undone(claim), "never-undone", final, "Pod %q has ended, and the driver was never told to let go of %q.", pod.Name, claim) && held
		}
	}
	return held
}

// Waited names the mark that a spec makes once it has waited for all to be undone.
const Waited = "waited"

// ExpectRegistered expects the kubelet to have taken up the driver after a moment. The spec must have waited for that.
func ExpectRegistered(c *judge.Case, h *history.History, after history.Moment) bool {
	return c.Expect(until.Registered(after).Met(h), "not-registered", judge.At(after), "The kubelet did not register the driver again.")
}

func steps(h *history.History, r history.Record) (steps []drivercalls.Step) {
	switch {
	case r.Call != nil && kinds[r.Call.Method] != 0:
		return []drivercalls.Step{{Kind: kinds[r.Call.Method], Object: r.Call.Object, Pod: podOf(h, r.Call.PodUID), Failed: r.Call.Error != "", Inline: r.Call.Object == protocol.Inline}}
	case r.Call != nil && r.Call.Method == protocol.PreStart:
		for device := range strings.SplitSeq(r.Call.Object, ",") {
			steps = append(steps, drivercalls.Step{Kind: drivercalls.ResetDevice, Object: device})
		}
		return steps
	case r.Fault != nil && !r.Fault.Ended && r.Fault.Name == fault.PowerCut.Name:
		return []drivercalls.Step{{Kind: drivercalls.PowerCut}}
	case r.Pod != nil && r.Pod.Deleted:
		return []drivercalls.Step{{Kind: drivercalls.Exit, Pod: r.Pod.Metadata.Name}}
	case r.Journal == nil:
		return nil
	}
	e := *r.Journal
	s, known := h.Pod(e.Pod).States.Last()
	var objects []string
	kind := drivercalls.UseVolume
	switch {
	case e.Deed == history.Exit:
		return []drivercalls.Step{{Kind: drivercalls.Exit, Pod: e.Pod}}
	case !known:
	case e.Deed == history.Start && len(s.Spec.ResourceClaims) > 0:
		kind, objects = drivercalls.UseClaim, s.Claims()
	case e.Deed == history.Start:
		objects = s.Claims()
	case e.Deed == history.Devices && len(s.Spec.ResourceClaims) == 0:
		kind, objects = drivercalls.UseDevice, Devices(e)
	}
	for _, object := range objects {
		steps = append(steps, drivercalls.Step{Kind: kind, Object: object, Pod: e.Pod})
	}
	return steps
}

// Devices returns those that a run has journaled.
func Devices(e history.Entry) []string {
	return slices.DeleteFunc(strings.Split(e.Detail, ","), func(device string) bool { return device == "none" })
}

func podOf(h *history.History, uid types.UID) string {
	for _, pod := range h.Pods {
		if s, known := pod.States.Last(); known && s.UID == uid {
			return pod.Name
		}
	}
	return string(uid)
}
