package generation

import (
	"context"
	"fmt"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "generation.gate-off",
	Claim: "With PodObservedGenerationTracking off, new pods get no observed generation, pods that had one keep following, and nothing writes in a loop.",
	Reach: guarantee.KubeletConfig,
}, framework.Spec{
	// With the API server's gate on, nothing hides what the kubelet sends.
	Name: "kubelet-turned-off", Workers: 1, Takes: 30 * time.Second, Unless: unlessGateIs(true),
	Hazards: []guarantee.Hazard{guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		startAt(ctx, r, workload.New("had-one").On(r.Node().Name), 3)
		turnKubeletOff(ctx, r)
	},
	Judge: judgeTurnedOff,
}, framework.Spec{
	// The API server goes first, and for a while has a kubelet that still sends the field.
	Name: "api-server-turned-off", Workers: 1, Takes: 40 * time.Second, Unless: unlessGateIs(true), Needs: history.Disposable, Uncertified: true,
	Hazards: []guarantee.Hazard{guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		startAt(ctx, r, workload.New("had-one").On(n.Name), 3)
		r.Mark(ctx, "tracked")
		n.UseAPIServerWith(ctx, history.GenerationGate, false)
		r.Start(ctx, workload.New("between").On(n.Name))
		raise(ctx, r, "between", 3)
		r.Bump(ctx, "had-one")
		r.Await(ctx, until.Observed("had-one"))
		n.Flush(ctx)
		r.Mark(ctx, "between")
		turnKubeletOff(ctx, r)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("api-server-alone", func(c *judge.Case) {
			for _, name := range []string{"had-one", "between"} {
				standing(c, h.Pod(name), "between").expectUntracked(c, h.Pod(name), c.Mark("tracked").At)
			}
		})
		judgeTurnedOff(j, h)
	},
}, framework.Spec{
	Name: "cluster-off", Workers: 1, Takes: 30 * time.Second, Unless: unlessGateIs(false),
	Cause: func(ctx context.Context, r *framework.Run) {
		failToSchedule(ctx, r)
		runUntracked(ctx, r)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"new"}, judgeUntracked)
		judgeUnschedulable(j, h)
		j.Case("no-write-loop", judgeWrites)
	},
})

func unlessGateIs(on bool) func(history.Component) string {
	return func(apiServer history.Component) string {
		switch {
		case !apiServer.AtLeast("1.33") || apiServer.AtLeast("1.35"):
			return fmt.Sprintf("%s can be off only on 1.33 and 1.34, and this is %s", history.GenerationGate, apiServer.Version)
		case apiServer.TracksGeneration() != on:
			return fmt.Sprintf("it needs --feature-gates %s=%t", history.GenerationGate, on)
		}
		return ""
	}
}

func turnKubeletOff(ctx context.Context, r *framework.Run) {
	r.Node().Configure(ctx, node.KubeletSettings{FeatureGates: map[string]bool{history.GenerationGate: false}})
	r.Bump(ctx, "had-one")
	r.Await(ctx, until.Observed("had-one"))
	runUntracked(ctx, r)
}

func judgeTurnedOff(j *judge.Judge, _ *history.History) {
	j.EachPod([]string{"had-one", "new"}, judgeUntracked)
	j.Case("no-write-loop", judgeWrites)
}

// quietTime covers two of the kubelet's passes over every status, 10 s apart.
const quietTime = 21 * time.Second

// runUntracked raises the generation of a new pod, and then counts the
// kubelet's writes while nothing changes.
func runUntracked(ctx context.Context, r *framework.Run) {
	n := r.Node()
	r.Start(ctx, workload.New("new", workload.Probe(history.ReadinessProbe, workload.Pass)).On(n.Name))
	raise(ctx, r, "new", 3)
	n.Flush(ctx)
	n.Flush(ctx) // The first sentinel's own last writes are then over too.
	r.Need(ctx, until.Did("new", workload.Main, history.ReadinessProbe, 3, r.Mark(ctx, "flushed")))

	before := n.Patches(ctx)
	r.Need(ctx, until.Did("new", workload.Main, history.ReadinessProbe, int(quietTime.Seconds()), r.Mark(ctx, "quiet")))
	r.Note(ctx, "counted", map[string]string{"patches": strconv.Itoa(n.Patches(ctx) - before)})
}

func judgeUntracked(c *judge.Case, pod *history.Pod) {
	w := standing(c, pod, "counted")
	c.Given(!c.Kubelet(w.after).TracksGeneration(), "the kubelet has the gate on")
	w.expectUntracked(c, pod, c.Kubelet(w.after).At)
}

// expectUntracked goes by what the pod had when the gate went off.
func (w write) expectUntracked(c *judge.Case, pod *history.Pod, turned history.Moment) {
	w.before.Pod = w.before.DeepCopy()
	w.before.Status = pod.States.From(turned)[0].Status
	w.expectStatus(c, false)
	w.expectCondition(c, v1.PodReady, false)
}

func judgeWrites(c *judge.Case) {
	counted := c.Mark("counted")
	patches, err := strconv.Atoi(counted.Facts["patches"])
	c.Given(err == nil, "the kubelet's writes were not counted")
	// One may be the node's own status.
	c.Expect(patches <= 1, "write-loop", judge.At(counted.At), "The kubelet sent %d patches in %s during which nothing changed.", patches, quietTime)
}
