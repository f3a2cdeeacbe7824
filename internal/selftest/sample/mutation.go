// Package sample measures what the suites would miss. It draws mechanical mutations of the kubelet at random, with no spec in view.
package sample

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/podproof/podproof/internal/build/coverage"
)

// drawnFrom names the parts of the kubelet that mutations are drawn from, by the beginning of their paths.
var drawnFrom = map[string]string{
	"pod_workers.go": "pod workers", "kuberuntime/": "runtime manager", "prober/": "prober", "status/": "status manager", "eviction/": "eviction manager",
	"nodeshutdown/": "shutdown manager", "allocation/": "allocation manager", "volumemanager/": "volume manager",
}

const kubeletDir = "pkg/kubelet/"

// partOf returns the part that a file is in, or "".
func partOf(file string) string {
	for start, part := range drawnFrom {
		if strings.HasPrefix(file, kubeletDir+start) {
			return part
		}
	}
	return ""
}

// Kind is a way of mutating code.
type Kind string

// A condition is that of an if. A call is one that stands as a statement, and does not just log, count, lock or unlock. A return comes first in a function, with zero values.
const (
	NegatedCondition Kind = "negated-condition"
	DroppedCall      Kind = "dropped-call"
	EarlyReturn      Kind = "early-return"
)

// Mutation is one change to the kubelet.
type Mutation struct {
	// ID is its file, line and kind.
	ID       string `json:"id"`
	Package  string `json:"package"`
	Function string `json:"function"`

	file  string
	block int
	// calls names the functions that its statement calls.
	calls []string
	// edits go into the instrumented source. SWITCH stands for the test of whether the mutation is on.
	edits []edit
}

type edit struct {
	offset int
	text   string
}

// onlyReports matches what is called to log, to count or to lock. No user sees the first two, and any run sees the last.
var onlyReports = regexp.MustCompile(`(?i)^(klog|logger|\w*metrics|utilruntime|panic|otelSpan)\b|logger|\.R?(Un)?lock$`)

// Draw returns count mutations, each as likely as any other, in the order of the source.
func Draw(in coverage.Instrumented, count int, seed uint64) ([]Mutation, error) {
	var all []Mutation
	for _, file := range slices.Sorted(maps.Keys(in.Sources)) {
		if partOf(file) == "" {
			continue
		}
		found, err := mutationsOf(file, in.Sources[file], in.Blocks)
		if all = append(all, found...); err != nil {
			return nil, err
		}
	}
	var drawn []Mutation
	for _, i := range slices.Sorted(slices.Values(rand.New(rand.NewPCG(seed, 0)).Perm(len(all))[:min(count, len(all))])) {
		drawn = append(drawn, all[i])
	}
	return drawn, nil
}

func mutationsOf(file, source string, blocks []coverage.Block) (all []Mutation, _ error) {
	fset := token.NewFileSet()
	parsed, err := parser.ParseFile(fset, file, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	at := func(p token.Pos) int { return fset.Position(p).Offset }
	add := func(kind Kind, n ast.Node, block int, edits ...edit) {
		all = append(all, Mutation{
			ID: fmt.Sprintf("%s:%d:%s", file, fset.Position(n.Pos()).Line, kind), Package: partOf(file), Function: blocks[block].Function, file: file, block: block,
			calls: callsOf(n), edits: edits,
		})
	}
	ast.Inspect(parsed, func(n ast.Node) bool {
		if fn, is := n.(*ast.FuncDecl); is && fn.Body != nil && len(fn.Body.List) > 1 {
			if block, counted := counterOf(fn.Body.List[0]); counted {
				add(EarlyReturn, fn, block, append(namedResults(fn.Type.Results, at), edit{at(fn.Body.List[0].End()), "; if SWITCH { return }"})...)
			}
		}
		block := -1
		for _, s := range statementsOf(n) {
			if next, counted := counterOf(s); counted {
				block = next
			}
			switch s := s.(type) {
			case *ast.IfStmt:
				if block >= 0 {
					add(NegatedCondition, s, block, edit{at(s.Cond.Pos()), "bool("}, edit{at(s.Cond.End()), ") != SWITCH"})
				}
			case *ast.ExprStmt:
				if call, is := s.X.(*ast.CallExpr); is && block >= 0 && !onlyReports.MatchString(source[at(call.Pos()):at(call.Fun.End())]) {
					add(DroppedCall, s, block, edit{at(s.Pos()), "if !SWITCH { "}, edit{at(s.End()), " }"})
				}
			}
		}
		return true
	})
	return all, nil
}

// callsOf leaves out what is in a body.
func callsOf(statement ast.Node) (names []string) {
	ast.Inspect(statement, func(n ast.Node) bool {
		if call, is := n.(*ast.CallExpr); is {
			name := types.ExprString(call.Fun)
			names = append(names, name[strings.LastIndex(name, ".")+1:])
		}
		_, isBody := n.(*ast.BlockStmt)
		return !isBody
	})
	return names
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

// counterOf returns the block that a statement counts, if it is a counter.
func counterOf(s ast.Stmt) (block int, is bool) {
	assign, is := s.(*ast.AssignStmt)
	if !is {
		return 0, false
	}
	index, is := assign.Lhs[0].(*ast.IndexExpr)
	if !is || types.ExprString(index.X) != coverage.Counters {
		return 0, false
	}
	block, err := strconv.Atoi(types.ExprString(index.Index))
	return block, err == nil
}

// namedResults lets a function have a bare return.
func namedResults(results *ast.FieldList, at func(token.Pos) int) (edits []edit) {
	if results == nil || len(results.List[0].Names) > 0 {
		return nil
	}
	if !results.Opening.IsValid() {
		return []edit{{at(results.Pos()), "(_ "}, {at(results.End()), ")"}}
	}
	for _, result := range results.List {
		edits = append(edits, edit{at(result.Pos()), "_ "})
	}
	return edits
}

// Apply returns the sources with every mutation in them. Each is on while the kubelet's counters begin with its number, from 1.
func Apply(sources map[string]string, mutations []Mutation) map[string]string {
	byFile, mutated := map[string][]edit{}, maps.Clone(sources)
	for i, m := range mutations {
		for _, e := range m.edits {
			byFile[m.file] = append(byFile[m.file], edit{e.offset, strings.ReplaceAll(e.text, "SWITCH", fmt.Sprintf("podproofMutated(%d)", i+1))})
		}
	}
	for file, edits := range byFile {
		slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(b.offset, a.offset) })
		for _, e := range edits {
			mutated[file] = mutated[file][:e.offset] + e.text + mutated[file][e.offset:]
		}
	}
	return mutated
}
