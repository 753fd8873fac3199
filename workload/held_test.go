package workload

import (
	"os"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
)

func TestHeldFilesStayWithinAnAncestorsMemoryLimit(t *testing.T) {
	const heldFileBytes = 6 << 10
	node := simnode.New(t.TempDir(), func(err error) { t.Fatal(err) })
	node.Write("proc/self/cgroup", "0::/pod/exporter\n")
	node.WriteCgroup("/pod/exporter", simnode.Cgroup{Procs: []int{os.Getpid()}, MemoryMax: 1 << 30})
	node.WriteCgroup("/pod", simnode.Cgroup{MemoryMax: 4 * 10 * heldFileBytes})
	if held := heldFileAllowance(Config{Paths: node.Paths(), HeldFiles: 1000}); held != 10 {
		t.Errorf("got %d held files, want 10", held)
	}
}
