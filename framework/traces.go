package framework

import (
	"context"

	"github.com/onsi/ginkgo/v2"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework/history"
)

// Traces says, for each pod that the node has something of, which of "cgroup", "folder" and "mount" it has.
func (n *Node) Traces(ctx context.Context, pods ...string) map[string]string {
	ginkgo.GinkgoHelper()
	uids := map[string]types.UID{}
	n.run.sync(ctx)
	n.run.View(func(h *history.History) {
		for _, pod := range pods {
			if s, seen := h.Pod(pod).States.Last(); seen {
				uids[pod] = s.UID
			}
		}
	})
	if len(uids) < len(pods) {
		ginkgo.Fail("a pod that the API never showed has no traces to look for")
	}
	found, err := n.inside.Traces(ctx, uids)
	Must(err)
	return found
}
