// Package document reads YAML and JSON as people save them, and says in which
// file, line and field a mistake is.
//
// Values are decoded by the libraries that kubectl and kind use. Those keep no
// lines, so a file is first parsed into the yaml library's nodes.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a file, far above real ones.
const (
	MaxSize = 4 << 20
	// MaxDepth bounds the nesting of lists and mappings.
	MaxDepth = 100
	// MaxValues bounds the memory of decoding, which takes over a kilobyte for each value.
	MaxValues = 1_000_000
	// MaxExpanded bounds the size of all that the aliases stand for.
	MaxExpanded = 16 << 20
	// valueCost is what a value counts for in that size, beyond its text.
	valueCost = 16
)

const nullTag, mergeTag = "!!null", "!!merge"

// Read returns the documents of a file that are not empty.
func Read(file string, in io.Reader) (documents []Node, err error) {
	content, err := io.ReadAll(io.LimitReader(in, MaxSize+1))
	if err == nil && len(content) > MaxSize {
		err = fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	}
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var hint error
	roots, isJSON := parseJSON(content)
	if !isJSON {
		hint = suspectLine(content)
		if roots, err = parseYAML(content); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %s", file, withLine(err, content)), hint)
		}
	}
	e := expander{file: file}
	for _, root := range roots {
		if root, err = e.expand(root, 0, false); err != nil {
			return nil, err
		}
		if root.Tag != nullTag {
			documents = append(documents, Node{file: file, yaml: root, hint: hint})
		}
	}
	return documents, nil
}

func parseYAML(content []byte) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// expander writes out a file's aliases and merges, so that any part can be decoded
// alone. kustomize's DeAnchor has no limits, and is quadratic in a mapping's size.
type expander struct {
	file string
	// values counts those of the file itself so far, and size is that of its aliases.
	values, size int
}

func (e *expander) expand(from *yaml.Node, depth int, inAlias bool) (*yaml.Node, error) {
	at := Node{file: e.file, yaml: from}
	if from.Kind == yaml.AliasNode {
		from, inAlias = from.Alias, true
	}
	if inAlias {
		e.size += len(from.Value) + valueCost
	} else {
		e.values++
	}
	switch {
	case e.values > MaxValues:
		return nil, at.Errorf("the file has more than the limit of %d values", MaxValues)
	case e.size > MaxExpanded:
		return nil, at.Errorf("the file's aliases, written out, pass the limit of %d MiB", MaxExpanded>>20)
	case depth > MaxDepth:
		return nil, at.Errorf("it is nested deeper than the limit of %d levels", MaxDepth)
	}
	to := &yaml.Node{Kind: from.Kind, Style: from.Style, Tag: from.Tag, Value: from.Value, Line: at.yaml.Line}
	if from.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		to.Style = yaml.DoubleQuotedStyle // Written out again, a block may lose its leading space.
	}
	for _, child := range from.Content {
		expanded, err := e.expand(child, depth+1, inAlias)
		if err != nil {
			return nil, err
		}
		to.Content = append(to.Content, expanded)
	}
	if to.Kind == yaml.MappingNode {
		return to, e.merge(to, depth == 0)
	}
	return to, nil
}

// merge refuses a key that is given twice with two meanings, and replaces each << with the fields that the mapping lacks.
func (e *expander) merge(mapping *yaml.Node, top bool) error {
	var own, sources []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.Tag == mergeTag && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case key.Tag == mergeTag:
			sources = append(sources, value)
		case lines[key.Value] > 0 && value.Kind == yaml.ScalarNode && !top && (Node{yaml: mapping}).child(key.Value).Value == value.Value:
			// Charts often give a label twice.
		case lines[key.Value] > 0:
			return Node{file: e.file, yaml: key, path: key.Value}.Errorf("it is given twice, first on line %d; is a --- missing?", lines[key.Value])
		default:
			own, lines[key.Value] = append(own, pair...), key.Line
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return Node{file: e.file, yaml: source, path: "<<"}.Errorf("only mappings can be merged")
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if key := pair[0]; lines[key.Value] == 0 {
				own, lines[key.Value] = append(own, pair...), key.Line
			}
		}
	}
	mapping.Content = own
	return nil
}
