package trial

import (
	"context"
	"errors"
	"slices"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
)

func (t *trial) addStaticPod(ctx context.Context, o scenario.Object) {
	n := t.Node()
	if why := framework.UnlessStaticPods(ctx, n); why != "" {
		framework.Must(errors.New(why))
	}
	realize(o)
	t.MindPreemption(ctx, o.Pod())
	if slices.Contains(t.static, o.GetName()) {
		n.ChangeStaticPod(ctx, workload.From(o.Pod()))
		return
	}
	t.static = append(t.static, o.GetName())
	n.AddStaticPod(ctx, workload.From(o.Pod()))
}

// withMirrorNames has a step that names a static pod name its mirror, which ends in the node's name.
func (t *trial) withMirrorNames(s scenario.Step) scenario.Step {
	if name, state, ok := s.Wait.Pod(); ok && slices.Contains(t.static, name) {
		s.Wait = scenario.Wait(name + "-" + t.Node().Name + " " + state)
	}
	if name := s.Subject(); name != nil && slices.Contains(t.static, *name) {
		*name += "-" + t.Node().Name
	}
	return s
}
