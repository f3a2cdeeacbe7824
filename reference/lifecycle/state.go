package lifecycle

import "strings"

// States describes, in a few words for each, the containers of a pod as the model now has them. Containers
// that the rules would treat alike have the same words, so a search can tell what it has yet to see.
func (m *Model) States(pod string) (states []string) {
	p := m.byName[pod]
	if p == nil || p.status == nil {
		return nil
	}
	for _, k := range p.containers {
		words := []string{p.stage(), [...]string{regular: "container", plainInit: "init container", sidecar: "sidecar"}[k.role], k.stage()}
		if !k.restartsAfter(0) {
			words = append(words, map[bool]string{true: "restarts on failure", false: "does not restart"}[k.restartsAfter(1)])
		}
		if len(k.instances) > 1 {
			words = append(words, "has restarted")
		}
		states = append(states, strings.Join(words, ", "))
	}
	return states
}

func (p *pod) stage() string {
	switch {
	case p.gone:
		return "gone"
	case p.rejected:
		return "rejected"
	case p.deleted.happened() && !p.terminal():
		return "terminating"
	}
	return string(p.status.Phase)
}

func (k *container) stage() string {
	switch s := k.status; {
	case s == nil:
		return "no status"
	case s.State.Waiting != nil:
		return s.State.Waiting.Reason
	case s.State.Terminated != nil:
		return s.State.Terminated.Reason
	case !isStarted(s):
		return "starting"
	case !s.Ready:
		return "unready"
	}
	return "ready"
}
