package sourceedit

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// layer orders the texts that go in at one place.
type layer int

const (
	closesWrap layer = iota
	followsStatement
	precedesStatement
	opensWrap
)

type insertion struct {
	at    token.Pos
	layer layer
	// depth orders wraps that open or close together, so that they nest.
	depth int
	text  string
}

// rewrite returns a file's source with the edits made. Statements for one place
// keep the order of their edits, and a later wrap goes around an earlier one.
func rewrite(name, source string, edits []Edit) (string, error) {
	file, err := parse(name, source)
	if err != nil {
		return "", err
	}
	insertions := missingImports(file, edits)
	for i, e := range edits {
		more, err := e.insertions(file, i, len(edits))
		if err != nil {
			return "", fmt.Errorf("cannot edit %s in %s: %w", e.fn.Name, name, err)
		}
		insertions = append(insertions, more...)
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.layer, b.layer), cmp.Compare(a.depth, b.depth))
	})

	var out strings.Builder
	copied := 0
	for _, in := range insertions {
		offset := int(in.at - file.FileStart)
		out.WriteString(source[copied:offset] + in.text)
		copied = offset
	}
	out.WriteString(source[copied:])
	if _, err := parse(name, out.String()); err != nil {
		return "", fmt.Errorf("the edits do not leave valid Go: %w", err)
	}
	return out.String(), nil
}

func parse(name, source string) (*ast.File, error) {
	return parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
}

// insertions returns the texts of the edit, which is at index among count.
func (e Edit) insertions(file *ast.File, index, count int) ([]insertion, error) {
	node, err := e.locate(file)
	if err != nil {
		return nil, err
	}
	statements := "\n" + e.Code + "\n"
	switch e.position {
	case atStart:
		return []insertion{{at: node.Pos() + 1, layer: followsStatement, text: statements}}, nil
	case before:
		return []insertion{{at: node.Pos(), layer: precedesStatement, text: statements}}, nil
	case after:
		return []insertion{{at: node.End(), layer: followsStatement, text: statements}}, nil
	}
	parts := strings.Split(e.Code, Hole)
	if len(parts) != 2 {
		return nil, fmt.Errorf("the code around %s needs exactly one %s", e.name, Hole)
	}
	width := int(node.End()-node.Pos())*count + index
	return []insertion{
		{at: node.Pos(), layer: opensWrap, depth: -width, text: "(" + parts[0]},
		{at: node.End(), layer: closesWrap, depth: width, text: parts[1] + ")"},
	}, nil
}

func missingImports(file *ast.File, edits []Edit) []insertion {
	imported := map[string]bool{}
	for _, spec := range file.Imports {
		if spec.Name == nil {
			imported[spec.Path.Value] = true
		}
	}
	var insertions []insertion
	for _, e := range edits {
		for _, path := range e.imports {
			if quoted := strconv.Quote(path); !imported[quoted] {
				imported[quoted] = true
				insertions = append(insertions, insertion{at: file.Name.End(), text: "\nimport " + quoted})
			}
		}
	}
	return insertions
}
