package workload

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/witness/protocol"
)

var probesAndHooks = []history.Action{history.StartupProbe, history.ReadinessProbe, history.LivenessProbe, history.PostStart, history.PreStop}

// Journaled says, from a recorded container alone, which of its actions are in the
// journal whether they pass or fail: history.Start, which stands for its SIGTERM
// and exit too, and then its probes and hooks. A TCP probe is never among them.
// It is nil for a container that is not of this package, in any release.
func Journaled(c *v1.Container) []history.Action {
	if c.Name == "" || getEnv(c, protocol.ContainerEnv) != c.Name ||
		!slices.ContainsFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.MountPath == mountPath }) {
		return nil
	}
	actions := []history.Action{history.Start}
	for _, kind := range probesAndHooks {
		if l, listens := listenerOf(c, kind); listens && l.Speaks != protocol.TCP || execJournals(c, kind) {
			actions = append(actions, kind)
		}
	}
	return actions
}

func execJournals(c *v1.Container, kind history.Action) bool {
	if probe := probeOf(c, kind); probe != nil && probe.Exec != nil {
		// This holds of the shell scripts in old histories too.
		return slices.Contains(probe.Exec.Command, string(kind))
	}
	hook, prefix := hookOf(c, kind), hookPrefix(kind)
	return hook != nil && hook.Exec != nil && len(hook.Exec.Command) >= len(prefix) && slices.Equal(hook.Exec.Command[:len(prefix)], prefix)
}
