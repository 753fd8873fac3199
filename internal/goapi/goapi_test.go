// Package goapi guards the exported names of the packages that other programs may import.
//
// testdata has what each package has promised, as Go declarations, which any later Go can still read.
package goapi

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/workloadexporter/workload_exporter/internal/golden"
)

const module = "github.com/workloadexporter/workload_exporter/"

// With -update this adds new names to testdata. It changes nothing while a promise is broken.
func TestPromisedNamesStay(t *testing.T) {
	built := compiled(t)
	promised := promises{built, map[string]*types.Package{}}
	for _, name := range []string{"procfs", "workload", "collector"} { // Each imports only those before it.
		// Reading the directory tells go test's cache that the result depends on it.
		_, err := os.ReadDir("../../" + name)
		must(t, err)
		now, err := built.Import(module + name)
		must(t, err)
		file := filepath.Join("testdata", name+".go.txt")
		report := apidiff.Changes(promised.load(t, module+name, file), now)
		var broken strings.Builder
		must(t, report.TextIncompatible(&broken, false))
		if broken.Len() > 0 {
			t.Errorf("%s breaks programs that were written against a release:\n%s", name, &broken)
		} else if len(report.Changes) > 0 {
			t.Logf("%s has new names. Unexport them, or promise them for good with -update.\n%s", name, report)
			golden.Match(t, file, declarations(t, now))
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// compiled imports packages as the go command builds them.
func compiled(t *testing.T) types.Importer {
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path)
		list.Stderr = os.Stderr
		file, err := list.Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
}

// promises imports the packages that it has loaded from testdata, and any other as it is built.
type promises struct {
	built  types.Importer
	loaded map[string]*types.Package
}

func (p promises) Import(path string) (*types.Package, error) {
	if pkg, ok := p.loaded[path]; ok {
		return pkg, nil
	}
	return p.built.Import(path)
}

func (p promises) load(t *testing.T, path, file string) *types.Package {
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, file, nil, parser.SkipObjectResolution)
	must(t, err)
	config := types.Config{Importer: p, IgnoreFuncBodies: true}
	p.loaded[path], err = config.Check(path, positions, []*ast.File{syntax}, nil)
	must(t, err)
	return p.loaded[path]
}
