package workload

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// Hook adds an exec hook that journals its beginning, takes some time, and
// journals its answer. kind is history.PostStart or history.PreStop.
func Hook(kind history.Action, takes time.Duration, answer Answer) Option {
	if takes == 0 && answer == Pass {
		return HookRunning(kind)
	}
	return HookRunning(kind, program, protocol.Pause, takes.String(), string(answer))
}

// HookRunning is Hook with any command, whose exit code is the answer.
func HookRunning(kind history.Action, command ...string) Option {
	return func(c *v1.Container) {
		setHook(c, kind, &v1.LifecycleHandler{Exec: &v1.ExecAction{Command: append(hookPrefix(kind), command...)}})
	}
}

// HTTPHook adds a hook that the container journals and passes at once. As
// history.PostStart it races with the container's start, as any such hook does,
// and one that finds the port still closed fails with no line in the journal.
func HTTPHook(kind history.Action) Option {
	return func(c *v1.Container) {
		setHook(c, kind, &v1.LifecycleHandler{HTTPGet: &v1.HTTPGetAction{}})
		listenFor(c, kind, Pass)
	}
}

// HTTPHooksTake has the container wait before it answers an HTTPHook.
func HTTPHooksTake(takes time.Duration) Option {
	return func(c *v1.Container) { setEnv(c, protocol.HookTakesEnv, takes.String()) }
}

func hookPrefix(kind history.Action) []string {
	return []string{program, protocol.Hook, string(kind), "--"}
}

func setHook(c *v1.Container, kind history.Action, handler *v1.LifecycleHandler) {
	if c.Lifecycle == nil {
		c.Lifecycle = &v1.Lifecycle{}
	}
	switch kind {
	case history.PostStart:
		c.Lifecycle.PostStart = handler
	case history.PreStop:
		c.Lifecycle.PreStop = handler
	default:
		panic(fmt.Sprintf("%q is not a kind of hook", kind))
	}
}

// hookOf returns a container's hook of a kind, or nil.
func hookOf(c *v1.Container, kind history.Action) *v1.LifecycleHandler {
	switch {
	case c.Lifecycle != nil && kind == history.PostStart:
		return c.Lifecycle.PostStart
	case c.Lifecycle != nil && kind == history.PreStop:
		return c.Lifecycle.PreStop
	}
	return nil
}
