package lifecycle

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/podproof/podproof/reference/internal/taints"
)

func samePlacement(a, b *NodeStatus) bool {
	return maps.Equal(a.Labels, b.Labels) && slices.EqualFunc(a.Taints, b.Taints, func(x, y v1.Taint) bool { return x.MatchTaint(&y) && x.Value == y.Value })
}

// selects reports whether the pod's node selector and required affinity match a node.
func (p *pod) selects(n *NodeStatus) bool {
	matches := func(terms []v1.NodeSelectorRequirement, values labels.Set) bool {
		return !slices.ContainsFunc(terms, func(t v1.NodeSelectorRequirement) bool {
			r, err := labels.NewRequirement(t.Key, operators[t.Operator], t.Values)
			return err != nil || !r.Matches(values)
		})
	}
	return labels.SelectorFromValidatedSet(p.spec.selector).Matches(labels.Set(n.Labels)) &&
		(p.spec.affinity == nil || slices.ContainsFunc(p.spec.affinity.NodeSelectorTerms, func(t v1.NodeSelectorTerm) bool {
			byName := !slices.ContainsFunc(t.MatchFields, func(f v1.NodeSelectorRequirement) bool {
				return slices.Contains(f.Values, n.Name) != (f.Operator == v1.NodeSelectorOpIn)
			})
			return len(t.MatchExpressions)+len(t.MatchFields) > 0 && byName && matches(t.MatchExpressions, n.Labels)
		}))
}

var operators = map[v1.NodeSelectorOperator]selection.Operator{
	v1.NodeSelectorOpIn: selection.In, v1.NodeSelectorOpNotIn: selection.NotIn, v1.NodeSelectorOpExists: selection.Exists,
	v1.NodeSelectorOpDoesNotExist: selection.DoesNotExist, v1.NodeSelectorOpGt: selection.GreaterThan, v1.NodeSelectorOpLt: selection.LessThan,
}

// repelledBy reports whether a node has a NoExecute taint that the pod does not tolerate. The kubelet minds no other kind.
func (p *pod) repelledBy(n *NodeStatus) bool {
	return slices.ContainsFunc(n.Taints, func(taint v1.Taint) bool {
		return taint.Effect == v1.TaintEffectNoExecute && !taints.Tolerated(taint, p.spec.tolerations)
	})
}
