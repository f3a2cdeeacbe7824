// Package document reads YAML and JSON as people save them, and says in which
// file, line and field a mistake is.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a file, far above real ones.
const (
	MaxSize = 4 << 20
	// MaxDepth bounds the nesting of lists and mappings.
	MaxDepth = 100
	// MaxExpanded bounds the size with every alias written out.
	MaxExpanded = 16 << 20
	// valueCost is what a value counts for in that size, beyond its text.
	valueCost = 16
)

const mergeKey = "<<"

// Read returns the documents of a file that are not empty.
func Read(file string, in io.Reader) ([]Node, error) {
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
	var documents []Node
	budget, spaces := MaxExpanded, checkSpaces(content)
	for decoder := yaml.NewDecoder(bytes.NewReader(separateJSON(content))); ; {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %s", file, strings.TrimPrefix(err.Error(), "yaml: ")), spaces)
		}
		root, err := Node{file: file, yaml: parsed.Content[0]}.expand(&budget, 0)
		if err != nil {
			return nil, err
		}
		if root.Tag != "!!null" {
			documents = append(documents, Node{file: file, yaml: root, spaces: spaces})
		}
	}
}

// separateJSON makes YAML documents of JSON values that follow each other, and keeps their lines.
func separateJSON(content []byte) []byte {
	var separated []byte
	for decoder, start := json.NewDecoder(bytes.NewReader(content)), int64(0); ; start = decoder.InputOffset() {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return separated
		} else if err != nil || value[0] != '{' {
			return content
		}
		lines := bytes.Count(content[start:decoder.InputOffset()-int64(len(value))], []byte("\n"))
		if start > 0 {
			lines = max(lines, 1)
		}
		separated = fmt.Appendf(separated, "%s--- %s", strings.Repeat("\n", lines), jsonString.ReplaceAllFunc(value, requote))
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// requote writes a JSON string without the escapes that YAML lacks.
func requote(quoted []byte) []byte {
	var text string
	_ = json.Unmarshal(quoted, &text) // The decoder has checked it.
	return strconv.AppendQuote(nil, text)
}

// expand returns a copy with no aliases, merges or comments.
func (n Node) expand(budget *int, depth int) (*yaml.Node, error) {
	from := n.yaml
	if from.Kind == yaml.AliasNode {
		from = from.Alias
	}
	if *budget -= len(from.Value) + valueCost; *budget < 0 {
		return nil, n.Errorf("with its aliases written out, the file passes the limit of %d MiB", MaxExpanded>>20)
	}
	if depth > MaxDepth {
		return nil, n.Errorf("it is nested deeper than the limit of %d levels", MaxDepth)
	}
	to := &yaml.Node{Kind: from.Kind, Style: from.Style, Tag: from.Tag, Value: from.Value, Line: n.yaml.Line}
	if from.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		to.Style = yaml.DoubleQuotedStyle // Written out again, a block may lose its leading space.
	}
	keys := map[string]int{}
	for i, child := range from.Content {
		if from.Kind == yaml.MappingNode && i%2 == 0 && child.Value != mergeKey {
			if first := keys[child.Value]; first > 0 {
				return nil, Node{file: n.file, yaml: child, path: child.Value}.Errorf("it is given twice, first on line %d; is a --- missing?", first)
			}
			keys[child.Value] = child.Line
		}
		expanded, err := Node{file: n.file, yaml: child}.expand(budget, depth+1)
		if err != nil {
			return nil, err
		}
		to.Content = append(to.Content, expanded)
	}
	if to.Kind == yaml.MappingNode {
		return to, n.merge(to, keys)
	}
	return to, nil
}

// merge replaces each << of a mapping with the fields that it brings, less those that the mapping has.
func (n Node) merge(mapping *yaml.Node, has map[string]int) error {
	pairs := mapping.Content
	mapping.Content = nil
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0].Value != mergeKey {
			mapping.Content = append(mapping.Content, pair...)
			continue
		}
		sources := []*yaml.Node{pair[1]}
		if pair[1].Kind == yaml.SequenceNode {
			sources = pair[1].Content
		}
		for _, source := range sources {
			if source.Kind != yaml.MappingNode {
				return Node{file: n.file, yaml: source, path: mergeKey}.Errorf("only mappings can be merged")
			}
			for field := range slices.Chunk(source.Content, 2) {
				if has[field[0].Value] == 0 {
					has[field[0].Value], mapping.Content = field[0].Line, append(mapping.Content, field...)
				}
			}
		}
	}
	return nil
}

// checkSpaces names the white space that YAML's errors hide, and editors too.
func checkSpaces(content []byte) error {
	if json.Valid(content) {
		return nil
	}
	number := 0
	for line := range bytes.Lines(content) {
		number++
		code, _, _ := bytes.Cut(line, []byte("#"))
		switch {
		case bytes.HasPrefix(bytes.TrimLeft(code, " "), []byte("\t")):
			return fmt.Errorf("line %d is indented with a tab; use spaces", number)
		case bytes.Contains(code, []byte("\u00a0")):
			return fmt.Errorf("line %d has a no-break space; use a plain one", number)
		}
	}
	return nil
}
