package docs_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"
)

var (
	// upstreamSuites are the folders of Kubernetes' Linux suites that can reach a node. A name means the same throughout each.
	upstreamSuites = []string{"test/e2e_node", "test/e2e/apps", "test/e2e/common", "test/e2e/dra", "test/e2e/node", "test/e2e/storage"}
	// disruptions are their functions that stop a kubelet, a runtime or a node.
	disruptions = []string{"restartKubelet", "mustStopKubelet", "stopContainerRuntime", "emitSignalPrepareForShutdown", "KubeletCommand", "stopKindKubelet"}
	// kills are their functions that do so only with a certain argument.
	kills = map[string]string{"NewRestartConfig": `"kubelet"`, "Command": `"-SIGKILL"`}
	// setUps restart a kubelet to configure it. They count only in a spec's own body, once it has made a pod.
	setUps = []string{"updateKubeletConfig", "updateKubeletConfigWithOptions", "setKubeletConfig", "configureMemoryQoS", "configureMemoryQoSWithPolicy", "restoreConfig"}
)

// disruptiveSpecs returns, as FILE:LINE, each spec of a suite that reaches a disruption, and each row of a table of specs that names one.
func disruptiveSpecs(t *testing.T, upstream fs.FS, suite string) (places []string) {
	t.Helper()
	positions := token.NewFileSet()
	var nodes []ast.Node
	err := fs.WalkDir(upstream, suite, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" {
			return err
		}
		source, err := fs.ReadFile(upstream, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(positions, strings.TrimPrefix(name, "test/"), source, parser.SkipObjectResolution)
		nodes = slices.AppendSeq(nodes, ast.Preorder(file))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	disrupts := reaching(nodes)
	for _, n := range nodes {
		if (isSpec(n) || isRow(n)) && disrupts(n) || isSpec(n) && (contains(n, isKill) || configuresUnderPod(n.(*ast.CallExpr))) {
			at := positions.Position(n.Pos())
			places = append(places, fmt.Sprint(at.Filename, ":", at.Line))
		}
	}
	return places
}

// reaching returns a test of whether code names a disruption, or a helper that leads to one.
func reaching(nodes []ast.Node) func(ast.Node) bool {
	names := slices.Clone(disruptions)
	disrupts := func(code ast.Node) bool {
		return contains(code, func(n ast.Node) bool {
			id, isName := n.(*ast.Ident)
			return isName && slices.Contains(names, id.Name)
		})
	}
	for before := 0; before < len(names); {
		before = len(names)
		for _, n := range nodes {
			name, body := helperAt(n)
			if body != nil && !slices.Contains(names, name) && !slices.Contains(setUps, name) && disrupts(body) && !contains(body, isSpec) {
				names = append(names, name)
			}
		}
	}
	return disrupts
}

// helperAt returns the function that a node declares or assigns, if it does.
func helperAt(n ast.Node) (name string, body *ast.BlockStmt) {
	switch n := n.(type) {
	case *ast.FuncDecl:
		return n.Name.Name, n.Body
	case *ast.AssignStmt:
		id, isName := n.Lhs[0].(*ast.Ident)
		if function, is := n.Rhs[0].(*ast.FuncLit); is && isName {
			return id.Name, function.Body
		}
	}
	return "", nil
}

// called returns the name of the function or method that a node calls, if it does.
func called(n ast.Node) string {
	if call, isCall := n.(*ast.CallExpr); isCall {
		switch f := call.Fun.(type) {
		case *ast.Ident:
			return f.Name
		case *ast.SelectorExpr:
			return f.Sel.Name
		}
	}
	return ""
}

func isKill(n ast.Node) bool {
	argument, may := kills[called(n)]
	return may && contains(n, func(n ast.Node) bool {
		literal, is := n.(*ast.BasicLit)
		return is && literal.Value == argument
	})
}

// configuresUnderPod reports whether a statement of a spec calls one of setUps, after one that has created a pod.
func configuresUnderPod(spec *ast.CallExpr) bool {
	body, isLiteral := spec.Args[len(spec.Args)-1].(*ast.FuncLit)
	if !isLiteral {
		return false
	}
	hasPod := false
	for _, statement := range body.Body.List {
		if plain, is := statement.(*ast.ExprStmt); is && hasPod && slices.Contains(setUps, called(plain.X)) {
			return true
		}
		hasPod = hasPod || contains(statement, func(n ast.Node) bool { return strings.HasPrefix(called(n), "Create") })
	}
	return false
}

func isSpec(n ast.Node) bool {
	return slices.Contains([]string{"It", "ConformanceIt", "DescribeTable"}, called(n))
}

// isRow goes by the name that the storage suites give to the body of a spec in a table.
func isRow(n ast.Node) bool {
	field, isField := n.(*ast.KeyValueExpr)
	if !isField {
		return false
	}
	key, isName := field.Key.(*ast.Ident)
	return isName && strings.HasPrefix(key.Name, "runTest")
}

func contains(code ast.Node, match func(ast.Node) bool) bool {
	for n := range ast.Preorder(code) {
		if match(n) {
			return true
		}
	}
	return false
}
