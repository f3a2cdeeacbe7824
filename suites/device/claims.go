package device

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/calls"
	"github.com/podproof/podproof/suites/internal/faults"
)

// reconcilePeriod is how often a kubelet looks for the claims of pods that it does not know.
const reconcilePeriod = time.Minute

// registration is the calls by which a kubelet takes up a driver. Each is made to fail for a while after a restart.
var registration = []string{protocol.GetInfo, protocol.Registered}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "device.claims",
	Claim: "A DRA claim is prepared before its pod starts and unprepared after its last pod ends, through faults and a restart of its driver. " +
		"That holds if a call had failed or hung, and if the pod was created or deleted while the kubelet was down. " +
		"A pod shows the health that its driver last reported, also after a kubelet restart.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 60 * time.Second, Hazards: faults.CutsPower, Needs: history.Drivers, Unless: unlessDRA,
	Cause: faultUnderClaims,
	Judge: func(j *judge.Judge, h *history.History) {
		for _, mark := range append(registration, framework.DriverRestarted) {
			j.Case("registered-after-"+mark, func(c *judge.Case) {
				if !retries(c.Kubelet(c.Final(c.Pod("stays"))), mark) {
					c.NotApplicable("this kubelet does not repeat that call")
				}
				calls.ExpectRegistered(c, h, c.Mark(mark).At)
			})
		}
		j.EachPod([]string{"stays", "leaves"}, func(c *judge.Case, pod *history.Pod) {
			if c.Keeps(pod, lifecycle.ContainersKept, lifecycle.RestartPolicy, lifecycle.NoUnexplained, lifecycle.Deletion) && calls.ExpectUndone(c, h, pod) {
				faults.Proven(c, h, node.PowerCut().Name)
			}
		})
		j.Case("devices", func(c *judge.Case) {
			pod := c.Pod("stays")
			if strings.HasPrefix(c.Kubelet(c.Final(pod)).Machine.Runtime, "containerd://1.") {
				c.NotApplicable("containerd 1 has CDI off by default")
			}
			expectSameDevices(c, pod.Journal, 2)
			expectSameDevices(c, c.Pod("leaves").Journal.Of(unclaimed), 0)
			c.Given(len(pod.Journal.Did(history.Devices)) == 3, "pod %q did not start again both before the power cut and after", pod.Name)
		})
	},
}, framework.Spec{
	Name: "while-down", Workers: 1, Takes: 90 * time.Second, Waits: reconcilePeriod, Needs: history.Drivers, Unless: unlessDRA,
	Cause: changeWhileDown,
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"deleted", "force-deleted", "unprepare-failed", "unprepare-hung", "never-ran"}, func(c *judge.Case, pod *history.Pod) {
			down := c.Fault()
			c.Keeps(pod, lifecycle.Deletion)
			again := slices.ContainsFunc(h.Calls, func(call history.Call) bool {
				return call.Method == protocol.Prepare && call.Object == pod.Name && down.End.Before(call.At)
			})
			c.Expect(!again, "prepared-after-deletion", c.Final(pod), "Pod %q had been deleted, and the restarted kubelet prepared its claim.", pod.Name)
			calls.ExpectUndone(c, h, pod)
		})
		j.EachPod([]string{"created", "prepare-failed", "prepare-hung"}, func(c *judge.Case, pod *history.Pod) {
			c.Fault()
			calls.ExpectOrder(c, h, pod)
			s := c.StateAt(pod, c.Mark(calls.Waited).At)
			c.Expect(s.Ready(), "never-prepared", s, "Pod %q did not start, although the driver would have prepared its claim.", pod.Name)
		})
	},
}, sharedFirst, claimHealth)

// unclaimed is a container that does not name the claim of its pod.
const unclaimed = "unclaimed"

func unlessDRA(apiServer history.Component) string {
	if !apiServer.AtLeast("1.34") {
		return apiServer.Version + " does not have version 1 of DRA"
	}
	return ""
}

