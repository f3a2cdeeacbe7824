// Package eviction checks which pods a kubelet evicts, and in which order.
package eviction

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/reference/podorder"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "eviction.by-priority",
	Claim: "Under memory or disk pressure, pods that use more than they request are evicted first, then those of lower priority, then those that are further over. " +
		"Under PID pressure, those of lower priority are. Critical and static pods are never evicted. " +
		"The node reports the pressure, and under that of its disk or PIDs it rejects new pods.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "memory", Workers: 1, Takes: 50 * time.Second, Needs: history.SpareMemory, Hazards: presses,
	Cause: memory.evictAll, Judge: memory.judge,
}, framework.Spec{
	Name: "disk", Workers: 1, Takes: 35 * time.Second, Needs: history.ScratchDisks, Hazards: append(presses, guarantee.DataLoss),
	UnlessNode: func(ctx context.Context, n *framework.Node) string {
		if !n.Offers(ctx, history.StorageLimits) {
			return "the kubelet does not measure what pods put on its disk"
		}
		return ""
	},
	Uncertified: true,
	Cause: func(ctx context.Context, r *framework.Run) {
		r.Node().AddScratchDisks(ctx)
		disk.evictAll(ctx, r)
	},
	Judge: disk.judge,
}, framework.Spec{
	// Nodes that share a host would press each other, if each had its turn at once.
	Name: "pids", Workers: 1, Takes: 40 * time.Second, Needs: history.Disposable, Hazards: presses, UnlessNode: framework.UnlessSparePIDs, Uncertified: true,
	Cause: pids.evictAll, Judge: pids.judge,
})

var presses = []guarantee.Hazard{guarantee.Pressure, guarantee.Eviction, guarantee.KubeletSettings}

// The pods that must not be evicted, and the one that comes under pressure.
const critical, static, late = "critical", "static", "late"

// stillPressed names the mark of a wait for evictions that ran out.
const stillPressed = "still-pressed"

// user is a pod that requests and uses some mebibytes.
type user struct {
	pod          string
	priority     int32
	request, use int64
	// inLayer is what a second container writes to its own files. That is on the runtime's disk, so it does not count.
	inLayer int64
	// lingers is for the pod that goes first. If it got its own grace period, as before 1.31, the others would end before it.
	lingers bool
}

func (u user) requests(name v1.ResourceName) workload.Option {
	return workload.Requests(v1.ResourceList{name: *resource.NewQuantity(u.request<<20, resource.BinarySI)})
}

// pressure is a resource that a node can run short of.
type pressure struct {
	fault     string
	condition v1.NodeConditionType
	order     func([]podorder.Use) []string
	// users are in the order of their creation, which is neither that of their eviction nor its reverse.
	users    []user
	describe func(user) *workload.Pod
	// press sets a threshold, has the running pods take their part, and returns the fault that crosses it.
	press func(context.Context, *framework.Run, []user) node.Fault
}

var memory = pressure{
	fault: fault.MemoryPressure.Name, condition: v1.NodeMemoryPressure, order: podorder.Eviction,
	users:    []user{{pod: "important", priority: 1000, use: 60}, {pod: "within-request", request: 128, use: 60}, {pod: "little-over", request: 48, use: 56}, {pod: "far-over", use: 40, lingers: true}},
	describe: func(u user) *workload.Pod { return workload.New(u.pod, u.requests(v1.ResourceMemory)) },
	press: func(ctx context.Context, r *framework.Run, users []user) node.Fault {
		n := r.Node()
		settings, crossing := n.PlanPressure(ctx, v1.NodeMemoryPressure)
		n.Configure(ctx, settings)
		fill(ctx, n, users)
		for _, u := range users { // A pod with no figures is evicted first.
			n.AwaitPodMemoryUse(ctx, u.pod, u.use)
		}
		return crossing
	},
}

func fill(ctx context.Context, n *framework.Node, users []user) {
	for _, u := range users {
		if n.Fill(ctx, u.pod, workload.Main, int(u.use)); u.inLayer > 0 {
			n.Fill(ctx, u.pod, writer, int(u.inLayer))
		}
	}
}

