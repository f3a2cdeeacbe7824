package document

import (
	"cmp"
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
	secret  bool
	// hint names an odd line of the file, which may be what an error comes from.
	hint error
}

// Errorf returns an error that names the node's file, line and field.
func (n Node) Errorf(format string, args ...any) error {
	where := fmt.Sprintf("%s: line %d: ", n.file, n.yaml.Line)
	if n.path != "" {
		where += n.path + ": "
	}
	return errors.Join(errors.New(where+fmt.Sprintf(format, args...)), n.hint)
}

// Secret returns the node with its values kept out of errors.
func (n Node) Secret() Node {
	n.secret = true
	return n
}

// Exists reports whether the file has the node, and not as null.
func (n Node) Exists() bool {
	return !n.missing && n.yaml.Tag != nullTag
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

func (n Node) isList() bool {
	return !n.missing && n.yaml.Kind == yaml.SequenceNode
}

// At returns the node at a path such as spec.containers[0].name.
func (n Node) At(path string) Node {
	n = n.with(path, n.yaml)
	for _, part := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		child := n.child(part)
		n.yaml, n.missing = cmp.Or(child, n.yaml), child == nil
	}
	return n
}

// Field is At for one name, which may have dots in it.
func (n Node) Field(name string) Node {
	child := n.child(name)
	n = n.with(name, cmp.Or(child, n.yaml))
	n.missing = child == nil
	return n
}

// with returns a value that stands at a path below the node.
func (n Node) with(path string, value *yaml.Node) Node {
	n.path, n.yaml = strings.TrimPrefix(n.path+"."+path, "."), value
	return n
}

func (n Node) child(name string) *yaml.Node {
	if i, err := strconv.Atoi(name); err == nil && n.isList() && i >= 0 && i < len(n.yaml.Content) {
		return n.yaml.Content[i]
	}
	for i := 0; n.IsMapping() && i < len(n.yaml.Content); i += 2 {
		if n.yaml.Content[i].Value == name {
			return n.yaml.Content[i+1]
		}
	}
	return nil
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
	for i := 0; n.isList() && i < len(n.yaml.Content); i++ {
		items = append(items, Node{file: n.file, path: fmt.Sprintf("%s[%d]", n.path, i), yaml: n.yaml.Content[i], hint: n.hint, secret: n.secret})
	}
	return items
}
