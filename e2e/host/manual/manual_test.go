// Package manual_test follows the manual's links, and runs its queries and commands.
// docs/contributing/testing.md says how to write a block.
package manual_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// A manual has its pages by their paths in the checkout.
type manual map[string]page

type page struct {
	anchors, links []string
	blocks         []block
}

// A block is a block of code. An indented one has no language.
type block struct {
	place, language, code string
	// mark is the text of the HTML comment right above it.
	mark string
}

func checkout(t *testing.T) fs.FS {
	t.Helper()
	return os.DirFS(harness.Root(t))
}

// files lists what is in the checkout, apart from hidden folders and what the build leaves.
func files(t *testing.T) []string {
	t.Helper()
	var names []string
	harness.Must(t, fs.WalkDir(checkout(t), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == ".git" || name == ".tools" || name == "dist"):
			return fs.SkipDir
		case entry.Type().IsRegular() && name != "workload_exporter":
			names = append(names, name)
		}
		return nil
	}))
	return names
}

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := fs.ReadFile(checkout(t), name)
	harness.Must(t, err)
	return string(content)
}

func readManual(t *testing.T) manual {
	t.Helper()
	pages := manual{}
	for _, name := range files(t) {
		if path.Ext(name) == ".md" {
			pages[name] = parsePage(name, []byte(read(t, name)))
		}
	}
	return pages
}

func parsePage(name string, source []byte) page {
	var p page
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			p.anchors = append(p.anchors, anchorOf(string(node.Lines().Value(source))))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeBlock:
			p.blocks = append(p.blocks, newBlock(name, source, node, ""))
		case *ast.FencedCodeBlock:
			p.blocks = append(p.blocks, newBlock(name, source, node, string(node.Language(source))))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func newBlock(name string, source []byte, node ast.Node, language string) block {
	line := 1 + bytes.Count(source[:node.Pos()], []byte("\n"))
	b := block{place: fmt.Sprintf("%s:%d", name, line), language: language, code: string(node.Lines().Value(source))}
	if comment, ok := node.PreviousSibling().(*ast.HTMLBlock); ok {
		b.mark = strings.Trim(string(comment.Lines().Value(source)), "<!-> \n")
	}
	return b
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// anchorOf follows GitHub's rule.
func anchorOf(heading string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

// blocks returns those of one language. There must be some, or a test of them would pass by doing nothing.
func (m manual) blocks(t *testing.T, language string) []block {
	t.Helper()
	var blocks []block
	for _, p := range m {
		for _, b := range p.blocks {
			if b.language == language {
				blocks = append(blocks, b)
			}
		}
	}
	if len(blocks) == 0 {
		t.Fatalf("the manual has no %s block", language)
	}
	slices.SortFunc(blocks, func(a, b block) int { return strings.Compare(a.place, b.place) })
	return blocks
}

// commands returns the lines of a shell block, with continued lines joined and without comments.
func (b block) commands() []string {
	var commands []string
	for line := range strings.Lines(strings.ReplaceAll(b.code, "\\\n", "")) {
		command, _, _ := strings.Cut(" "+line, " # ")
		command = strings.TrimSpace(command)
		if command != "" {
			commands = append(commands, command)
		}
	}
	return commands
}

func TestEveryBlockIsRunOrIsASample(t *testing.T) {
	languages := []string{"promql", "sh", "text", "json", "yaml", "ini", "go"}
	for _, p := range readManual(t) {
		for _, b := range p.blocks {
			if !slices.Contains(languages, b.language) {
				t.Errorf("%s: fence this block, and give it one of the languages %q", b.place, languages)
			}
		}
	}
}

func TestEveryAlertIsListed(t *testing.T) {
	names := func(file, pattern string) []string {
		var names []string
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(read(t, file), -1) {
			names = append(names, match[1])
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	}
	shipped, listed := names("deploy/prometheus/alerts.yml", `- alert: (\w+)`), names("docs/reference/alerts.md", "(?m)^\\| `(\\w+)`")
	if len(shipped) == 0 || !slices.Equal(shipped, listed) {
		t.Errorf("alerts.yml has %q,\nbut the manual lists %q", shipped, listed)
	}
}
