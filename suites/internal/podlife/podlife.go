// Package podlife stops pods at crash points, one pod to a point, and compares how each ends up with a twin that met no fault.
package podlife

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// Life is what happens to a pod.
type Life string

// The lives. A pod's name begins with one, and its twin has no more than that.
const (
	// Starts has two init containers, and becomes Ready.
	Starts Life = "starts"
	// Sidecar is Starts with a sidecar too, which 1.31 and 1.32 initialize by other code.
	Sidecar Life = "sidecar"
	// Hooked has a postStart hook, and becomes Ready.
	Hooked Life = "hooked"
	// Restarts fails once, and becomes Ready.
	Restarts Life = "restarts"
	// Finishes runs once, and succeeds.
	Finishes Life = "finishes"
	// Retries would run again if it failed, and becomes Ready.
	Retries Life = "retries"
	// Updated gets another image once it is Ready.
	Updated Life = "updated"
	// Deleted has a preStop hook, and is deleted once it is Ready.
	Deleted Life = "deleted"
)

const initContainer = "init"

func (l Life) describe(name string) *workload.Pod {
	switch l {
	case Starts:
		return workload.New(name).Init(initContainer).Init("second")
	case Sidecar:
		return Starts.describe(name).Sidecar("sidecar")
	case Hooked:
		return workload.New(name, workload.Hook(history.PostStart, 0, workload.Pass))
	case Restarts:
		return workload.New(name, workload.Runs(1, workload.Waits))
	case Updated:
		return workload.New(name)
	case Retries:
		return workload.New(name).Restart(v1.RestartPolicyOnFailure)
	case Finishes:
		return workload.New(name, workload.Runs(0)).Once()
	default:
		return workload.New(name, workload.Hook(history.PreStop, 0, workload.Pass))
	}
}

// over holds once a pod has come to the end of the life, or of any other.
func (l Life) over(name string) until.Condition {
	switch l {
	case Restarts, Updated:
		return until.All(until.Did(name, workload.Main, history.Start, 2, history.Moment{}), until.Decided(name))
	case Finishes:
		return until.Terminal(name)
	case Deleted:
		return until.Gone(name)
	default:
		return until.Decided(name)
	}
}

// Point is a crash point in a life.
type Point struct {
	Life Life
	fault.CrashPoint
}

// Before returns the point before a call about a container, or with "" about the sandbox.
func (l Life) Before(method, container string) Point {
	return l.at(fault.CrashPoint{Before: method, Container: container})
}

// After is Before for the point after the call.
func (l Life) After(method, container string) Point {
	return l.at(fault.CrashPoint{After: method, Container: container})
}

func (l Life) at(p fault.CrashPoint) Point {
	method, place := p.Call()
	p.Name = strings.ToLower(strings.TrimSuffix(strings.Join([]string{string(l), place, method, p.Container}, "-"), "-"))
	if l == Restarts {
		p.Skip = 1
	}
	return Point{l, p}
}

// All returns the points around each call that changes something, from a pod's creation until its sandbox has stopped.
func All() (points []Point) {
	for _, call := range []struct {
		life              Life
		method, container string
	}{
		{Starts, "RunPodSandbox", ""},
		{Starts, "CreateContainer", initContainer}, {Starts, "StartContainer", initContainer},
		{Starts, "CreateContainer", workload.Main}, {Starts, "StartContainer", workload.Main},
		{Hooked, "StartContainer", workload.Main}, {Hooked, "ExecSync", workload.Main},
		{Restarts, "CreateContainer", workload.Main}, {Restarts, "StartContainer", workload.Main},
		{Retries, "StartContainer", workload.Main},
		{Finishes, "CreateContainer", workload.Main}, {Finishes, "StartContainer", workload.Main}, {Finishes, "StopPodSandbox", ""},
		{Deleted, "ExecSync", workload.Main}, {Deleted, "StopContainer", workload.Main}, {Deleted, "StopPodSandbox", ""},
	} {
		points = append(points, call.life.Before(call.method, call.container), call.life.After(call.method, call.container))
	}
	return points
}

// Case is pods that meet one fault, each at its point.
type Case struct {
	Points []Point
	// Fault returns the fault, once the node is known.
	Fault func(*framework.Node) node.Fault
	// Hangs is how long the calls are held first.
	Hangs time.Duration
	// Collects also waits for the garbage collection of the pods that have gone.
	Collects bool
}

// Spec returns the spec of the case.
func (k Case) Spec(name string, takes time.Duration, hazards ...guarantee.Hazard) framework.Spec {
	return framework.Spec{Name: name, Workers: 1, Takes: takes, Waits: k.Hangs, Hazards: append(hazards, guarantee.KubeletSettings), Cause: k.cause, Judge: k.judge}
}

const compared, addresses = "compared", "addresses"

func (k Case) cause(ctx context.Context, r *framework.Run) {
	n := r.Node()
	n.AddRuntimeProxy(ctx, node.KubeletSettings{})
	var twins []Point
	var points []fault.CrashPoint
	for _, p := range k.Points {
		twin := Point{p.Life, fault.CrashPoint{Name: string(p.Life)}}
		if points = append(points, p.CrashPoint); !slices.Contains(twins, twin) {
			twins = append(twins, twin)
		}
	}
	held := n.SetCrashPoints(ctx, points...)
	live(ctx, r, slices.Concat(twins, k.Points))
	r.Need(ctx, held.Reached(), over(twins))
	since := r.Mark(ctx, "held")
	r.AwaitFor(ctx, k.Hangs, until.That("the calls have hung for long enough", func(*history.History) bool { return time.Since(since.Time) >= k.Hangs }))
	held.Inject(ctx, k.Fault(n))
	n.Flush(ctx)
	r.Await(ctx, over(k.Points))
	// A kubelet lets a pod go only once its sandbox has stopped. A wait here would let the garbage collector hide one that it did not stop.
	gone := named(k.Points, Deleted)
	n.NoteAddresses(ctx, addresses, gone...)
	n.Settle(ctx)
	if n.NoteWhenCleanedUp(ctx, compared, gone...); k.Collects && len(gone) > 0 {
		n.AwaitCollection(ctx, gone...)
	}
}

// live creates the pods, and updates or deletes those whose life that is.
func live(ctx context.Context, r *framework.Run, pods []Point) {
	for _, p := range pods {
		r.Create(ctx, p.Life.describe(p.Name).On(r.Node().Name))
	}
	for _, name := range named(pods, Updated) {
		r.Need(ctx, until.Ready(name))
		// Its digest is a second name for the one image that the node is sure to have.
		r.Patch(ctx, name, fmt.Sprintf(`{"spec": {"containers": [{"name": %q, "image": %q}]}}`, workload.Main, r.Latest(name).Container(workload.Main).ImageID))
	}
	for _, name := range named(pods, Deleted) {
		r.Need(ctx, until.Ready(name))
		r.Delete(ctx, name)
	}
}

func over(pods []Point) until.Condition {
	var all []until.Condition
	for _, p := range pods {
		all = append(all, p.Life.over(p.Name))
	}
	return until.All(all...)
}

func named(pods []Point, life Life) (names []string) {
	for _, p := range pods {
		if p.Life == life {
			names = append(names, p.Name)
		}
	}
	return names
}
