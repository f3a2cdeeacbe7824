package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// parseJSON returns the values of a file that is JSON throughout. The yaml
// library cannot read values in a row, nor every escape that JSON has.
func parseJSON(content []byte) (roots []*yaml.Node, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	for line, offset := 1, int64(0); len(open) <= MaxDepth; offset = decoder.InputOffset() {
		token, err := decoder.Token()
		if err != nil {
			return open[0].Content, errors.Is(err, io.EOF) && len(open) == 1 && utf8.Valid(content)
		}
		line += bytes.Count(content[offset:decoder.InputOffset()], []byte("\n"))
		parent, n := open[len(open)-1], &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			n.Kind, open = yaml.MappingNode, append(open, n)
		case json.Delim('['):
			n.Kind, open = yaml.SequenceNode, append(open, n)
		case nil:
			n.Tag, n.Value = nullTag, "null"
		default:
			n.Value = fmt.Sprint(token)
		}
		if _, isText := token.(string); isText {
			n.Style = yaml.DoubleQuotedStyle
		}
		parent.Content = append(parent.Content, n)
	}
	return nil, false
}
