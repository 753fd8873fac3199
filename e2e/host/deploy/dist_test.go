//go:build full

package deploy_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestDist(t *testing.T) {
	dist := t.TempDir()
	harness.Run(t, filepath.Join(harness.Root(t), "e2e/need"), "rpm=rpm", "rpm2cpio=rpm2cpio", "cpio=cpio")
	harness.Run(t, "make", "-C", harness.Root(t), "dist", "DIST="+dist)
	if checked := harness.Run(t, "sh", "-ec", `cd "$1" && sha256sum --check --strict sha256sums.txt`, "sh", dist); strings.Count(checked, ": OK") != 6 {
		t.Errorf("want six files, got\n%s", checked)
	}

	var native string
	for _, arch := range []struct {
		name, rpm string
		machine   elf.Machine
	}{{"amd64", "x86_64", elf.EM_X86_64}, {"arm64", "aarch64", elf.EM_AARCH64}} {
		binary := unpack(t, only(t, dist, "*.linux-"+arch.name+".tar.gz"))
		file, err := elf.Open(binary)
		harness.Must(t, err)
		if file.Machine != arch.machine || file.Section(".interp") != nil {
			t.Errorf("%s: want a static binary for %v, got one for %v", arch.name, arch.machine, file.Machine)
		}
		harness.Must(t, file.Close())
		if arch.name == runtime.GOARCH {
			native = binary
		}

		deb, rpm, dir := only(t, dist, "*_"+arch.name+".deb"), only(t, dist, "*."+arch.rpm+".rpm"), t.TempDir()
		harness.Run(t, "sh", "-ec", `cd "$1" && dpkg-deb -x "$2" deb && mkdir rpm && rpm2cpio "$3" | cpio -idD rpm --no-absolute-filenames`, "sh", dir, deb, rpm)
		for _, format := range []string{"deb", "rpm"} {
			harness.Run(t, "cmp", binary, filepath.Join(dir, format, "usr/bin/workload_exporter"))
		}
		if scripts := harness.Run(t, "rpm", "-qp", "--scripts", rpm); !strings.Contains(scripts, "systemctl disable") {
			t.Errorf("the rpm's scripts are\n%s", scripts)
		}
	}
	wantDemo(t, native)
}

// TestGoInstallServesDemo installs what is committed, as a user would, with git redirected to the checkout.
func TestGoInstallServesDemo(t *testing.T) {
	const module = "github.com/workloadexporter/workload_exporter"
	root, dir := harness.Root(t), t.TempDir()
	// A repository of one commit, since the checkout may be shallow. With no parent and a new date, the commit is
	// also a new version to the module cache.
	origin := filepath.Join(dir, "origin")
	harness.Run(t, "sh", "-ec", `
		git init -q "$2" && git -C "$1" archive HEAD | tar -C "$2" -x && cd "$2" && git add -A
		git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm test`, "sh", root, origin)

	install := exec.Command("go", "install", "-trimpath", module+"@"+harness.Run(t, "git", "-C", origin, "rev-parse", "HEAD"))
	install.Dir = dir
	install.Env = append(os.Environ(), "GOBIN="+dir, "CGO_ENABLED=0", "GOPRIVATE="+module, "GONOPROXY="+module, "GONOSUMDB="+module,
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+origin+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantDemo(t, filepath.Join(dir, "workload_exporter"))
}
