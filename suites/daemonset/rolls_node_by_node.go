package daemonset

import (
	"context"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "daemonset.rolls-node-by-node",
	Claim:        "A rolling update replaces the pod of every node, one node at a time, and each pod has the hash of its ControllerRevision.",
	ControlPlane: true,
}, framework.Spec{
	Name: "two-nodes", Workers: 2,
	Cause: func(ctx context.Context, r *framework.Run) {
		createDaemonAsDescribed(ctx, r, workload.New("daemon").With(onEither(r.Nodes)))
		r.Need(ctx, bothRun("running", func(history.State) bool { return true }))
		noteRevisions(ctx, r, "first")
		update(ctx, r, "daemon")
		r.Await(ctx, bothRun("updated", updated))
		noteRevisions(ctx, r, "second")
	},
	Judge: func(j *judge.Judge, h *history.History) {
		for i, mark := range []string{"first", "second"} {
			j.Case(mark+"-revision", func(c *judge.Case) { expectRevision(c, h, c.Mark(mark), i+1) })
		}
		j.Case("one-at-a-time", func(c *judge.Case) {
			began := c.Mark("first").At
			for _, pod := range h.Pods {
				for _, s := range pod.States.After(began) {
					available := daemonPods(h, "daemon", s.At).Where(func(s history.State) bool { return s.Ready() && s.DeletionTimestamp == nil })
					c.Expect(len(available) > 0, "both-unavailable", s, "With maxUnavailable 1, neither node has a Ready daemon pod.")
				}
			}
		})
	},
})

func onEither(nodes []*framework.Node) func(*v1.Pod) {
	either := &v1.NodeSelector{}
	for _, n := range nodes {
		name := v1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: v1.NodeSelectorOpIn, Values: []string{n.Name}}
		either.NodeSelectorTerms = append(either.NodeSelectorTerms, v1.NodeSelectorTerm{MatchFields: []v1.NodeSelectorRequirement{name}})
	}
	return func(p *v1.Pod) {
		p.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: either}}
	}
}

func bothRun(what string, match func(history.State) bool) until.Condition {
	return until.That("both daemon pods are "+what, func(h *history.History) bool {
		pods := daemonPods(h, "daemon", h.Last)
		return len(pods) == 2 && len(pods.Where(func(s history.State) bool { return match(s) && running(h, s) })) == 2
	})
}

// noteRevisions notes the hash of each ControllerRevision, by its number.
func noteRevisions(ctx context.Context, r *framework.Run, mark string) {
	revisions, err := r.Client.AppsV1().ControllerRevisions(r.Namespace).List(ctx, metav1.ListOptions{})
	framework.Must(err)
	hashes := map[string]string{}
	for _, revision := range revisions.Items {
		hashes[strconv.FormatInt(revision.Revision, 10)] = revision.Labels[appsv1.DefaultDaemonSetUniqueLabelKey]
	}
	r.Note(ctx, mark, hashes)
}

func expectRevision(c *judge.Case, h *history.History, mark history.Mark, revision int) {
	hash, pods := mark.Facts[strconv.Itoa(revision)], daemonPods(h, "daemon", mark.At)
	c.Expect(hash != "" && len(mark.Facts) == revision, "wrong-revisions", judge.At(mark.At),
		"The DaemonSet should have the revisions 1 to %d, and has %v.", revision, mark.Facts)
	c.Expect(len(pods) == 2 && pods[0].Spec.NodeName != pods[1].Spec.NodeName, "wrong-pod-count", judge.At(mark.At),
		"The DaemonSet should have a pod on each of its two nodes, and has %d pods.", len(pods))
	for _, s := range pods {
		have := s.Labels[appsv1.DefaultDaemonSetUniqueLabelKey]
		c.Expect(s.Ready() && have == hash, "not-updated", s, "Pod %q should be Ready with the hash %q of revision %d, and has %q.", s.Name, hash, revision, have)
	}
}
