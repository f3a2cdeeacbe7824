package ownspec

import (
	"context"
	"errors"
	"io"
	"testing"

	_ "github.com/onsi/ginkgo/v2" // The ginkgo command passes its flags only to a package whose tests import this.
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "example.address-survives",
	Claim: "A pod keeps its IP address when the runtime restarts.",
	Reach: guarantee.WholeNode,
}, framework.Spec{
	Name: "runtime-restart", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		r.Start(ctx, workload.New("web").On(r.Node().Name))
		r.Node().Inject(ctx, node.RuntimeRestart())
		r.Node().Settle(ctx)
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{"web"}, func(c *judge.Case, pod *history.Pod) {
			before, after := c.StateAt(pod, c.Fault().Begin).Status.PodIP, c.Final(pod)
			c.Given(before != "", "the pod had no address before the restart")
			c.Expect(after.Status.PodIP == before, "address-changed", after, "The address went from %s to %q.", before, after.Status.PodIP)
		})
	},
})

// TestE2E runs the spec when --kubeconfig and --disrupt-nodes are given.
func TestE2E(t *testing.T) {
	err := framework.RunSuite(t)
	if errors.Is(err, framework.ErrNoCluster) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// TestTheJudgeCanFail needs no cluster, because a judge sees only a history.
func TestTheJudgeCanFail(t *testing.T) {
	web := func(address string) history.Record {
		return history.Record{Pod: &history.PodVersion{Metadata: metav1.ObjectMeta{Name: "web"}, Spec: &v1.PodSpec{}, Status: v1.PodStatus{PodIP: address}}}
	}
	for address, want := range map[string]guarantee.Result{"10.0.0.1": guarantee.Held, "10.0.0.2": guarantee.Violated} {
		w, err := history.NewWriter(io.Discard, history.Header{Guarantee: "example.address-survives", Spec: "runtime-restart"})
		if err != nil {
			t.Fatal(err)
		}
		for _, record := range []history.Record{
			web("10.0.0.1"),
			{Fault: &history.FaultStep{Name: "runtime-restart"}},
			{Fault: &history.FaultStep{Name: "runtime-restart", Ended: true, Proof: map[string]string{"containerd.newPID": "2"}}},
			web(address),
			{End: &history.End{}},
		} {
			if err := w.Write(record); err != nil {
				t.Fatal(err)
			}
		}
		if got := guarantee.Judge(w.History); got.Result != want {
			t.Errorf("with the address %s, the verdict is %+v, want %s", address, got, want)
		}
	}
}
