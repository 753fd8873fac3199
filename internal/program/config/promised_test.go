package config

import (
	"os"
	"slices"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/golden"
)

// offered lists the commands, flags and keys that are declared, and the variables that a start really looks at.
func offered(t *testing.T) []string {
	t.Helper()
	line, err := Parse(nil)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	app := line.flags.app.Model()
	flags := app.Flags
	for _, command := range app.Commands {
		names, flags = append(names, "command "+command.Name), append(flags, command.Flags...)
	}
	for _, flag := range flags {
		if !flag.Hidden {
			names = append(names, "flag --"+flag.Name)
		}
	}
	for _, key := range line.flags.keys() {
		names = append(names, "key "+key)
	}
	system := ThisSystem()
	system.Getenv = func(name string) string {
		names = append(names, "variable "+name)
		return map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://collector:4318"}[name]
	}
	if _, err := line.Config(system); err != nil {
		t.Fatal(err)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func readText(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestPromisedSettingsStay(t *testing.T) {
	golden.Promised(t, "testdata/promised.txt", offered(t))
}
