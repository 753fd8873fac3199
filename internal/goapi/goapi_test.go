// Package goapi guards the exported names of the packages that other programs may import.
package goapi

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Lines are only ever added to the file, by hand: a program written against a release must keep compiling.
func TestPromisedNamesStay(t *testing.T) {
	file, err := os.ReadFile("testdata/promised.txt")
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(file), func(r rune) bool { return r == '\n' })
	var exported []string
	for _, pkg := range []string{"collector", "procfs", "workload"} {
		exported = append(exported, exportedBy(t, pkg)...)
	}
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("promised, but gone or changed: %s", line)
		}
	}
	for _, line := range exported {
		if !slices.Contains(promised, line) {
			t.Errorf("unexport, or add to testdata/promised.txt: %s", line)
		}
	}
}

func exportedBy(t *testing.T, pkg string) (lines []string) {
	t.Helper()
	paths, err := filepath.Glob("../../" + pkg + "/*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			described, isDeclaration := describe(node)
			for _, line := range described {
				lines = append(lines, pkg+"."+line)
			}
			return !isDeclaration
		})
	}
	return lines
}

func describe(node ast.Node) (lines []string, isDeclaration bool) {
	switch node := node.(type) {
	case *ast.FuncDecl:
		name := node.Name.Name
		if node.Recv != nil {
			name = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*") + "." + name
		}
		if ast.IsExported(name) {
			lines = append(lines, fmt.Sprintf("%s func(%s) (%s)", name, typesOf(node.Type.Params), typesOf(node.Type.Results)))
		}
	case *ast.ValueSpec:
		for _, name := range node.Names {
			lines = append(lines, name.Name)
		}
	case *ast.TypeSpec:
		fields, isStruct := node.Type.(*ast.StructType)
		if !isStruct {
			return []string{node.Name.Name + " " + types.ExprString(node.Type)}, true
		}
		lines = append(lines, node.Name.Name+" struct")
		for _, field := range fields.Fields.List {
			if len(field.Names) == 0 {
				lines = append(lines, node.Name.Name+" embeds "+types.ExprString(field.Type))
			}
			for _, name := range field.Names {
				lines = append(lines, node.Name.Name+"."+name.Name+" "+types.ExprString(field.Type))
			}
		}
	default:
		return nil, false
	}
	return lines, true
}

// typesOf leaves out the parameters' names, which may change.
func typesOf(fields *ast.FieldList) string {
	var list []string
	if fields != nil {
		for _, field := range fields.List {
			list = append(list, slices.Repeat([]string{types.ExprString(field.Type)}, max(1, len(field.Names)))...)
		}
	}
	return strings.Join(list, ", ")
}
