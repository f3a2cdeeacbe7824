package trial

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/scenario"
)

const (
	// A call is waited for as long as a garbage collection may take, and for much less if its step is optional.
	reachLimit, optionalReachLimit = 150 * time.Second, 10 * time.Second
)

// crashPoint is one that is set, and whose call has not been let go.
type crashPoint struct {
	framework.CrashPoints
	step scenario.Step
}

func (t *trial) setCrashPoint(ctx context.Context, step scenario.Step) {
	t.finishCrashPoint(ctx)
	t.point = &crashPoint{t.Node().SetCrashPoints(ctx, step.CrashPoint.CrashPoint), step}
}

// awaitHeld returns once the call is held, or has met its own fault. An optional one that does not come is given up.
func (t *trial) awaitHeld(ctx context.Context) {
	point, limit := t.point, reachLimit
	if point == nil {
		return
	}
	if point.step.Optional {
		limit = optionalReachLimit
	}
	reached := point.Reached().Met
	switch err := t.watch(ctx, limit, func(h *history.History) bool { return reached(h) }); {
	case wait.Interrupted(err) && ctx.Err() == nil && point.step.Optional:
		t.letGo()
	case wait.Interrupted(err) && ctx.Err() == nil:
		framework.Must(fmt.Errorf("in %s, no call came %s", limit, point.step.CrashPoint))
	default:
		framework.Must(err)
	}
}

// fireCrashPoint injects the crash point's own fault, if it has one and its call is held.
func (t *trial) fireCrashPoint(ctx context.Context) {
	if t.point == nil || t.point.step.CrashPoint.Fault == "" || t.kubeletDown || t.cutOff || !t.is(t.point.Reached()) {
		return
	}
	name := t.point.step.CrashPoint.Fault
	t.point.step.CrashPoint = &scenario.CrashPoint{CrashPoint: t.point.step.CrashPoint.CrashPoint}
	t.take(ctx, []scenario.Step{{Fault: name}})
}

func (t *trial) finishCrashPoint(ctx context.Context) {
	t.awaitHeld(ctx)
	t.fireCrashPoint(ctx)
}

// meetsFault reports whether a call is waiting for the next step that has a fault.
func (t *trial) meetsFault() bool { return t.point != nil && t.point.step.CrashPoint.Fault == "" }

func (t *trial) letGo() {
	if t.point != nil {
		t.point.Pass()
		t.point, t.flushed = nil, false
	}
}
