package eviction

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	ID: "eviction.soft-threshold",
	Claim: "A soft threshold evicts a pod only once it has been crossed for its grace period, gives it the node's longest grace, and says what it used. " +
		"It evicts no other once the memory is free. " +
		"While a node is under memory pressure, and only then, it rejects the BestEffort pods that do not tolerate that.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "memory", Workers: 1, Takes: 70 * time.Second, Waits: softGrace + podGrace, Needs: history.SpareMemory, Hazards: presses,
	Cause: pressSoftly,
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{victim.pod}, func(c *judge.Case, pod *history.Pod) { judgeSoftEviction(c, h, pod) })
		j.EachPod([]string{"best-effort", "tolerant", "burstable", "afterwards"}, func(c *judge.Case, pod *history.Pod) {
			faults.Proven(c, h, fault.MemoryPressure.Name)
			decided, found := pod.States.First(decidedOn)
			c.Given(found, "the kubelet never decided on pod %q", pod.Name)
			if pod.Name == "afterwards" {
				ample(c, relieved)
			}
			admitted, want := !decided.Terminal(), pod.Name == "afterwards" || podorder.AdmittedUnderMemoryPressure(pod.States[0].Pod)
			c.Expect(admitted == want, "wrong-admission", decided, "Pod %q is %s (%s); expected it to be %s.",
				pod.Name, decided.Status.Phase, decided.Status.Message, map[bool]string{true: "admitted", false: "rejected"}[want])
		})
		j.Case("spared", func(c *judge.Case) { expectOthersSpared(c, h) })
		j.Case("relieved", func(c *judge.Case) {
			at := ample(c, relieved)
			name := faults.Proven(c, h, fault.MemoryPressure.Name).Node
			c.Expect(!memory.reported(c.Node(name, at)), "pressure-stays", judge.At(at), "The memory is free again, and node %s still reports pressure.", name)
		})
	},
})

// The grace periods of the threshold, and of the pods that it evicts. The first spans two of the kubelet's looks, which are 10 s apart.
const softGrace, podGrace = 25 * time.Second, 14 * time.Second

// softSettings differ from those of eviction.by-priority in each way that they can: the threshold is a share, and the kernel tells when it is crossed.
const softSettings = `{"evictionSoft": {"memory.available": "%.3f%%"}, "evictionSoftGracePeriod": {"memory.available": %q}, "evictionMaxPodGracePeriod": %.0f,
	"evictionMinimumReclaim": {"memory.available": "%d"}, "evictionPressureTransitionPeriod": "1s", "kernelMemcgNotification": true}`

func decidedOn(s history.State) bool { return s.Terminal() || len(s.Containers()) > 0 }

// The marks at which the node should have memory to spare.
const unpressed, relieved = "unpressed", "relieved"

// The marks from which the spec watches for the victim's death, and by which the victim should have ended.
const watching, ended = "watching", "ended"

const minimumReclaim = 16 << 20

// ample returns the moment of a mark, given that the node was above its threshold then.
func ample(c *judge.Case, name string) history.Moment {
	mark := c.Mark(name)
	c.Given(mark.Facts["crossed"] == "false", "something else had taken the node's memory at %q", name)
	return mark.At
}

var victim = user{pod: "victim", use: 40}

func pressSoftly(ctx context.Context, r *framework.Run) {
	n := r.Node()
	r.Start(ctx, workload.New(victim.pod, workload.Lingers()).Grace(300).On(n.Name))
	threshold, takeMiB := n.MemoryThreshold(ctx)
	object, err := r.Client.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
	framework.Must(err)
	percent := 100 * float64(threshold) / object.Status.Capacity.Memory().AsApproximateFloat64()
	n.Configure(ctx, node.KubeletSettings{Fields: fmt.Appendf(nil, softSettings, percent, softGrace, podGrace.Seconds(), minimumReclaim)})
	expectInForce(n.Settings(ctx))
	noteCrossed := func(name string, margin int64) {
		r.Note(ctx, name, map[string]string{"crossed": fmt.Sprint(n.AvailableMemory(ctx) < uint64(threshold+margin))})
	}
	fill(ctx, n, []user{victim})
	n.AwaitMemoryUse(ctx, victim.pod, workload.Main, victim.use)
	// The others outrank the victim, so that it goes first.
	class := r.PriorityClass(ctx, 1000)
	arrive := func(pods ...*workload.Pod) {
		for _, pod := range pods {
			pod.Class(class).On(n.Name)
		}
		r.Create(ctx, pods...)
	}
	noteCrossed(unpressed, 0)
	signalled := false
	n.During(ctx, node.MemoryPressure(takeMiB), func() {
		if r.AwaitFor(ctx, 10*time.Second, until.Node(n.Name, "under pressure", memory.reported)) {
			arrive(workload.New("best-effort"), workload.New("burstable", user{request: 64}.requests(v1.ResourceMemory)), workload.New("tolerant").With(func(p *v1.Pod) {
				p.Spec.Tolerations = []v1.Toleration{{Key: v1.TaintNodeMemoryPressure, Operator: v1.TolerationOpExists}}
			}))
		}
		// A pod that the kubelet has no figures for goes first, whatever its priority.
		if signalled = r.AwaitFor(ctx, softGrace+time.Minute, until.Did(victim.pod, workload.Main, history.Term, 1, history.Moment{})); !signalled {
			noteCrossed(stillPressed, 0)
		}
	})
	if r.Mark(ctx, watching); signalled {
		n.AwaitDeath(ctx, victim.pod, workload.Main)
		r.Await(ctx, until.Terminal(victim.pod))
	}
	r.Mark(ctx, ended)
	r.AwaitFor(ctx, 30*time.Second, until.Node(n.Name, "free of pressure", func(s history.Node) bool { return !memory.reported(s) }))
	noteCrossed(relieved, minimumReclaim)
	arrive(workload.New("afterwards"))
	r.Need(ctx, until.Pods("decided on", decidedOn, "afterwards"))
}

