package procfs

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOpenFilesLimit(t *testing.T) {
	const before = "Limit   Soft Limit   Hard Limit   Units\nMax processes   7   7   processes\n"
	parses(t, parseOpenFilesLimit, []parseCase[Maybe[uint64]]{
		{text: before + "Max open files   1024   524288   files\n", want: n(1024)},
		{text: before + "Max open files   unlimited   unlimited   files\n", want: n(Unlimited)},
		{text: before, garbled: true},
		{text: "", garbled: true},
	})
}

func TestDescriptorsOfThisProcess(t *testing.T) {
	f, pid := New(Paths{Proc: "/proc", Cgroup: t.TempDir()}, 0), os.Getpid()
	count := func() (files, sockets uint64) {
		open, err := f.OpenFiles(pid)
		must(t, err)
		openSockets, err := f.OpenSockets(pid)
		must(t, err)
		return open.Value, openSockets.Value
	}
	count() // The first time, Go opens descriptors of its own.
	filesBefore, socketsBefore := count()
	const pairs = 200 // More than one batch.
	for range pairs {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		must(t, err)
		t.Cleanup(func() { closeFD(pair[0]); closeFD(pair[1]) })
	}
	file, err := os.Open(os.DevNull)
	must(t, err)
	defer file.Close()
	files, sockets := count()
	equal(t, "new descriptors and sockets", []uint64{files - filesBefore, sockets - socketsBefore}, []uint64{2*pairs + 1, 2 * pairs})

	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	yields(t, "the limit", func() (Maybe[uint64], error) { return f.OpenFilesLimit(pid) }, n(limit.Cur))
}
