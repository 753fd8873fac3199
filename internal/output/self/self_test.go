package self

import (
	"os"
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func hold(tb testing.TB, count, flags int) {
	tb.Helper()
	for range count {
		fd, err := unix.Open(os.DevNull, flags|unix.O_CLOEXEC, 0)
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() { unix.Close(fd) })
	}
}

func listDescriptors() procfs.Maybe[uint64] {
	entries, err := os.ReadDir("/proc/self/fd")
	return procfs.Maybe[uint64]{Value: uint64(len(entries) - 1), OK: err == nil} // One is the listing's own.
}

func TestDescriptorCountsEqualAListing(t *testing.T) {
	hold(t, 200, unix.O_RDONLY)
	hold(t, 3, unix.O_PATH)
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	lowered := unix.Rlimit{Cur: 512, Max: limit.Max}
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &lowered); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_NOFILE, &limit) }()
	// Runs of one and of two, and one that ends at the limit.
	for _, fd := range []int{300, 302, 303, 400, 509, 510, 511} {
		if err := unix.Dup3(unix.Stderr, fd, unix.O_CLOEXEC); err != nil {
			t.Fatal(err)
		}
		defer unix.Close(fd)
	}
	want := listDescriptors()
	if got := openFiles(); got != want || want.Value < 210 {
		t.Errorf("counted %v, listed %v", got, want)
	}
	if got := countRuns(); got != want {
		t.Errorf("counted runs of %v, listed %v", got, want)
	}
}

func TestUsageIsMeasuredOncePerSnapshot(t *testing.T) {
	snapshot := &workload.Snapshot{}
	var meter Meter
	first := meter.Usage(snapshot)
	hold(t, 5, unix.O_RDONLY)
	next := meter.Usage(&workload.Snapshot{Time: time.Unix(1, 0)})
	if again := meter.Usage(snapshot); again != first || next.OpenFiles.Value != first.OpenFiles.Value+5 || first.ResidentBytes.Value < 1<<20 {
		t.Errorf("first %v, again %v, after five more files %v", first, again, next)
	}
	kept := weak.Make(snapshot)
	runtime.GC()
	if kept.Value() != nil {
		t.Error("the meter keeps a snapshot in memory")
	}
	if again := meter.Usage(&workload.Snapshot{Time: time.Unix(1, 0)}); again != next {
		t.Errorf("the next snapshot had %v, and then %v", next, again)
	}
}

func TestCollectorHasClientGolangsMetrics(t *testing.T) {
	describe := func(c prometheus.Collector) (metrics []string) {
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(c)
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		for _, family := range families {
			metrics = append(metrics, family.GetName()+" "+family.GetType().String())
		}
		return metrics
	}
	if got, want := describe(NewCollector()), describe(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

// BenchmarkOpenFiles compares the listing that client_golang does before Linux 6.2 with the count of runs that replaces it.
func BenchmarkOpenFiles(b *testing.B) {
	hold(b, 15000, unix.O_RDONLY)
	list := func() procfs.Maybe[uint64] {
		dir, err := os.Open("/proc/self/fd")
		if err != nil {
			b.Fatal(err)
		}
		defer dir.Close()
		names, err := dir.Readdirnames(-1)
		return procfs.Maybe[uint64]{Value: uint64(len(names)), OK: err == nil}
	}
	for name, count := range map[string]func() procfs.Maybe[uint64]{"list": list, "runs": countRuns, "this kernel": openFiles} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				count()
			}
		})
	}
}
