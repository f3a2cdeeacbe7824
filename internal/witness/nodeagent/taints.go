package nodeagent

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// untaintTimeout is short, because the run's faults are undone only once the agent has ended.
const untaintTimeout = 10 * time.Second

// tainted is part of a Node. As a patch, its version keeps it from overwriting someone else's change.
type tainted struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		Taints []json.RawMessage `json:"taints"`
	} `json:"spec"`
}

// untaint takes the run's taints off the node. It is refused unless the run may evict pods.
func (a *api) untaint(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, untaintTimeout)
	defer cancel()
	path := "/api/v1/nodes/" + a.Node
	return retry(ctx, func() error {
		var node tainted
		if err := a.call(ctx, path, nil, func(reply *json.Decoder) error { return reply.Decode(&node) }); err != nil {
			return err
		}
		before := len(node.Spec.Taints)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(whole json.RawMessage) bool {
			var taint struct{ Key string }
			return json.Unmarshal(whole, &taint) == nil && strings.HasPrefix(taint.Key, a.TaintPrefix)
		})
		patch, err := json.Marshal(node)
		if err != nil || len(node.Spec.Taints) == before {
			return err
		}
		return a.call(ctx, path, patch, nil)
	})
}
