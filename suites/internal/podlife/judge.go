package podlife

import (
	"slices"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

func (k Case) judge(j *judge.Judge, h *history.History) {
	for _, p := range k.Points {
		j.EachPod([]string{p.Name}, func(c *judge.Case, pod *history.Pod) {
			held, last := c.Mark("held"), c.Mark(compared)
			c.Given(until.Held(history.Moment{}, p.CrashPoint).Met(h), "no call was held %s", p.CrashPoint)
			i := slices.IndexFunc(h.Faults, func(f history.Fault) bool { return held.At.Before(f.Begin) && len(f.Proof) > 0 })
			c.Given(i >= 0, "no fault is proven to have met the call")
			method, _ := p.Call()
			c.Given(h.Faults[i].Name != fault.CallFailure.Name || slices.ContainsFunc(h.Calls, func(call history.Call) bool {
				return call.Pod == pod.Name && call.Method == method && call.Error != ""
			}), "the call did not fail")
			if !c.Keeps(pod, lifecycle.RestartPolicy, lifecycle.InitRunsOnce, lifecycle.InitOrder, lifecycle.NoUnexplained, lifecycle.RuntimeAgrees,
				lifecycle.PostStartHook, lifecycle.GracePeriod, lifecycle.Deletion, lifecycle.NothingLeaks) {
				return
			}
			twin, s := c.Pod(string(p.Life)), c.StateAt(pod, last.At)
			c.Expect(last.Facts[pod.Name] == "", "left-on-node", s, "Pod %q has gone, and the node still has these of it: %s.", pod.Name, last.Facts[pod.Name])
			if holders, looked := h.Mark(addresses); looked && p.Life == Deleted && s.Deleted && s.At.Before(holders.At) {
				c.Expect(holders.Facts[pod.Name] == "", "sandbox-not-stopped", s, "Pod %q has gone, and still holds its IP address.", pod.Name)
			}
			declared, _ := fault.Find(h.Faults[i].Name)
			cut, want := declared.Effect == lifecycle.CutsPower, c.StateAt(twin, held.At).Outcome()
			if cut && p.Life == Finishes && s.Terminal() {
				return // Whether it may fail for having lost its container is for the model to say.
			}
			// A hook whose call fails has failed, and its container is started again.
			hookFailed := p.Life == Hooked && declared.Effect != lifecycle.RestartsKubelet
			if c.Expect(s.Outcome() == want, "ends-otherwise", s, "After the fault %s, the pod is %s. With no fault it is %s.", p.CrashPoint, s.Outcome(), want) && !cut && !hookFailed {
				expectSameWork(c, pod, twin)
			}
		})
	}
}

// expectSameWork leaves hooks to the model, since one may be delivered twice.
func expectSameWork(c *judge.Case, pod, twin *history.Pod) {
	for _, container := range []string{initContainer, "second", workload.Main} {
		starts, want := pod.Journal.Starts(container), twin.Journal.Starts(container)
		c.Expect(starts == want, "work-differs", c.Final(pod), "Container %q of pod %q ran %d times. With no fault it runs %d times.", container, pod.Name, starts, want)
	}
}
