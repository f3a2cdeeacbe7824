package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
)

func (t *trial) take(ctx context.Context, steps []scenario.Step) {
	for len(steps) > 0 && !t.missed {
		t.fireCrashPoint(ctx)
		step := t.withMirrorNames(steps[0])
		f, injects := step.Injects()
		switch steps = steps[1:]; {
		case step.Kubelet != "" || step.Partition != "" || step.Pressure != "":
			end := slices.IndexFunc(steps, func(s scenario.Step) bool { return s.Ends(step) })
			t.inject(ctx, f, steps[:end])
			steps = steps[end+1:]
		case step.CrashPoint != nil:
			t.setCrashPoint(ctx, step)
		case step.Fault == scenario.NoFault && t.meetsFault():
			t.awaitHeld(ctx)
			t.letGo()
		case step.Fault == scenario.NoFault:
		case step.Expect != nil:
			t.expect(ctx, step.Expect)
		case step.Exec != nil:
			t.exec(ctx, step.Exec)
		case step.KubeletSettings != nil:
			t.Node().Configure(ctx, node.KubeletSettings{Fields: step.KubeletSettings})
			t.flushed = false
			t.flush(ctx)
		case injects:
			t.inject(ctx, f, nil)
		case step.Wait != "":
			t.wait(ctx, step.Wait)
		default:
			t.flushed = false
			if err := t.act(ctx, step); !step.Optional || !apierrors.IsNotFound(err) && (step.Resize == nil || !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err)) {
				framework.Must(err)
			}
		}
	}
}

func (t *trial) flush(ctx context.Context) {
	if !t.flushed && !t.kubeletDown && !t.cutOff && !t.pressed {
		t.Node().Flush(ctx)
		t.flushed = true
	}
}

func (t *trial) act(ctx context.Context, s scenario.Step) (err error) {
	n := t.Node()
	switch {
	case s.Create != nil:
		t.create(ctx, *s.Create)
	case s.StaticPod != nil:
		t.addStaticPod(ctx, *s.StaticPod)
	case s.RemoveStaticPod != nil:
		t.noteRemoval("", s.RemoveStaticPod.Name)
		n.RemoveStaticPod(ctx, s.RemoveStaticPod.Name)
	case s.Delete != nil:
		t.noteRemoval(s.Delete.Kind, s.Delete.Name)
		err = t.clientFor(ctx, s.Delete.Kind, s.Delete.Name).Delete(ctx, s.Delete.Name, metav1.DeleteOptions{
			GracePeriodSeconds: s.Delete.GracePeriodSeconds, PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
	case s.Evict != nil:
		t.noteRemoval("", s.Evict.Name)
		err = t.Pods().EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: s.Evict.Name}})
	case s.Patch != nil:
		var patch appsv1.ReplicaSet // Every kind has its replicas in the same place.
		if _ = json.Unmarshal(s.Patch.With, &patch); patch.Spec.Replicas != nil {
			t.scaled[s.Patch.Kind+" "+s.Patch.Name] = int(*patch.Spec.Replicas)
			t.noteRemoval(s.Patch.Kind, s.Patch.Name)
		}
		_, err = t.clientFor(ctx, s.Patch.Kind, s.Patch.Name).Patch(ctx, s.Patch.Name, types.StrategicMergePatchType, s.Patch.With, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict})
	case s.Resize != nil:
		err = t.resize(ctx, s.Resize)
	case s.Label != nil:
		for key, value := range s.Label {
			n.SetLabel(ctx, key, value)
		}
		t.flush(ctx) // Until the kubelet has seen a label, it rejects pods that select it.
	case s.Taint != nil:
		n.SetTaint(ctx, s.Taint.Key, s.Taint.Value, s.Taint.Effect)
	case s.Probe != nil:
		n.SetProbes(ctx, s.Probe.Name, s.Probe.Container, workload.Answer(s.Probe.Answer), scenario.ActionOf(s.Probe.Kind))
	case !s.Optional && t.kubeletDown && !n.Alive(ctx, s.Exit.Name, s.Exit.Container):
		err = fmt.Errorf("container %s of pod %s is not running, and cannot start while the kubelet is down", s.Exit.Container, s.Exit.Name)
	case !s.Optional:
		started := until.Did(s.Exit.Name, s.Exit.Container, history.Start, 1, history.Moment{})
		if t.point != nil { // Its start may be what is held.
			framework.Must(t.watch(ctx, settleLimit, started.Met))
		}
		t.Need(ctx, started)
		n.Exit(ctx, s.Exit.Name, s.Exit.Container, int(s.Exit.Code))
	case n.Alive(ctx, s.Exit.Name, s.Exit.Container):
		n.AskToExit(ctx, s.Exit.Name, s.Exit.Container, int(s.Exit.Code))
	}
	return err
}

func (t *trial) resize(ctx context.Context, r *scenario.Resize) error {
	pod, err := t.Pods().Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	list := "initContainers"
	if slices.ContainsFunc(pod.Spec.Containers, func(c v1.Container) bool { return c.Name == r.Container }) {
		list = "containers"
	}
	change, err := json.Marshal(v1.Container{Name: r.Container, Resources: r.Resources})
	if err == nil {
		_, err = t.Pods().Patch(ctx, r.Name, types.StrategicMergePatchType, fmt.Appendf(nil, `{"spec": {%q: [%s]}}`, list, change), metav1.PatchOptions{}, "resize")
	}
	if apierrors.IsNotFound(err) && t.is(until.Pods("there", func(s history.State) bool { return !s.Deleted }, r.Name)) {
		return errors.New("this cluster cannot resize a pod in place; that takes 1.33")
	}
	return err
}

func (t *trial) is(c until.Condition) (met bool) {
	t.View(func(h *history.History) { met = c.Met(h) })
	return met
}
