package scenario

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// flowWidth is the most values that are written on one line.
const flowWidth = 12

// YAML returns the scenario as a file that Load reads back. Like JSON, it cannot fail.
func (s Scenario) YAML() string {
	var root yaml.Node
	s.FormatVersion = s.LeastVersion()
	utilruntime.Must(yaml.Unmarshal(s.JSON(), &root))
	tidy(root.Content[0], 0)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	utilruntime.Must(encoder.Encode(&root))
	return out.String()
}

// tidy drops the fields that Go writes even when they are empty, and puts short
// values on one line. It returns how many values the node has.
func tidy(n *yaml.Node, depth int) (size int) {
	if n.Kind == yaml.ScalarNode {
		// These would not be text without their quotes, to Kubernetes' older YAML.
		if !slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(n.Value)) {
			n.Style = 0
		}
		return 1
	}
	if n.Kind == yaml.MappingNode {
		pairs := slices.DeleteFunc(slices.Collect(slices.Chunk(n.Content, 2)), func(pair []*yaml.Node) bool {
			return (pair[0].Value == "status" || pair[0].Value == "resources") && pair[1].Kind == yaml.MappingNode && len(pair[1].Content) == 0
		})
		n.Content = slices.Concat(pairs...)
	}
	for _, child := range n.Content {
		size += tidy(child, depth+1)
	}
	// A step keeps its dash and its word.
	if n.Style = 0; size <= flowWidth && depth > 2 {
		n.Style = yaml.FlowStyle
	}
	return size
}
