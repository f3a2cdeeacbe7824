package docs_test

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/run/bundle"
	"github.com/podproof/podproof/internal/selftest/measure"
)

const module = "github.com/podproof/podproof/"

func TestFieldsPage(t *testing.T) {
	p := newPage("Fields", "the Go types that are written to each file")
	p.paragraph("[File formats](formats.md) has the limits, and the rules for versions.")
	f := fields{t: t, page: p}
	f.describeFile(fmt.Sprintf("A history is in format %d.", history.FormatVersion), "History", reflect.TypeFor[history.Record]())
	f.describeFile(fmt.Sprintf("It is in format %d.", report.FormatVersion), "report.json", reflect.TypeFor[report.Report]())
	f.describeFile(fmt.Sprintf("It is in format %d. `podproof verify` refuses a field that it does not know.", bundle.FormatVersion),
		"conformance.yaml", reflect.TypeFor[bundle.Statement]())
	f.describeFile("`make bench` writes it.", "bench.json", reflect.TypeFor[measure.Figures]())
	p.expect(t, "fields.md")
}

// fields describes types by their JSON tags and their doc comments.
type fields struct {
	t    *testing.T
	page *page
	// types are those that the page has named so far, of which the first described have their section.
	types     []reflect.Type
	described int
}

func (f *fields) describeFile(note, name string, top reflect.Type) {
	f.page.heading(2, name)
	f.page.paragraph("%s", note)
	for f.types = append(f.types, top); f.described < len(f.types); f.described++ {
		typ := f.types[f.described]
		declared := f.declaration(typ)
		f.page.heading(3, typ.String())
		f.page.paragraph("%s", declared.Doc)
		if typ.Kind() == reflect.Struct {
			f.page.list(f.members(typ)...)
		}
		for _, group := range declared.Consts {
			f.describeValues(group)
		}
	}
}

func (f *fields) describeValues(group *doc.Value) {
	var values []string
	for _, spec := range group.Decl.Specs {
		if literal, ok := spec.(*ast.ValueSpec).Values[0].(*ast.BasicLit); ok {
			values = append(values, strings.Trim(literal.Value, `"`))
		}
	}
	f.page.paragraph("%s The values are %s.", group.Doc, code(values...))
}

var goName = regexp.MustCompile(`\b[A-Z]\w*`)

func (f *fields) members(typ reflect.Type) (items []string) {
	comments := map[string]string{}
	for _, field := range f.declaration(typ).Decl.Specs[0].(*ast.TypeSpec).Type.(*ast.StructType).Fields.List {
		for _, name := range field.Names {
			comments[name.Name] = goName.ReplaceAllStringFunc(field.Doc.Text(), func(word string) string {
				if sibling, found := typ.FieldByName(word); found && key(sibling) != "" {
					return code(key(sibling))
				}
				return word
			})
		}
	}
	for field := range typ.Fields() {
		switch name := code(key(field)); {
		case field.Anonymous:
			items = append(items, f.members(field.Type)...)
		case key(field) != "":
			items = append(items, fmt.Sprintf("%s (%s) %s", name, f.typeName(field.Type), strings.TrimPrefix(comments[field.Name], name+" ")))
		}
	}
	return items
}

// key returns a field's name in the file, or "" if it is not written.
func key(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return strings.TrimPrefix(name, "-")
}

// typeName also queues a type of podproof's for a section of its own.
func (f *fields) typeName(typ reflect.Type) string {
	switch kind := typ.Kind(); {
	case typ == reflect.TypeFor[time.Time]():
		return "time"
	case strings.HasPrefix(typ.PkgPath(), module+"reference"):
		return kind.String()
	case strings.HasPrefix(typ.PkgPath(), module):
		if !slices.Contains(f.types, typ) {
			f.types = append(f.types, typ)
		}
		return fmt.Sprintf("[%s](#%s)", typ.Name(), slug(typ.String()))
	case typ.PkgPath() != "":
		return "Kubernetes " + typ.Name()
	case kind == reflect.Pointer:
		return f.typeName(typ.Elem())
	case kind == reflect.Slice:
		return "list of " + f.typeName(typ.Elem())
	case kind == reflect.Map:
		return "map of " + f.typeName(typ.Elem())
	default:
		return cmp.Or(map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean"}[kind], "number")
	}
}

func (f *fields) declaration(typ reflect.Type) *doc.Type {
	names, err := filepath.Glob(path.Join(root, strings.TrimPrefix(typ.PkgPath(), module), "*.go"))
	if err != nil {
		f.t.Fatal(err)
	}
	positions := token.NewFileSet()
	files := make([]*ast.File, len(names))
	for i, name := range names {
		if files[i], err = parser.ParseFile(positions, name, nil, parser.ParseComments); err != nil {
			f.t.Fatal(err)
		}
	}
	pkg, err := doc.NewFromFiles(positions, files, typ.PkgPath())
	if err != nil {
		f.t.Fatal(err)
	}
	return pkg.Types[slices.IndexFunc(pkg.Types, func(declared *doc.Type) bool { return declared.Name == typ.Name() })]
}
