package procfs

import (
	"errors"
	"io/fs"
	"os/exec"
	"testing"
)

func TestAProcessIsHeldOnlyWhileItLivesAndIsRead(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "1000")
	must(t, child.Start())
	f, pid := New(Paths{Proc: "/proc", Cgroup: t.TempDir()}, 1), child.Process.Pid
	defer f.Close()
	start, err := f.ProcessStart(pid)
	must(t, err)
	read := func() {
		f.BeginRound()
		dev, err := f.NetDev(pid, 1<<15, nil)
		must(t, err)
		equal(t, "the start", dev.Start, start)
		equal(t, "free descriptors", f.freeFDs, 0)
	}
	read()
	read()
	f.BeginRound()
	f.BeginRound()
	equal(t, "free descriptors after a round without it", f.freeFDs, 1)

	read()
	must(t, child.Process.Kill())
	_ = child.Wait() // It was killed.
	if dev, err := f.NetDev(pid, 1<<15, nil); !errors.Is(err, fs.ErrNotExist) || dev.Start.OK {
		t.Errorf("after its end: %+v, %v", dev, err)
	}
	equal(t, "free descriptors after its end", f.freeFDs, 1)
}
