package goapi

import (
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// madeUpName is what the compiler calls a result of a function that ranges over an iterator.
var madeUpName = regexp.MustCompile(`#rv\d+ `)

// declarations spells what pkg exports as Go source.
func declarations(t *testing.T, pkg *types.Package) string {
	imports := map[string]bool{}
	qualify := func(other *types.Package) string {
		if other == pkg {
			return ""
		}
		imports[fmt.Sprintf("%q\n", other.Path())] = true
		return other.Name()
	}
	var body strings.Builder
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			fmt.Fprintln(&body, declaration(object, qualify))
		}
	}
	source, err := format.Source(fmt.Appendf(nil, "package %s\nimport (\n%s)\n%s", pkg.Name(), strings.Join(slices.Sorted(maps.Keys(imports)), ""),
		madeUpName.ReplaceAllString(body.String(), "")))
	must(t, err)
	return string(source)
}

func declaration(object types.Object, qualify types.Qualifier) string {
	switch object := object.(type) {
	case *types.Const:
		if basic, ok := object.Type().(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
			return fmt.Sprintf("const %s = %s", object.Name(), object.Val().ExactString())
		}
		return types.ObjectString(object, qualify) + " = " + object.Val().ExactString()
	case *types.Func:
		return types.ObjectString(object, qualify) + " {}"
	case *types.TypeName:
		if named, ok := object.Type().(*types.Named); ok {
			return typeDeclaration(named, qualify)
		}
	}
	return types.ObjectString(object, qualify)
}

func typeDeclaration(named *types.Named, qualify types.Qualifier) string {
	text := "type " + types.TypeString(named, qualify) + " "
	if fields, ok := named.Underlying().(*types.Struct); ok {
		text += structType(fields, qualify)
	} else {
		text += types.TypeString(named.Underlying(), qualify)
	}
	byName := func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) }
	for _, method := range slices.SortedFunc(named.Methods(), byName) {
		if method.Exported() {
			signature := strings.TrimPrefix(types.TypeString(method.Type(), qualify), "func")
			text += fmt.Sprintf("\nfunc (%s) %s%s {}", types.TypeString(method.Signature().Recv().Type(), qualify), method.Name(), signature)
		}
	}
	return text
}

// structType keeps of the unexported fields only what a program can tell: whether they allow ==.
func structType(fields *types.Struct, qualify types.Qualifier) string {
	var exported, hidden string
	for field := range fields.Fields() {
		switch {
		case field.Exported() && field.Embedded():
			exported += types.TypeString(field.Type(), qualify) + "\n"
		case field.Exported():
			exported += field.Name() + " " + types.TypeString(field.Type(), qualify) + "\n"
		case !types.Comparable(field.Type()):
			hidden = "_ func()\n"
		}
	}
	return "struct {\n" + exported + hidden + "}"
}
