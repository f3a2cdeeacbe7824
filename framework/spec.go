// Package framework is what specs stand on. A spec causes things through a Run,
// a recorder writes down what happened, and a pure function judges the history.
package framework

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	e2e "k8s.io/kubernetes/test/e2e/framework"
	admissionapi "k8s.io/pod-security-admission/api"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// slow is the duration from which a spec is labelled Slow.
const slow = 45 * time.Second

// Spec is one way of exercising a guarantee.
type Spec struct {
	Name string
	// Workers is how many nodes the spec has to itself, as Run.Nodes.
	Workers int
	// Gates, if not nil, puts a kubelet with the priority gates on those nodes,
	// and sets these.
	Gates map[string]bool
	// Hazards are the ways the spec can harm other people's pods. It may use no
	// others. Gates implies guarantee.KubeletSettings.
	Hazards []guarantee.Hazard
	// Takes is roughly how long a long spec runs. The longer start first.
	Takes time.Duration
	// Waits is how much of that is spent on Kubernetes' own timers, on any machine.
	Waits time.Duration
	// Unless, if set, says why the spec does not apply to a cluster, or "".
	Unless func(apiServer history.Component) string
	// UnlessNode does the same for the spec's first node.
	UnlessNode func(ctx context.Context, n *Node) string
	// Needs is an optional feature without which the spec does not apply to that node.
	// Unlike with UnlessNode, a profile still has a verdict then.
	Needs history.Feature
	// Cause makes things happen. It judges nothing: if it fails, the result is
	// inconclusive.
	Cause func(ctx context.Context, r *Run)
	Judge judge.Func
	// Uncertified leaves the spec out of the node profile. Bundles that were made
	// without a spec would stop verifying if the profile came to require it.
	Uncertified bool
}

// Guarantee adds a guarantee to the catalogue and its specs to the Ginkgo
// suite. Call it at the top level of a file, as in `var _ = Guarantee(...)`.
func Guarantee(g guarantee.Guarantee, specs ...Spec) bool {
	entry := guarantee.Entry{Guarantee: g}
	for _, spec := range specs {
		entry.Specs = append(entry.Specs, guarantee.Spec{Name: spec.Name, Candidate: spec.Gates != nil, Uncertified: spec.Uncertified, Hazards: spec.hazards(), Unless: spec.Unless, Needs: spec.Needs, Judge: spec.Judge})
	}
	guarantee.Register(entry)
	listings := make([]testbed.Listing, len(specs))
	for i, spec := range specs {
		listings[i] = testbed.Listing{Guarantee: entry, Spec: entry.Specs[i], Labels: spec.labels(g), Workers: spec.Workers, Takes: spec.Takes, Waits: spec.Waits}
		testbed.Register(listings[i])
	}

	return ginkgo.Describe(g.ID, func() {
		if suite, _ := ginkgo.GinkgoConfiguration(); g.OwnProfile() != "" && !testbed.Names(g.Area(), append([]string{suite.LabelFilter}, suite.FocusStrings...)) {
			return // A full node, or a long wait, has to be asked for by name, under `go test` too.
		}
		f := e2e.NewFramework(g.Area(), e2e.Options{ClientQPS: 200, ClientBurst: 400}, nil)
		// The journal is a hostPath volume.
		f.NamespacePodSecurityLevel = admissionapi.LevelPrivileged
		for i, spec := range specs {
			priority := ginkgo.SpecPriority(listings[i].Urgency())
			if target.Shuffle {
				priority = 0
			}
			if spec.Gates != nil && target.CandidateOutcome != "" {
				priority -= ginkgo.SpecPriority(time.Hour.Seconds()) // They would keep the other specs waiting for their kubelet.
			}
			if slices.Contains(target.First, listings[i].Text()) {
				priority += ginkgo.SpecPriority(time.Hour.Seconds())
			}
			turns := listings[i : i+1]
			if target.EachNode {
				turns = testbed.OnEachNode(turns, target.Names())
			}
			for _, l := range turns {
				ginkgo.It(l.Name(), ginkgo.Label(l.Labels...), priority, func(ctx context.Context) {
					conclude(g, exercise(ctx, f, l, spec))
				})
			}
		}
	})
}

func (s Spec) hazards() []guarantee.Hazard {
	if s.Gates == nil {
		return s.Hazards
	}
	return append(slices.Clone(s.Hazards), guarantee.KubeletSettings)
}

func (s Spec) labels(g guarantee.Guarantee) []string {
	labels := []string{g.Area()}
	if g.Reach > guarantee.OwnPods {
		labels = append(labels, "Disruptive")
	}
	if s.Takes >= slow {
		labels = append(labels, "Slow")
	}
	if s.Gates != nil {
		labels = append(labels, "Candidate")
	}
	return labels
}

// conclude tells Ginkgo the verdict. Only a guarantee that held, with no
// invariant violated, is a pass.
func conclude(g guarantee.Guarantee, h *history.History) {
	spec := report.Judged(h, "")
	rep := report.New([]report.Spec{spec})
	gomega.Expect(rep.Count(guarantee.Violated)+rep.Count(guarantee.Inconclusive)).To(gomega.BeZero(), "%s", rep.Summary(""))
	if spec.Result != guarantee.Held {
		ginkgo.Skip(fmt.Sprintf("%s: %s\n%s", spec.Result, g.ID, report.Explain(spec.Verdict)))
	}
}
