package sourceedit

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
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
	uses := findUses(body, e.name)
	switch {
	case e.nth == 0 && len(uses) != 1:
		return nil, fmt.Errorf("expected one use of %s, found %d", e.name, len(uses))
	case e.nth < 0 || e.nth > len(uses):
		return nil, fmt.Errorf("wanted use %d of %s, found %d", e.nth, e.name, len(uses))
	}
	found := uses[max(e.nth, 1)-1]
	if e.position != around {
		return found.statement, nil
	}
	if e.argument == 0 {
		return found.expression, nil
	}
	call, ok := found.expression.(*ast.CallExpr)
	if !ok || e.argument < 0 || e.argument > len(call.Args) {
		return nil, fmt.Errorf("%s is not called with an argument %d", e.name, e.argument)
	}
	return call.Args[e.argument-1], nil
}

func findBody(file *ast.File, name string) *ast.BlockStmt {
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && qualifiedName(fn) == name {
			return fn.Body
		}
	}
	return nil
}

func qualifiedName(fn *ast.FuncDecl) string {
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

// use is one mention of a name.
type use struct {
	// expression is the name, or its call.
	expression ast.Expr
	statement  ast.Stmt
}

func findUses(body *ast.BlockStmt, name string) []use {
	var uses []use
	ast.PreorderStack(body, nil, func(n ast.Node, parents []ast.Node) bool {
		if len(parents) == 0 {
			return true
		}
		parent := parents[len(parents)-1]
		if expression := asName(n, parent); expression != nil && types.ExprString(expression) == name {
			if call, ok := parent.(*ast.CallExpr); ok && call.Fun == expression {
				expression = call
			}
			uses = append(uses, use{expression, innermostStatement(parents)})
		}
		return true
	})
	return uses
}

// asName returns n if it is a whole name, and not the last part of one.
func asName(n, parent ast.Node) ast.Expr {
	switch n := n.(type) {
	case *ast.SelectorExpr:
		return n
	case *ast.Ident:
		if selector, ok := parent.(*ast.SelectorExpr); !ok || selector.Sel != n {
			return n
		}
	}
	return nil
}

// innermostStatement returns the last of parents that stands in a list of
// statements, where another may go beside it.
func innermostStatement(parents []ast.Node) ast.Stmt {
	for i := len(parents) - 1; ; i-- {
		switch statement := parents[i].(type) {
		case *ast.CaseClause, *ast.CommClause:
		case ast.Stmt:
			if slices.Contains(statementsOf(parents[i-1]), statement) {
				return statement
			}
		}
	}
}

func statementsOf(n ast.Node) []ast.Stmt {
	switch n := n.(type) {
	case *ast.BlockStmt:
		return n.List
	case *ast.CaseClause:
		return n.Body
	case *ast.CommClause:
		return n.Body
	}
	return nil
}