// retries reports whether a kubelet begins a registration anew if that call of it fails.
func retries(kubelet history.Kubelet, method string) bool {
	return method != protocol.Registered || kubelet.AtLeast("1.36")
}

func faultUnderClaims(ctx context.Context, r *framework.Run) {
	n := r.Node()
	driver := n.AddDRADriver(ctx, "shared", "own")
	n.NeedOfKubelet(ctx, until.Ready(r.CreateWithClaims(ctx, workload.New("leaves").ResourceClaim("shared").Container(unclaimed, workload.ListsDevices()).On(n.Name))...))
	// Its own claim is the last to be prepared, so no later write of the checkpoint can make up for a lost one.
	n.NeedOfKubelet(ctx, until.Ready(r.CreateWithClaims(ctx, workload.New("stays").ResourceClaim("own").ResourceClaim("shared").On(n.Name))...))
	var kubelet history.Kubelet
	r.View(func(h *history.History) { kubelet = h.Kubelets[0] })
	for i, method := range registration {
		if !retries(kubelet, method) {
			n.Inject(ctx, faults.Restarts()[i])
			continue
		}
		n.During(ctx, faults.Restarts()[i], func() { driver.Refuse(ctx, method) })
		r.Await(ctx, until.Refused(method, ""))
		refused := r.Mark(ctx, method)
		if driver.Refuse(ctx); !r.Await(ctx, until.Registered(refused)) {
			return
		}
	}
	n.Inject(ctx, node.RuntimeRestart())
	n.Flush(ctx)
	if !driver.Restart(ctx) {
		return
	}
	r.Delete(ctx, "leaves")
	r.Await(ctx, until.Gone("leaves"))
	n.Exit(ctx, "stays", workload.Main, 1)
	r.Await(ctx, ran(2, "stays"))
	driver.CutPower(ctx)
	r.Await(ctx, ran(3, "stays"))
	r.Delete(ctx, "stays")
	r.Await(ctx, until.Gone("stays"), until.Called(protocol.Unprepare, "shared", "own"))
	r.Mark(ctx, calls.Waited)
}

// changeWhileDown gives each pod a claim of its own name.
func changeWhileDown(ctx context.Context, r *framework.Run) {
	n := r.Node()
	driver := n.AddDRADriver(ctx, "deleted", "force-deleted", "unprepare-failed", "unprepare-hung", "never-ran", "created", "prepare-failed", "prepare-hung")
	pod := func(name string) *workload.Pod { return workload.New(name).ResourceClaim(name).On(n.Name) }
	ended := r.CreateWithClaims(ctx, pod("deleted"), pod("force-deleted"), pod("unprepare-failed"), pod("unprepare-hung"))
	r.Need(ctx, until.Ready(ended...))
	driver.Hang(ctx, "prepare-hung", "unprepare-hung")
	driver.Refuse(ctx, protocol.Prepare, protocol.Unprepare)
	r.Delete(ctx, "unprepare-failed")
	r.Delete(ctx, "unprepare-hung")
	r.Need(ctx, until.Refused(protocol.Prepare, r.CreateWithClaims(ctx, pod("prepare-failed"), pod("prepare-hung"), pod("never-ran"))...),
		until.Refused(protocol.Unprepare, "unprepare-failed", "unprepare-hung"))
	n.During(ctx, node.KubeletKill(), func() {
		driver.Refuse(ctx)
		r.CreateWithClaims(ctx, pod("created"))
		r.Delete(ctx, "deleted")
		r.DeleteWithGrace(ctx, "force-deleted", 0)
		r.DeleteWithGrace(ctx, "never-ran", 0)
	})
	r.AwaitFor(ctx, reconcilePeriod, until.Ready("created", "prepare-failed", "prepare-hung"), until.Gone(ended...), until.Called(protocol.Unprepare, append(ended, "never-ran")...))
	r.Mark(ctx, calls.Waited)
}
