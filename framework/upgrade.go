package framework

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/onsi/ginkgo/v2"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/node"
)

// usualFlips change how a kubelet runs pods, and no other gate or setting depends on them.
var usualFlips = []string{"EnvFiles", "KubeletEnsureSecretPulledImages", "MemoryQoS"}

// SwapKubelet restarts the kubelet as the second one, or as its own if it is that already. It needs history.SecondKubelet.
func (n *Node) SwapKubelet(ctx context.Context) {
	ginkgo.GinkgoHelper()
	if why := n.lacksSecondKubelet(ctx); why != "" {
		ginkgo.Fail(why)
	}
	before := n.kubelet.Digest
	n.toggle(ctx, fault.KubeletSwap, node.KubeletSettings{Program: target.SecondKubelet}, func() map[string]string {
		if n.kubelet.Digest == before {
			ginkgo.Fail("the second kubelet is the same program as the node's own")
		}
		return map[string]string{"kubelet.oldDigest": before, "kubelet.digest": n.kubelet.Digest}
	})
}

func (n *Node) lacksSecondKubelet(ctx context.Context) string {
	switch {
	case target.SecondKubelet == "":
		return "there is no second kubelet; name one with --upgrade-from"
	case !target.Allows(guarantee.KubeletBinary):
		return withoutConsent(guarantee.KubeletBinary)
	case target.SecondKubelet == target.Candidate:
		Must(awaitCandidate(ctx))
	}
	return ""
}

// FlipGates restarts the kubelet with some feature gates turned the other way. A second call turns them back.
func (n *Node) FlipGates(ctx context.Context) {
	ginkgo.GinkgoHelper()
	flipped := map[string]bool{}
	for _, gate := range n.gatesToFlip(ctx) {
		flipped[gate] = !n.kubelet.Gates[gate]
	}
	n.toggle(ctx, fault.GateFlip, node.KubeletSettings{FeatureGates: flipped}, func() map[string]string {
		proof := map[string]string{}
		for gate, want := range flipped {
			if proof[gate] = strconv.FormatBool(want); n.kubelet.Gates[gate] != want {
				ginkgo.Fail(fmt.Sprintf("the kubelet of %s does not report %s=%t", n.Name, gate, want))
			}
		}
		return proof
	})
}

func (n *Node) gatesToFlip(ctx context.Context) []string {
	ginkgo.GinkgoHelper()
	samples, err := scrape(ctx, n.run.Client, n.proxy("/metrics"), featureEnabled)
	Must(err)
	unlocked := map[string]bool{}
	for _, s := range samples {
		if stage := s.Metric["stage"]; stage != "" { // That of a gate which is stable is empty.
			unlocked[string(s.Metric["name"])] = true
		}
	}
	for _, gate := range target.FlipGates {
		if !unlocked[gate] {
			alike := slices.DeleteFunc(slices.Sorted(maps.Keys(unlocked)), func(other string) bool {
				return !strings.EqualFold(fmt.Sprintf("%.3s", gate), fmt.Sprintf("%.3s", other))
			})
			ginkgo.Fail(fmt.Sprintf("--flip-gate: kubelet %s has no feature gate %q that can be turned; those that begin alike are %s", n.kubelet.Version, gate, alike))
		}
	}
	gates := target.FlipGates
	if len(gates) == 0 {
		gates = slices.DeleteFunc(slices.Clone(usualFlips), func(gate string) bool { return !unlocked[gate] })
	}
	if len(gates) == 0 {
		ginkgo.Fail("this kubelet has none of the usual gates to turn; name one with --flip-gate")
	}
	return gates
}

// toggle makes a change to the kubelet, or takes back the one that the same fault has made.
func (n *Node) toggle(ctx context.Context, f fault.Fault, settings node.KubeletSettings, prove func() map[string]string) {
	ginkgo.GinkgoHelper()
	end := n.recordFault(ctx, node.FaultOf(f))
	if held := n.toggled[f.Name]; held == nil {
		n.toggled[f.Name] = n.configure(ctx, f, settings)
	} else {
		delete(n.toggled, f.Name)
		_, err := held.Release(ctx)
		Must(err)
		n.identifyKubelet(ctx, false)
	}
	end(prove())
}
