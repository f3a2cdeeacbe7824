// Package nodesetup checks what a restarted kubelet says of its node, and sets up on it, since that decides which pods come and what they get.
package nodesetup

import (
	"context"
	"maps"
	"path"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
)

const (
	// No machine has pages of the one size, and nearly each has the other.
	oddPages, usualPages v1.ResourceName = "hugepages-3Mi", "hugepages-2Mi"
	// The facts that say which ResourceSlices there are.
	ownSlice, otherSlice = "own-slice", "other-slice"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "nodesetup.status-restored",
	Claim: "A restarted kubelet puts right the operating system, the architecture and the sizes of huge pages that its Node claims. " +
		"It deletes its node's stale ResourceSlices, and no others.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "kubelet-restart", Workers: 1, Takes: 15 * time.Second, Needs: history.Disposable,
	Cause: falsifyWhileDown,
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, fact := range []string{v1.LabelOSStable, v1.LabelArchStable, string(oddPages), string(usualPages), ownSlice, otherSlice} {
			j.Case(path.Base(fact), func(c *judge.Case) {
				c.Fault()
				want, falsified, after := c.Mark("true").Facts[fact], c.Mark("falsified").Facts[fact], c.Mark("restarted")
				if want == "" && falsified == "" {
					c.NotApplicable("this node has no " + fact)
				}
				c.Given(falsified != want || fact == otherSlice, "%s was not falsified", fact)
				c.Expect(after.Facts[fact] == want, "not-restored", judge.At(after.At), "After the restart, %s is %q; expected %q.", fact, after.Facts[fact], want)
			})
		}
	},
})

func falsifyWhileDown(ctx context.Context, r *framework.Run) {
	n, hasSlices := r.Node(), r.Node().Kubelet().AtLeast("1.34")
	slices := r.Client.ResourceV1().ResourceSlices()
	addSlice := func(name, node string) {
		if hasSlices {
			framework.CreateObject(ctx, r, slices, &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: r.Namespace + "." + name}, Spec: resourcev1.ResourceSliceSpec{
				Driver: "stale.podproof.io", NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
			}})
		}
	}
	look := func() map[string]string {
		object := n.Object(ctx)
		facts := map[string]string{v1.LabelOSStable: object.Labels[v1.LabelOSStable], v1.LabelArchStable: object.Labels[v1.LabelArchStable]}
		for _, pages := range []v1.ResourceName{oddPages, usualPages} {
			if amount, has := object.Status.Capacity[pages]; has {
				facts[string(pages)] = amount.String() + " in all"
			}
			if amount, has := object.Status.Allocatable[pages]; has {
				facts[string(pages)] += ", " + amount.String() + " allocatable"
			}
		}
		for _, name := range []string{ownSlice, otherSlice} {
			if _, err := slices.Get(ctx, r.Namespace+"."+name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
				framework.Must(err)
				facts[name] = "there"
			}
		}
		return facts
	}
	addSlice(otherSlice, r.Namespace)
	truth := look()
	r.Note(ctx, "true", truth)
	n.During(ctx, node.KubeletRestart(), func() {
		addSlice(ownSlice, n.Name)
		n.Falsify(ctx, func(object *v1.Node) {
			object.Labels[v1.LabelOSStable], object.Labels[v1.LabelArchStable] = "other", "other"
			for _, list := range []v1.ResourceList{object.Status.Capacity, object.Status.Allocatable} {
				list[oddPages] = resource.MustParse("9Mi")
				delete(list, usualPages)
			}
		})
		r.Note(ctx, "falsified", look())
	})
	n.NoteWhen(ctx, "restarted", look, func(facts map[string]string) bool { return maps.Equal(facts, truth) })
}
