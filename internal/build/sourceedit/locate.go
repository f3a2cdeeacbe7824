package sourceedit

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// locate returns the body, statement or expression that the edit is placed by.
func (e Edit) locate(file *ast.File) (ast.Node, error) {
	body := findBody(file, e.fn.Name)
	if body == nil {
		return nil, errors.New("there is no such function")
	}
	if e.position == atStart {
		return body, nil
	}
	uses := findUses(file, body, e.name)
	switch {
	case e.nth == 0 && len(uses) != 1:
		return nil, fmt.Errorf("expected one use of %s, found %d", e.name, len(uses))
	case e.nth < 0 || e.nth > len(uses):
		return nil, fmt.Errorf("wanted use %d of %s, found %d", e.nth, e.name, len(uses))
	}
	found := uses[max(e.nth, 1)-1]
	if e.position != around {
		return innermostStatement(found), nil
	}
	if e.argument == 0 {
		return found.Node(), nil
	}
	call, ok := found.Node().(*ast.CallExpr)
	if !ok || e.argument < 0 || e.argument > len(call.Args) {
		return nil, fmt.Errorf("%s is not called with an argument %d", e.name, e.argument)
	}
	return call.Args[e.argument-1], nil
}

func findBody(file *ast.File, name string) *ast.BlockStmt {
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && QualifiedName(fn) == name {
			return fn.Body
		}
	}
	return nil
}

// QualifiedName returns a function's name, as Type.Method for a method.
func QualifiedName(fn *ast.FuncDecl) string {
	if fn.Recv != nil {
		// The first identifier is the type's, whatever surrounds it.
		for n := range ast.Preorder(fn.Recv.List[0].Type) {
			if receiver, ok := n.(*ast.Ident); ok {
				return receiver.Name + "." + fn.Name.Name
			}
		}
	}
	return fn.Name.Name
}

// findUses returns each mention of a whole name, or its call if it is called.
func findUses(file *ast.File, body *ast.BlockStmt, name string) (uses []inspector.Cursor) {
	within, _ := inspector.New([]*ast.File{file}).Root().FindNode(body)
	for c := range within.Preorder((*ast.SelectorExpr)(nil), (*ast.Ident)(nil)) {
		switch role := c.ParentEdgeKind(); {
		case role == edge.SelectorExpr_Sel || types.ExprString(c.Node().(ast.Expr)) != name:
		case role == edge.CallExpr_Fun:
			uses = append(uses, c.Parent())
		default:
			uses = append(uses, c)
		}
	}
	return uses
}

// innermostStatement returns the nearest one that stands in a list of statements, where another may go beside it.
func innermostStatement(c inspector.Cursor) ast.Node {
	for ; ; c = c.Parent() {
		switch c.Node().(type) {
		case *ast.CaseClause, *ast.CommClause:
		default:
			if slices.Contains([]edge.Kind{edge.BlockStmt_List, edge.CaseClause_Body, edge.CommClause_Body}, c.ParentEdgeKind()) {
				return c.Node()
			}
		}
	}
}
