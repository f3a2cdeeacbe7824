package runtime

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

const (
	runtimeConfig, streamContainers = "RuntimeConfig", "StreamContainers"
	streamingGate                   = "CRIListStreaming"
	// warning is the metric by which a kubelet says that a later release will not work with its runtime.
	warning = "\nkubelet_cri_losing_support{"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "runtime.older-runtime",
	Claim: "A kubelet that restarts beside a runtime which lacks the newer calls falls back on the older ones, and keeps its pods. " +
		"It reports a runtime that will lose support, and no other.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "kubelet-restart", Workers: 1, Takes: 15 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings},
	Cause: func(ctx context.Context, r *framework.Run) {
		n, settings := r.Node(), node.KubeletSettings{}
		if _, known := n.Kubelet().Gates[streamingGate]; known {
			settings.FeatureGates = map[string]bool{streamingGate: true}
		}
		note := func(name string) {
			r.Note(ctx, name, map[string]string{"warns": strconv.FormatBool(strings.Contains(string(n.Page(ctx, "/metrics")), warning))})
		}
		n.AddRuntimeProxy(ctx, settings)
		r.Start(ctx, workload.New("web").On(n.Name))
		note("own")
		n.During(ctx, node.KubeletRestart(), func() {
			n.SetRuntimeLacking(ctx, runtimeConfig, streamContainers, "StreamPodSandboxes", "StreamImages")
		})
		n.Exit(ctx, "web", workload.Main, 1)
		r.Await(ctx, until.Running("web", workload.Main, 1))
		note("older")
	},
	Judge: func(j *judge.Judge, h *history.History) {
		lacked := func(method string, by history.Moment) bool {
			return slices.ContainsFunc(h.Calls, func(c history.Call) bool { return c.Method == method && c.Error == "Unimplemented" && c.At.Before(by) })
		}
		j.EachPod([]string{"web"}, func(c *judge.Case, pod *history.Pod) {
			last := c.Mark("older")
			s := c.StateAt(pod, last.At)
			c.Given(!c.Kubelet(s).Gates[streamingGate] || lacked(streamContainers, last.At), "the kubelet never asked for a stream")
			c.Keeps(pod, lifecycle.ContainersKept, lifecycle.NoUnexplained)
			c.Expect(s.Container(workload.Main).RestartCount == 1, "no-fallback", s, "The container of pod %q exited, and the kubelet has not restarted it.", pod.Name)
		})
		for _, runtime := range []string{"own", "older"} {
			j.Case("warning-"+runtime, func(c *judge.Case) {
				found := c.Mark(runtime)
				if !c.Kubelet(c.Final(c.Pod("web"))).AtLeast("1.34") {
					c.NotApplicable("the metric came with 1.34")
				}
				want := strconv.FormatBool(runtime == "older" || lacked(runtimeConfig, found.At))
				c.Expect(found.Facts["warns"] == want, "wrong-warning", judge.At(found.At), "The runtime lacks %s: %s. The kubelet warns: %s.", runtimeConfig, want, found.Facts["warns"])
			})
		}
	},
})
