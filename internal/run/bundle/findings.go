package bundle

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// required returns the specs of a version of the node profile, on each of the nodes.
func required(version int, nodes ...string) []testbed.Listing {
	specs := slices.DeleteFunc(testbed.Listings(), func(l testbed.Listing) bool { return !guarantee.Node.At(version).Runs(l.Guarantee, l.Spec) })
	return testbed.OnEachNode(specs, nodes)
}

// Judge derives the findings on some nodes from their histories in dir alone, by a version of the profile.
func Judge(dir artifacts.Dir, version int, nodes []string, troubled bool) Findings {
	return judge(dir, version, nodes, troubled, nil)
}

func judge(dir artifacts.Dir, version int, nodes []string, troubled bool, old *formatOne) Findings {
	f := Findings{Profile: Profile{Name: guarantee.Node, Version: version, Result: Success}, PowerCut: "none", Nodes: []Node{}}
	if troubled || len(nodes) == 0 {
		f.Profile.Result = Partial
	}
	var releases []string
	for _, name := range nodes {
		node := Node{Name: name, Result: Success, Guarantees: map[string]guarantee.Result{}, Skips: []Skip{}, KnownBugs: []KnownBug{}}
		var specs []report.Spec
		for _, l := range required(version, name) {
			h, spec := read(dir, l)
			specs, releases = append(specs, spec), append(releases, h.APIServer.Version)
			node.identify(l, h)
			node.noteSkips(l, h, spec)
			f.notePowerCuts(h)
		}
		rep := report.New(specs)
		old.limit(rep)
		node.noteResults(rep)
		if old == nil {
			node.noteWhatDidNotRun(dir, rep)
		}
		f.Nodes, f.Profile.Result = append(f.Nodes, node), worse(f.Profile.Result, node.Result)
	}
	slices.Sort(releases)
	releases = slices.DeleteFunc(slices.Compact(releases), func(r string) bool { return r == "" })
	if f.Kubernetes = strings.Join(releases, ", "); len(releases) > 1 {
		f.Profile.Result = worse(f.Profile.Result, Partial)
	}
	return f
}

// read judges a spec's history, provided that it is that spec's and that node's.
func read(dir artifacts.Dir, l testbed.Listing) (*history.History, report.Spec) {
	h, err := history.ReadFile(dir.History(l))
	elsewhere := slices.ContainsFunc(h.Kubelets, func(k history.Kubelet) bool { return k.Node != l.OnNode })
	if h.Guarantee != "" && (h.Guarantee != l.Guarantee.ID || h.Name() != l.Name() || elsewhere) {
		return &history.History{}, report.Unjudged(l.Guarantee.ID, l.Name(), "its file holds the history of another spec or node")
	}
	if err != nil {
		return h, dir.Judge(l.Guarantee.ID, l.Name())
	}
	return h, report.Judged(h, "")
}

// identify takes the node's account of itself from before any spec changed it.
// What came of another kubelet or machine says nothing of this one.
func (n *Node) identify(l testbed.Listing, h *history.History) {
	if len(h.Kubelets) == 0 {
		return
	}
	switch k := h.Kubelets[0]; {
	case n.Kubelet == "":
		n.Machine, n.Kubelet, n.KubeletDigest, n.FeatureGates = k.Machine, k.Version, k.Digest, k.Gates
	case n.Machine != k.Machine, n.Kubelet != k.Version, n.KubeletDigest != k.Digest, !maps.Equal(n.FeatureGates, k.Gates):
		n.Skips = append(n.Skips, Skip{Guarantee: l.Guarantee.ID, Spec: l.Spec.Name, Reason: "it ran on another kubelet or machine than the node's other specs"})
		n.Result = worse(n.Result, Partial)
	}
}

func (n *Node) noteSkips(l testbed.Listing, h *history.History, spec report.Spec) {
	skip := func(subCase, reason string, excused bool) {
		n.Skips = append(n.Skips, Skip{Guarantee: l.Guarantee.ID, Spec: l.Spec.Name, Case: subCase, Reason: reason, Excused: excused})
		if !excused {
			n.Result = worse(n.Result, Partial)
		}
	}
	// A history's word that its spec did not apply counts only if the release or a feature bears it out.
	if len(spec.Cases) == 0 {
		skip("", spec.Reason, spec.Result == guarantee.NotApplicable && l.Excused(h))
	}
	for _, c := range spec.Cases {
		if c.Result == guarantee.NotApplicable || c.Result == guarantee.Inconclusive {
			skip(c.Name, c.Reason, c.Result == guarantee.NotApplicable)
		}
	}
}

func (n *Node) noteResults(rep *report.Report) {
	n.Features = rep.Features
	for _, e := range rep.Guarantees {
		n.Guarantees[e.ID] = e.Result
		for _, bug := range e.KnownBugs {
			n.KnownBugs = append(n.KnownBugs, KnownBug{Guarantee: e.ID, ID: bug.ID, Link: bug.Link})
		}
	}
	switch rep.ExitCode() {
	case report.ExitViolated:
		n.Result = Failure
	case report.ExitNoVerdict:
		n.Result = Partial
	}
}

func (n *Node) noteWhatDidNotRun(dir artifacts.Dir, rep *report.Report) {
	for _, e := range rep.Guarantees {
		ran := slices.DeleteFunc(slices.Clone(e.Specs), func(s report.Spec) bool {
			_, err := os.Stat(dir.Path(report.HistoryPath(e.ID, s.Spec)))
			return err != nil
		})
		switch {
		case e.Result != guarantee.Inconclusive || e.Invariant:
		case len(ran) == 0:
			n.Guarantees[e.ID] = notRun
		case !slices.ContainsFunc(ran, func(s report.Spec) bool { return s.Result == guarantee.Inconclusive }):
			n.Guarantees[e.ID] = partlyRun
		}
	}
}

// notePowerCuts says "real" only if every one was.
func (f *Findings) notePowerCuts(h *history.History) {
	for _, fault := range h.Faults {
		switch {
		case fault.Name != string(guarantee.PowerCut) || !fault.Ended:
		case fault.Simulated || fault.Proof["boot.new"] == fault.Proof["boot.old"]:
			f.PowerCut = "simulated"
		case f.PowerCut == "none":
			f.PowerCut = "real"
		}
	}
}

func worse(a, b Result) Result {
	order := []Result{Success, Partial, Failure}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}
