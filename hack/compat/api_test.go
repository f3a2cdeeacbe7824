package compat_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/txtar"
)

const module = "github.com/podproof/podproof"

// accepted are the changes that apidiff calls incompatible, and that break no user.
var accepted = []string{
	// It is the format that is written. Format 1 is still read.
	"framework/history: FormatVersion: value changed from 1 to 2",
	// It is the latest version. "gate@1" and "node@1" still select the released guarantees.
	"framework/guarantee: ProfileVersion: value changed from 1 to 2",
}

func TestTheReleasedGoAPIIsKept(t *testing.T) {
	stored := released(t, "api.txt", func(t *testing.T, c checkout) string {
		var archive txtar.Archive
		public, _ := c.packages(t)
		for _, pkg := range public {
			archive.Files = append(archive.Files, txtar.File{Name: pkg.Path(), Data: declarations(pkg)})
		}
		return string(txtar.Format(&archive))
	})
	public, compiled := current(t).packages(t)
	for _, change := range breakingChanges(stored, public, compiled) {
		if !slices.Contains(accepted, change) {
			t.Error(change)
		}
	}
}

func TestABreakInTheGoAPIIsSeen(t *testing.T) {
	const source = `package shop
const Doors = 2
type Till struct { drawer; Open bool; total int }
type drawer struct { Coins int }
func (*Till) Ring(items ...string) error { return nil }
func First[T any](all []T) T { return all[0] }
`
	load := func(source string) *types.Package {
		pkg, err := typeCheck("shop", []byte(source), nil)
		check(t, err)
		return pkg
	}
	stored := "-- shop --\n" + string(declarations(load(source)))
	for _, tc := range []struct{ old, new, want string }{
		{"total int", "Total int", ""},
		{"func First", "func first", "shop: First: removed"},
		{"items ...string", "items []string", "shop: (*Till).Ring: changed"},
		{"Coins int", "Coins uint", "Coins: changed from int to uint"},
		{"total int", "total []int", "shop: Till: old is comparable, new is not"},
		{"Doors = 2", "Doors = 3", "shop: Doors: value changed"},
	} {
		got := strings.Join(breakingChanges(stored, []*types.Package{load(strings.Replace(source, tc.old, tc.new, 1))}, nil), "\n")
		if !strings.Contains(got, tc.want) || tc.want == "" && got != "" {
			t.Errorf("with %q, the breaks are %q, want %q", tc.new, got, tc.want)
		}
	}
	if got := breakingChanges(stored, nil, nil); !slices.Equal(got, []string{"shop: removed"}) {
		t.Errorf("with no package, the breaks are %q", got)
	}
}

// breakingChanges compares each stored package with today's. A stored package
// imports today's others, as a user's code does, so an alias counts as its type.
func breakingChanges(stored string, public []*types.Package, compiled types.Importer) (changes []string) {
	for _, file := range txtar.Parse([]byte(stored)).Files {
		name := strings.TrimPrefix(file.Name, module+"/")
		i := slices.IndexFunc(public, func(pkg *types.Package) bool { return pkg.Path() == file.Name })
		if i < 0 {
			changes = append(changes, name+": removed")
			continue
		}
		old, err := typeCheck(file.Name, file.Data, compiled)
		if err != nil {
			changes = append(changes, name+": its released declarations no longer compile: "+err.Error())
			continue
		}
		for _, change := range apidiff.Changes(old, public[i]).Changes {
			if !change.Compatible {
				changes = append(changes, name+": "+change.Message)
			}
		}
	}
	return changes
}

// packages compiles the packages that another module may import. The importer has all that they import.
func (c checkout) packages(t *testing.T) (public []*types.Package, compiled types.Importer) {
	t.Helper()
	paths := strings.Fields(c.goCommand(t, "list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./..."))
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path+"/", "/internal/") })
	exports := map[string]string{}
	for line := range strings.Lines(c.goCommand(t, append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	// The standard library's importer always matches the compiler.
	compiled = importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		check(t, err)
		public = append(public, pkg)
	}
	return public, compiled
}

// typeCheck reads one package's declarations.
func typeCheck(path string, source []byte, imports types.Importer) (*types.Package, error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	return (&types.Config{Importer: imports, IgnoreFuncBodies: true}).Check(path, positions, []*ast.File{file}, nil)
}