// expectInForce ends the spec if the kubelet has flags that outrank softSettings.
func expectInForce(settings map[string]json.RawMessage) {
	for name, want := range map[string]string{
		"evictionSoftGracePeriod": fmt.Sprintf(`{"memory.available":%q}`, softGrace), "evictionMaxPodGracePeriod": fmt.Sprint(podGrace.Seconds()), "evictionPressureTransitionPeriod": `"1s"`,
	} {
		if settings != nil && string(settings[name]) != want {
			framework.Must(fmt.Errorf("the kubelet's %s is %s and not %s, so a flag of its own must outrank that setting", name, settings[name], want))
		}
	}
}

func judgeSoftEviction(c *judge.Case, h *history.History, pod *history.Pod) {
	ample(c, unpressed)
	pressed := faults.Proven(c, h, fault.MemoryPressure.Name)
	if late, gaveUp := h.Mark(stillPressed); gaveUp {
		c.Given(late.Facts["crossed"] == "true", "the pressure did not last")
	}
	s, terms := c.StateAt(pod, c.Mark(ended).At), pod.Journal.Did(history.Term)
	if !c.Expect(s.Terminal() && len(terms) > 0, "not-evicted", s, "Pod %q has not ended after %.0f s of pressure; expected SIGTERM after %s, and SIGKILL %s later.",
		pod.Name, pressed.End.Time.Sub(pressed.Begin.Time).Seconds(), softGrace, podGrace) {
		return
	}
	c.Keeps(pod, lifecycle.EvictionHasCause)
	c.Expect(slices.ContainsFunc(h.Nodes, memory.reported), "pressure-unreported", s, "Pod %q was evicted, and its node never reported pressure.", pod.Name)
	waited := terms[0].At.Time.Sub(pressed.Begin.Time)
	c.Expect(waited >= softGrace, "evicted-too-soon", terms[0], "Pod %q was evicted after %.0f s of pressure; expected at least %s.", pod.Name, waited.Seconds(), softGrace)
	c.Given(c.Mark(watching).At.Time.Sub(terms[0].At.Time) < podGrace/2, "the spec was too late to see how long the pod lived")
	// An evicted pod's container may be removed before its status is read, so that cannot say when it ended.
	lived := c.Mark(pod.Name).At.Time.Sub(terms[0].At.Time)
	c.Expect(lived >= podGrace/2 && lived <= podGrace+lifecycle.Prompt, "wrong-grace", s,
		"Pod %q lived for %.0f s after its SIGTERM; expected %s.", pod.Name, lived.Seconds(), podGrace)
	message := s.Status.Message
	c.Expect(strings.Contains(message, "memory") && strings.Contains(message, "Container "+workload.Main), "cause-not-named", s,
		"Pod %q has the message %q; expected it to name memory, and the container that used more than it requested.", pod.Name, message)
}

// expectOthersSpared takes the memory to have been freed while the victim was using its grace period, and so before the kubelet could look again.
func expectOthersSpared(c *judge.Case, h *history.History) {
	at, terms := faults.Proven(c, h, fault.MemoryPressure.Name).End, c.Pod(victim.pod).Journal.Did(history.Term)
	c.Given(len(terms) > 0 && at.Time.Sub(terms[0].At.Time) < podGrace, "the memory was not free before the victim's time was up")
	ample(c, relieved)
	for _, name := range []string{"burstable", "tolerant"} {
		c.ExpectNone(h.Pod(name).Journal.After(at).Did(history.Term), "evicted-needlessly", "The memory was free again, and pod %q was stopped too", name)
	}
}
