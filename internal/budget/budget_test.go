package budget

import (
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

const mib = 1 << 20

func TestShares(t *testing.T) {
	some := procfs.Some[uint64]
	for _, c := range []struct {
		limits                 Limits
		connections, heldFiles int
	}{
		{Limits{}, 512, 65536},
		{Limits{Descriptors: some(64)}, 8, 0},
		{Limits{Descriptors: some(256)}, 32, 64},
		{Limits{Descriptors: some(1024)}, 128, 640},
		{Limits{Descriptors: some(65536)}, 512, 64384},
		{Limits{Descriptors: some(procfs.Unlimited)}, 512, 65536},
		{Limits{Descriptors: some(65536), MemoryBytes: some(64 * mib)}, 64, 2730},
	} {
		if connections, held := c.limits.Connections(), c.limits.HeldFiles(65536); connections != c.connections || held != c.heldFiles {
			t.Errorf("%+v: %d connections and %d held files, want %d and %d", c.limits, connections, held, c.connections, c.heldFiles)
		}
	}
}

func TestTheSharesLeaveTheReserve(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		descriptors := rapid.Uint64Range(32, 1<<21).Draw(t, "descriptors")
		memory := rapid.Uint64Range(8*mib, 1<<40).Draw(t, "memory")
		wanted := rapid.IntRange(-1, 1<<22).Draw(t, "wanted")
		limits := Limits{procfs.Some(descriptors), procfs.Some(memory)}
		held, connections := uint64(limits.HeldFiles(wanted)), uint64(limits.Connections())
		if taken := held + connections*connectionDescriptors; taken+min(reservedDescriptors, descriptors*3/4) > descriptors {
			t.Errorf("%d descriptors are given out", taken)
		}
		if taken := held*heldFileBytes + connections*connectionBytes + limits.ReplyBytes(); taken > memory/2 {
			t.Errorf("%d bytes are given out", taken)
		}
		if runtime := limits.RuntimeBytes(wanted).Value; runtime < memory/2 || runtime+held*heldFileBytes >= memory {
			t.Errorf("the runtime gets %d bytes", runtime)
		}
	})
}

func TestTheMemoryLimitIsTheEffectiveOne(t *testing.T) {
	node := simnode.New(t.TempDir(), func(err error) { t.Fatal(err) })
	node.Write("proc/self/cgroup", "0::/pod/exporter\n")
	node.WriteCgroup("/pod/exporter", simnode.Cgroup{Procs: []int{os.Getpid()}})
	if limits := Own(node.Paths()); limits.MemoryBytes.OK || limits.RuntimeBytes(0).OK || !limits.Descriptors.OK {
		t.Errorf("with no memory limit: %+v", limits)
	}
	node.WriteCgroup("/pod/exporter", simnode.Cgroup{Procs: []int{os.Getpid()}, MemoryMax: 1024 * mib})
	node.WriteCgroup("/pod", simnode.Cgroup{MemoryMax: 64 * mib})
	if got := Own(node.Paths()).MemoryBytes; got != procfs.Some[uint64](64*mib) {
		t.Errorf("below an ancestor's limit: %+v", got)
	}
}
