package candidate

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
)

// position says where an edit's code goes.
type position int

const (
	atStart    position = iota // first in the function
	beforeCall                 // before the statement that makes the call
	afterCall                  // after it
)

// edit inserts statements into a function. It finds its place by names alone,
// so it needs no copy of the code around it.
type edit struct {
	file     string
	function string
	position position
	call     string
	code     string
}

// apply makes the edit to the file under root.
func (e edit) apply(root string) error {
	path := filepath.Join(root, e.file)
	source, err := os.ReadFile(path)
	if err == nil {
		source, err = e.insert(source)
	}
	if err != nil {
		return fmt.Errorf("cannot edit %s in %s: %w", e.function, e.file, err)
	}
	return os.WriteFile(path, source, 0o644)
}

func (e edit) insert(source []byte) ([]byte, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, e.file, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var places []token.Pos
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Name.Name == e.function && fn.Body != nil {
			places = append(places, e.places(fn.Body)...)
		}
	}
	if len(places) != 1 {
		wanted := "function of that name"
		if e.position != atStart {
			wanted = "call of " + e.call
		}
		return nil, fmt.Errorf("expected one %s, found %d", wanted, len(places))
	}
	return slices.Insert(source, files.Position(places[0]).Offset, []byte("\n"+e.code+"\n")...), nil
}

func (e edit) places(body *ast.BlockStmt) []token.Pos {
	if e.position == atStart {
		return []token.Pos{body.Lbrace + 1}
	}
	var places []token.Pos
	ast.PreorderStack(body, nil, func(n ast.Node, parents []ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok && types.ExprString(call.Fun) == e.call {
			statement := innermostStatement(parents)
			if e.position == beforeCall {
				places = append(places, statement.Pos())
			} else {
				places = append(places, statement.End())
			}
		}
		return true
	})
	return places
}

// innermostStatement returns the last of parents that stands directly in a
// block or a case, where another statement may go beside it.
func innermostStatement(parents []ast.Node) ast.Node {
	for i := len(parents) - 1; i > 1; i-- {
		switch parents[i-1].(type) {
		case *ast.BlockStmt, *ast.CaseClause, *ast.CommClause:
			return parents[i]
		}
	}
	return parents[1]
}
