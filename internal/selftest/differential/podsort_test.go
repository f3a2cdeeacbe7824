package differential

import (
	"fmt"
	"slices"
	"sort"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/kubelet/util/sliceutils"

	"github.com/podproof/podproof/reference/podsort"
)

func TestCreationTimeOrder(t *testing.T) {
	run(t, []string{"reordered", "tie", "no timestamp", "same second, other instant"}, func(c *trial) {
		pods := make([]*v1.Pod, c.IntN(16))
		for i := range pods {
			pods[i] = &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(c.IntN(100), "-", i)}, Spec: v1.PodSpec{Priority: new(c.Int32N(3))}}
			if !c.oneIn(10) {
				pods[i].CreationTimestamp = metav1.Unix(c.Int64N(10), c.Int64N(2))
			}
		}
		// sort.Sort is deterministic, so equal orders leave even ties alike.
		got, want := slices.Clone(pods), slices.Clone(pods)
		sort.Sort(podsort.PodsByCreationTime(got))
		sort.Sort(sliceutils.PodsByCreationTime(want))
		if !slices.Equal(got, want) {
			c.disagree(names(got), names(want), pods)
		}

		c.reach("reordered", !slices.Equal(pods, want))
		for i := 1; i < len(want); i++ {
			a, b := want[i-1].CreationTimestamp, want[i].CreationTimestamp
			c.reach("tie", a.Equal(&b))
			c.reach("no timestamp", a.IsZero())
			c.reach("same second, other instant", a.Unix() == b.Unix() && !a.Equal(&b))
		}
	})
}
