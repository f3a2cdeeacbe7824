package document

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Node is a value in a file.
type Node struct {
	file, path string
	// yaml is the value, or if it is missing the nearest that is there.
	yaml    *yaml.Node
	missing bool
	// spaces names odd white space in the file, which may be what an error comes from.
	spaces error
}

// Errorf returns an error that names the node's file, line and field.
func (n Node) Errorf(format string, args ...any) error {
	where := fmt.Sprintf("%s: line %d: ", n.file, n.yaml.Line)
	if n.path != "" {
		where += n.path + ": "
	}
	return errors.Join(errors.New(where+fmt.Sprintf(format, args...)), n.spaces)
}

// Exists reports whether the file has the node, and not as null.
func (n Node) Exists() bool {
	return !n.missing && n.yaml.Tag != "!!null"
}

// Text returns the value of a scalar, or "".
func (n Node) Text() string {
	if !n.Exists() {
		return ""
	}
	return n.yaml.Value
}

// IsMapping reports whether the node has fields.
func (n Node) IsMapping() bool {
	return !n.missing && n.yaml.Kind == yaml.MappingNode
}

// At returns the node at a path such as spec.containers[0].name.
func (n Node) At(path string) Node {
	found := n
	for _, part := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		found = found.child(part)
	}
	found.path = strings.TrimPrefix(n.path+"."+path, ".")
	return found
}

func (n Node) child(name string) Node {
	for _, c := range n.children() {
		if c.name == name {
			return c.Node
		}
	}
	n.missing = true
	return n
}

// Without returns a mapping less one of its fields.
func (n Node) Without(field string) Node {
	less := *n.yaml
	less.Content = nil
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		if pair[0].Value != field {
			less.Content = append(less.Content, pair...)
		}
	}
	n.yaml = &less
	return n
}

// Items returns the items of a list.
func (n Node) Items() (items []Node) {
	for _, c := range n.children() {
		if n.yaml.Kind == yaml.SequenceNode {
			items = append(items, c.Node)
		}
	}
	return items
}

type child struct {
	Node
	// name is a key or an index, and line is where that stands.
	name string
	line int
}

func (n Node) children() (all []child) {
	for i, content := range n.yaml.Content {
		c := child{Node: Node{file: n.file, yaml: content, spaces: n.spaces}, line: content.Line}
		switch {
		case n.missing:
		case n.yaml.Kind == yaml.SequenceNode:
			c.name, c.path = strconv.Itoa(i), fmt.Sprintf("%s[%d]", n.path, i)
			all = append(all, c)
		case i%2 == 1:
			c.name, c.line = n.yaml.Content[i-1].Value, n.yaml.Content[i-1].Line
			c.path = strings.TrimPrefix(n.path+"."+c.name, ".")
			all = append(all, c)
		}
	}
	return all
}
