package deploy_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// wantDemo runs a binary in a directory of its own, where it must serve metrics and the page, and show them with top.
func wantDemo(t *testing.T, binary string) {
	t.Helper()
	t.Setenv("E2E_BINARY", binary)
	t.Chdir(t.TempDir())
	exporter := harness.StartExporter(t, "--demo")
	if len(exporter.Scrape(t).Select("mem_usage", "orchestrator", "demo")) == 0 || !strings.Contains(string(exporter.Get(t, "/")), "<title>") {
		t.Error("want simulated workloads and the page")
	}
	if table := harness.Run(t, binary, "top", "--url="+exporter.URL("")); !strings.Contains(table, "transcoder") {
		t.Errorf("top shows\n%s", table)
	}
	harness.Must(t, exporter.Stop())
}

// unpack checks a tarball's contents and returns its binary.
func unpack(t *testing.T, tarball string) string {
	t.Helper()
	dir := t.TempDir()
	harness.Run(t, "tar", "-C", dir, "--strip-components=1", "-xf", tarball)
	for _, file := range []string{"man/workload_exporter.1.gz", "completion/workload_exporter.bash", "completion/_workload_exporter", "deploy/systemd/workload_exporter.service"} {
		if !strings.Contains(harness.Run(t, "gzip", "-cdf", filepath.Join(dir, file)), "workload_exporter") {
			t.Errorf("%s does not name the program", file)
		}
	}
	return filepath.Join(dir, "workload_exporter")
}

// only returns the one file that matches.
func only(t *testing.T, dir, pattern string) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(files) != 1 {
		t.Fatalf("want one %s, got %q, %v", pattern, files, err)
	}
	return files[0]
}

func TestTarballServesDemo(t *testing.T) {
	out := t.TempDir()
	t.Setenv("NATIVE", harness.Binary(t))
	harness.Run(t, deployPath(t, "packaging/build"), "native", harness.Binary(t), out, "tar.gz")
	binary := unpack(t, only(t, out, "*.tar.gz"))

	complete := `source "$1"; COMP_WORDS=("$2" --web.lis); COMP_CWORD=1; _workload_exporter_bash_autocomplete; echo "${COMPREPLY[@]}"`
	script := filepath.Join(filepath.Dir(binary), "completion/workload_exporter.bash")
	if got := harness.Run(t, "bash", "-c", complete, "bash", script, binary); got != "--web.listen-address" {
		t.Errorf("bash completes --web.lis to %q", got)
	}
	wantDemo(t, binary)
}
