package exporter

import (
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// tuneRuntime suits Go's defaults to a small program on a large machine. GOGC, GOMEMLIMIT and GOMAXPROCS still have
// their say.
func tuneRuntime(memoryBytes procfs.Maybe[uint64]) {
	// Steps and scrapes leave little garbage, so collecting it sooner costs little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	// Near the memory limit, garbage is collected before the kernel has to kill for it.
	if os.Getenv("GOMEMLIMIT") == "" && memoryBytes.OK {
		debug.SetMemoryLimit(int64(memoryBytes.Value))
	}
	// Each processor has caches and collector threads of its own.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(4, runtime.GOMAXPROCS(0)))
	}
	// Huge pages round each part of a heap of a few megabytes up to two. If the call is refused, that is all it costs.
	_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0)
}