func (p pressure) evictAll(ctx context.Context, r *framework.Run) {
	n := r.Node()
	// The pods come first, so that the threshold allows for them.
	var pods []string
	for _, u := range p.users {
		pod := p.describe(u).Class(r.PriorityClass(ctx, u.priority)).On(n.Name)
		if u.lingers && n.Kubelet().AtLeast("1.31") {
			pod.Grace(300).With(func(p *v1.Pod) { workload.Lingers()(&p.Spec.Containers[0]) })
		}
		pods = append(pods, r.Create(ctx, pod)...)
	}
	if n.Offers(ctx, history.CriticalPods) {
		r.Start(ctx, workload.New(critical).Class("system-cluster-critical").On(n.Name))
	}
	r.Need(ctx, until.Ready(append(n.AddStaticPods(ctx, workload.New(static)), pods...)...))
	n.During(ctx, p.press(ctx, r, p.users), func() {
		// The kubelet looks every 10 s, and evicts one pod at a time.
		if !r.AwaitFor(ctx, time.Duration(len(pods))*10*time.Second, until.Terminal(pods...), until.Node(n.Name, "under pressure", p.reported)) {
			r.Note(ctx, stillPressed, map[string]string{"crossed": n.Crossed(ctx)})
		} else if p.rejectsAll() {
			r.Await(ctx, until.Pods("decided on", decidedOn, r.Create(ctx, workload.New(late, user{request: 16}.requests(v1.ResourceMemory)).On(n.Name))...))
		}
	})
}

// rejectsAll is false for memory, under which eviction.soft-threshold tries each class of pod.
func (p pressure) rejectsAll() bool { return p.condition != v1.NodeMemoryPressure }

func (p pressure) reported(n history.Node) bool { return slices.Contains(n.Pressure, p.condition) }

func (p pressure) judge(j *judge.Judge, h *history.History) {
	j.Case("order", func(c *judge.Case) { p.judgeOrder(c, h) })
	j.Case("reported", func(c *judge.Case) {
		pressed := faults.Proven(c, h, p.fault)
		c.Given(c.Final(c.Pod(p.users[0].pod)).Terminal(), "the pressure did not last")
		c.Expect(slices.ContainsFunc(h.Nodes, p.reported), "pressure-unreported", judge.At(pressed.End), "Pods were evicted, and node %s never had the condition %s.", pressed.Node, p.condition)
	})
	expectSpared := func(c *judge.Case, pod *history.Pod) {
		if first, ended := pod.States.First(history.State.Terminal); c.Expect(!ended, "critical-pod-evicted", first, "Pod %q is critical or static, and was evicted.", pod.Name) {
			c.Given(!slices.ContainsFunc(p.users, func(u user) bool { return !c.Final(c.Pod(u.pod)).Terminal() }), "the pressure did not last")
		}
	}
	j.Case(critical, func(c *judge.Case) {
		c.Needs(history.CriticalPods)
		expectSpared(c, c.Pod(critical))
	})
	j.Case(static, func(c *judge.Case) { expectSpared(c, c.StaticPod(static)) })
	if p.rejectsAll() {
		j.EachPod([]string{late}, func(c *judge.Case, pod *history.Pod) {
			decided, found := pod.States.First(decidedOn)
			c.Given(found, "the kubelet never decided on pod %q", pod.Name)
			c.Expect(decided.Terminal(), "wrong-admission", decided, "Pod %q came while its node had %s, and was admitted.", pod.Name, p.condition)
		})
	}
}

func (p pressure) judgeOrder(c *judge.Case, h *history.History) {
	began := faults.Proven(c, h, p.fault).Begin
	var uses []podorder.Use
	for _, u := range p.users {
		before := c.StateAt(c.Pod(u.pod), began)
		c.Given(!before.Terminal(), "pod %q had ended before the pressure", u.pod)
		uses = append(uses, podorder.Use{Pod: before.Pod, Bytes: u.use << 20})
	}
	order := p.order(uses)
	if gaveUp, _ := h.Mark(stillPressed); gaveUp.Facts["crossed"] != "" {
		expectNextEvicted(c, order, began, gaveUp)
	}
	for i, name := range order[1:] {
		first, _ := c.Pod(order[i]).States.First(history.State.Terminal)
		if then, evicted := c.Pod(name).States.First(history.State.Terminal); evicted {
			c.Expect(first.Pod != nil && first.At.Before(then.At), "wrong-order", then, "Pod %q was evicted before pod %q. The order is %v.", name, order[i], order)
		}
	}
	for _, name := range order {
		c.Obeys(c.Pod(name), lifecycle.EvictionHasCause)
	}
}

// nextEviction allows for a kubelet that waits 30 s for the clean-up of one pod, and then 10 s for its next look.
const nextEviction = 45 * time.Second

// expectNextEvicted judges the first pod that was still there when the wait ran out.
func expectNextEvicted(c *judge.Case, order []string, since history.Moment, gaveUp history.Mark) {
	for _, name := range order {
		ended, evicted := c.Pod(name).States.First(history.State.Terminal)
		if waited := gaveUp.At.Time.Sub(since.Time); !evicted || gaveUp.At.Before(ended.At) {
			c.Expect(waited < nextEviction, "not-evicted", c.StateAt(c.Pod(name), gaveUp.At), "Pod %q has been next for %.0f s, and has not been evicted, although %s.", name, waited.Seconds(), gaveUp.Facts["crossed"])
			return
		}
		since = ended.At
	}
}
