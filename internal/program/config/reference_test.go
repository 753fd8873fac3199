package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"

	"github.com/workloadexporter/workload_exporter/internal/golden"
)

const (
	referenceFile = "../../../docs/reference/flags.md"
	referenceMark = "<!-- The rest is written from the flags' declarations by: go test ./internal/program/config -update -->\n"
)

func TestTheReferenceIsUpToDate(t *testing.T) {
	line, err := Parse(nil)
	if err != nil {
		t.Fatal(err)
	}
	app := line.flags.app.Model()
	keys := map[string]string{}
	for _, s := range line.flags.settings {
		keys[s.flag.Model().Name] = s.key
	}
	prose, _, _ := strings.Cut(readText(t, referenceFile), referenceMark)

	var page strings.Builder
	page.WriteString(prose + referenceMark + "\n## Commands\n\n| Command | What it does |\n|---|---|\n")
	for _, command := range app.Commands {
		fmt.Fprintf(&page, "| `%s` | %s |\n", command.Name, asCell(command.Help))
		for _, flag := range command.Flags {
			fmt.Fprintf(&page, "| `%s --%s` | %s |\n", command.Name, flag.Name, asCell(flag.Help))
		}
	}
	page.WriteString("\n## Every flag\n\n| Flag | Default | Meaning |\n|---|---|---|\n")
	byName := func(a, b *kingpin.FlagModel) int { return strings.Compare(a.Name, b.Name) }
	for _, flag := range slices.SortedFunc(slices.Values(app.Flags), byName) {
		if flag.Hidden {
			continue
		}
		meaning := asCell(flag.Help)
		if key := keys[flag.Name]; key != "" {
			meaning += " The config file's key is `" + key + "`."
		}
		fmt.Fprintf(&page, "| `--%s` | %s | %s |\n", flag.Name, defaultOf(flag), meaning)
	}
	golden.Match(t, referenceFile, page.String())
}

func defaultOf(flag *kingpin.FlagModel) string {
	value := strings.Join(flag.Default, ",")
	switch {
	case flag.IsBoolFlag() && value == "true":
		return "on"
	case flag.IsBoolFlag():
		return "off"
	case value == "":
		return ""
	}
	return "`" + strings.ReplaceAll(value, "|", `\|`) + "`"
}

// asCell keeps Markdown from taking a help text for a table's border, emphasis or a formula.
var asCell = strings.NewReplacer("|", `\|`, "*", `\*`, "$", `\$`, "<", `\<`).Replace
