package trial

import (
	"context"
	"errors"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/reference/lifecycle"
)

var pressures = map[fault.Fault]v1.NodeConditionType{
	fault.MemoryPressure: v1.NodeMemoryPressure, fault.DiskPressure: v1.NodeDiskPressure, fault.PIDPressure: v1.NodePIDPressure,
}

// inject takes the steps of meanwhile while the fault is in force.
func (t *trial) inject(ctx context.Context, f fault.Fault, meanwhile []scenario.Step) {
	n, letGo := t.Node(), func() {}
	if t.meetsFault() {
		t.awaitHeld(ctx)
		letGo = t.letGo
	}
	if t.point == nil && f == fault.CallFailure {
		return // Its crash point was optional, and was not reached.
	}
	if cuts := f.Effect == lifecycle.CutsPower || scenario.New(meanwhile...).HasEffect(lifecycle.CutsPower); cuts && !t.cutOff {
		// A cut proves itself by what it kills, and the scenario's pods may all have ended.
		t.Start(ctx, t.ownPod("power-cut"))
	}
	switch {
	case f == fault.KubeletSwap:
		n.SwapKubelet(ctx)
	case f == fault.GateFlip:
		n.FlipGates(ctx)
	case f == fault.UnsyncedPowerCut:
		n.Inject(ctx, n.UnsyncedPowerCut())
	case pressures[f] != "":
		n.UnderPressure(ctx, pressures[f], func() {
			t.pressed = true
			t.take(ctx, meanwhile)
			t.pressed = false
		})
	case f == fault.CallFailure:
		n.During(ctx, n.CallFailure(), letGo)
	case f.Effect == lifecycle.CutsPower:
		n.Inject(ctx, node.FaultOf(f))
	default:
		n.During(ctx, node.FaultOf(f), func() {
			letGo()
			t.whileDown(ctx, f, meanwhile)
		})
	}
	if letGo(); f.Effect == lifecycle.ShutsDown {
		t.awaitAdmission(ctx)
	}
	t.flushed = false
	t.flush(ctx)
	t.Mark(ctx, "back")
}

func (t *trial) whileDown(ctx context.Context, f fault.Fault, steps []scenario.Step) {
	down := &t.kubeletDown
	if f == fault.Partition {
		down = &t.cutOff
	}
	t.Mark(ctx, "down")
	*down = true
	t.take(ctx, steps)
	*down = false
}

// awaitAdmission waits until the kubelet has heard that the shutdown is off, and so takes pods again.
func (t *trial) awaitAdmission(ctx context.Context) {
	for began := time.Now(); time.Since(began) < settleLimit; {
		name := t.Create(ctx, t.ownPod("after-shutdown"))[0]
		t.Need(ctx, until.Decided(name))
		if t.is(until.Ready(name)) {
			t.Delete(ctx, name)
			return
		}
		t.NextSecond(ctx)
	}
	framework.Must(errors.New("the kubelet takes no pods, although the shutdown was called off"))
}
