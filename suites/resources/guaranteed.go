package resources

import (
	"context"
	"slices"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
)

// guaranteed names the pods of that QoS class, and leftOut the mark that says that the node may refuse to resize them.
const guaranteed, leftOut = "guaranteed", "guaranteed-left-out"

// resizedHere returns those of some pods that the node must be able to resize.
func resizedHere(ctx context.Context, r *framework.Run, pods []string) []string {
	if s := r.Node().Settings(ctx); s != nil && string(s["cpuManagerPolicy"]) != `"static"` && string(s["memoryManagerPolicy"]) != `"Static"` {
		return pods
	}
	r.Mark(ctx, leftOut)
	r.View(func(h *history.History) { pods = judgedHere(h, pods) })
	return pods
}

func judgedHere(h *history.History, pods []string) []string {
	_, left := h.Mark(leftOut)
	return slices.DeleteFunc(slices.Clone(pods), func(pod string) bool { return left && pod == guaranteed })
}

func noteLeftOut(c *judge.Case, h *history.History) {
	if _, left := h.Mark(leftOut); left {
		c.Note("no Guaranteed pod was resized, since the kubelet may have a static policy for CPUs or memory")
	}
}
