package compat_test

import (
	"bytes"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	identifier = regexp.MustCompile(`\w+`)
	apiVersion = regexp.MustCompile(`^v\d`)
)

// declarations writes what a package exports as Go source with no function
// bodies. Every later Go can read that, which is not so of the compiler's export data.
func declarations(pkg *types.Package) []byte {
	imports := map[string]string{}
	qualify := func(other *types.Package) string {
		if other == pkg {
			return ""
		}
		name := other.Name()
		if apiVersion.MatchString(name) {
			name = path.Base(path.Dir(other.Path())) + name
		}
		for imports[name] != "" && imports[name] != other.Path() {
			name += "_"
		}
		imports[name] = other.Path()
		return name
	}
	var body strings.Builder
	names := slices.DeleteFunc(pkg.Scope().Names(), func(name string) bool { return !token.IsExported(name) })
	for i := 0; i < len(names); i++ {
		text := declare(pkg.Scope().Lookup(names[i]), qualify)
		body.WriteString(text + "\n")
		// An unexported type is part of the API if an exported declaration has it.
		for _, word := range identifier.FindAllString(text, -1) {
			if _, isType := pkg.Scope().Lookup(word).(*types.TypeName); isType && !slices.Contains(names, word) {
				names = append(names, word)
			}
		}
	}
	source := fmt.Appendf(nil, "package %s\n", pkg.Name())
	for _, name := range slices.Sorted(maps.Keys(imports)) {
		source = fmt.Appendf(source, "import %s %q\n", name, imports[name])
	}
	return append(source, body.String()...)
}

func declare(object types.Object, qualify types.Qualifier) string {
	if constant, ok := object.(*types.Const); ok {
		kind := " " + types.TypeString(constant.Type(), qualify)
		if strings.HasPrefix(kind, " untyped ") {
			kind = ""
		}
		return fmt.Sprintf("const %s%s = %s", constant.Name(), kind, constant.Val().ExactString())
	}
	if function, ok := object.(*types.Func); ok && function.Signature().TypeParams() != nil {
		return types.ObjectString(object, qualify) + " {}" // A generic function must have a body.
	}
	named, ok := object.Type().(*types.Named)
	if !ok || named.Obj() != object {
		return types.ObjectString(object, qualify)
	}
	var text bytes.Buffer
	fmt.Fprintf(&text, "type %s %s", types.TypeString(named, qualify), types.TypeString(visible(named.Underlying()), qualify))
	for method := range named.Methods() {
		if method.Exported() {
			fmt.Fprintf(&text, "\nfunc (%s) %s", types.TypeString(method.Signature().Recv().Type(), qualify), method.Name())
			types.WriteSignature(&text, method.Signature(), qualify)
		}
	}
	return text.String()
}

// visible drops the private fields of a struct, and keeps whether it can be compared.
func visible(t types.Type) types.Type {
	all, ok := t.(*types.Struct)
	if !ok {
		return t
	}
	fields := slices.DeleteFunc(slices.Collect(all.Fields()), func(f *types.Var) bool { return !f.Exported() && !f.Embedded() })
	if types.Comparable(types.NewStruct(fields, nil)) && !types.Comparable(all) {
		fields = append(fields, types.NewField(token.NoPos, nil, "_", types.NewSlice(types.Typ[types.Int]), false))
	}
	return types.NewStruct(fields, nil)
}
