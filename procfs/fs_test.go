package procfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// tree writes files into a new directory, and returns an FS whose roots are below it.
func tree(t *testing.T, files map[string]string) (f *FS, root string) {
	t.Helper()
	root = t.TempDir()
	for name, text := range files {
		write(t, filepath.Join(root, name), text)
	}
	return New(Paths{Proc: root + "/proc", Sys: root + "/sys", Cgroup: root + "/cgroup", Dev: root + "/dev"}, 100), root
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, f *FS, path string) *Cgroup {
	t.Helper()
	c, err := f.Cgroup(path)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func yields[T any](t *testing.T, what string, read func() (T, error), want T) {
	t.Helper()
	got, err := read()
	must(t, err)
	equal(t, what, got, want)
}

func n(value uint64) Maybe[uint64] { return Some(value) }

// The files are those of a Docker container with --cpus 0.5 -m 64m.
func TestFilesOfARealKernel(t *testing.T) {
	f := New(Paths{Proc: "testdata/linux-6.1/proc", Cgroup: "testdata/linux-6.1/cgroup"}, 0)
	c := open(t, f, "/")
	yields(t, "controllers", f.Controllers, []string{"cpuset", "cpu", "io", "memory", "hugetlb", "pids", "rdma", "misc"})
	yields(t, "populated", c.Populated, true)
	yields(t, "cpu.stat", c.CPUStat, CPUStat{n(16673501), n(15669455), n(1004046), n(330), n(318), n(13647383), n(0), n(0)})
	yields(t, "cpu.max", c.CPUMax, Some(CPUMax{50000, 100000}))
	yields(t, "cpuset", c.CPUSetSize, n(2))
	yields(t, "memory.current", c.MemoryCurrent, n(4669440))
	yields(t, "memory.peak", c.MemoryPeak, n(7180288))
	yields(t, "memory.max", c.MemoryMax, n(64<<20))
	yields(t, "swap", c.SwapCurrent, n(0))
	yields(t, "memory.stat", c.MemoryStat, MemoryStat{
		Anon: n(57344), File: n(4210688), Shmem: n(0), Kernel: n(401408), InactiveFile: n(4194304), MajorFaults: n(1),
		ActiveFile: n(16384), FileMapped: n(0), FileDirty: n(0), FileWriteback: n(0),
		Faults: n(1085), Scanned: n(0), Stolen: n(0), AnonRefaults: n(0), FileRefaults: n(0),
		SlabReclaimable: n(193200),
	})
	yields(t, "memory.events", c.MemoryEvents, MemoryEvents{n(0), n(0), n(0), n(0), n(0)})
	yields(t, "pids.current", c.PIDsCurrent, n(1))
	yields(t, "pids.max", c.PIDsMax, n(4683))
	yields(t, "cpu.pressure", c.CPUPressure, Pressure{n(10193522), n(10183029)})
	yields(t, "memory.pressure", c.MemoryPressure, Pressure{n(0), n(0)})
	yields(t, "io.pressure", c.IOPressure, Pressure{n(1602), n(1602)})
	yields(t, "io.stat", func() ([]IOStat, error) { return c.IOStat(nil) }, []IOStat{{DeviceNumber{254, 0}, IO[uint64]{16384, 4194304, 1, 5}, IOCost{}}})
	equal(t, "pids", f.Processes("/"), []int{517})

	stat, err := f.Stat()
	must(t, err)
	equal(t, "cpus", stat.CPUs, n(2))
	equal(t, "times", stat.Times, Some(CPUTimes{User: 7225, System: 5909, SoftIRQ: 21}))
	yields(t, "MemTotal", func() (Maybe[uint64], error) { m, err := f.MemInfo(); return m.Total, err }, n(4020992<<10))
	dev, err := f.NetDev(517, 10, nil)
	must(t, err)
	equal(t, "net/dev", dev.Interfaces, []Interface{{"eth0", Traffic[uint64]{Received: Flow[uint64]{Bytes: 1252, Packets: 14}}}, {Name: "lo"}})
}

func TestErrorsNameTheFile(t *testing.T) {
	f, root := tree(t, map[string]string{
		"cgroup/a/memory.current": "12 MiB\n",
		"cgroup/a/memory.peak":    "",
		"cgroup/a/pids.current":   strings.Repeat("1", maxFileBytes+1),
	})
	must(t, unix.Mkfifo(root+"/cgroup/a/pids.max", 0o600))
	c := open(t, f, "/a")
	for file, test := range map[string]struct {
		read  func() (Maybe[uint64], error)
		cause error
	}{
		"memory.current": {c.MemoryCurrent, errNotNumber},
		"memory.peak":    {c.MemoryPeak, errEmpty},
		"memory.max":     {c.MemoryMax, fs.ErrNotExist},
		"pids.current":   {c.PIDsCurrent, ErrTooLarge},
		"pids.max":       {c.PIDsMax, unix.ESPIPE},
	} {
		value, err := test.read()
		if value.OK || !errors.Is(err, test.cause) || !strings.Contains(err.Error(), "/cgroup/a/"+file) {
			t.Errorf("%s: got %v and %v, want no value and %v", file, value, err, test.cause)
		}
	}
}

func TestEveryWayToSayNoSuchFile(t *testing.T) {
	for errno, want := range map[unix.Errno]bool{unix.ENOENT: true, unix.ENODEV: true, unix.EOPNOTSUPP: true, unix.ESRCH: true, unix.EACCES: false, unix.EMFILE: false} {
		equal(t, errno.Error(), errors.Is(readError("cpu.pressure", errno), fs.ErrNotExist), want)
	}
}

func TestAFileLargerThanTheBuffer(t *testing.T) {
	f, _ := tree(t, map[string]string{"cgroup/cpu.stat": strings.Repeat("other_key 1\n", 5000) + "usage_usec 3\nuser_usec 2\nsystem_usec 1"})
	yields(t, "cpu.stat", open(t, f, "/").CPUStat, CPUStat{Usage: n(3), User: n(2), System: n(1)})
}
