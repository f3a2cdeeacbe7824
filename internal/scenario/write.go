package scenario

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"
)

// flowWidth is the most values that are written on one line.
const flowWidth = 12

// YAML returns the scenario as a file that Load reads back.
func (s Scenario) YAML() ([]byte, error) {

	var root yaml.Node
	if err := yaml.Unmarshal(s.JSON(), &root); err != nil {
		return nil, err
	}
	tidy(root.Content[0], 0)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(&root)
	return out.Bytes(), err
}

// tidy drops the fields that Go writes even when they are empty, and puts short
// values on one line. It returns how many values the node has.
func tidy(n *yaml.Node, depth int) (size int) {
	if n.Kind == yaml.ScalarNode {
		// These would not be text without their quotes, to Kubernetes' older YAML.
		if !slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, string(bytes.ToLower([]byte(n.Value)))) {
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
