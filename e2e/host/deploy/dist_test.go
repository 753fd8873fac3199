//go:build full

package deploy_test

import (
	"debug/elf"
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
