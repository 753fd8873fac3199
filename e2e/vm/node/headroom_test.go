//go:build guest

package node

import (
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// allocator joins a cgroup, and prints each MiB that it has taken until it is killed.
const allocator = `import os, sys
open("/proc/self/oom_score_adj", "w").write("1000")
open(sys.argv[1] + "/cgroup.procs", "w").write(str(os.getpid()))
held = []
while True:
    held.append(b"x" * (1 << 20))
    print(len(held), flush=True)`

//guest:full
func TestHeadroomIsWhatCanBeAllocatedBeforeTheKill(t *testing.T) {
	const limit, lruGen = 200 * mib, "/sys/kernel/mm/lru_gen/enabled"
	inguest.Undo(t, "swapoff", "/swap")
	inguest.Sh(t, `fallocate --length 512M /swap && chmod 600 /swap && mkswap /swap && swapon /swap
		systemctl set-property --runtime shared.slice MemoryMax=200M MemorySwapMax=0`)
	run := func(t *testing.T, name, script string, options ...string) string {
		id := inguest.RunContainer(t, name, slices.Concat(options,
			[]string{"--network=none", "--tmpfs=/ram", inguest.Busybox, "sh", "-c", script + " && touch /ready && exec sleep 9999"})...)
		harness.Eventually(t, func() error { _, err := harness.Output("docker", "exec", id, "ls", "/ready"); return err })
		return id
	}
	inguest.StartDocker(t)
	e := startExporter(t, "--metrics.step=2s")
	noSwap := []string{"--memory=200m", "--memory-swap=200m"}
	for _, c := range []struct {
		name  string
		start func(*testing.T) (id string)
	}{
		{"active cache", func(t *testing.T) string {
			// The multi-generational LRU would leave a file that is only read inactive.
			inguest.Undo(t, "sh", "-c", "echo "+inguest.ReadFile(t, lruGen)+" >"+lruGen)
			inguest.WriteFile(t, lruGen, "n")
			return run(t, "cached", "dd if=/dev/zero of=/file bs=1M count=170 conv=fsync && cat /file /file /file >/dev/null", noSwap...)
		}},
		{"tmpfs", func(t *testing.T) string {
			return run(t, "filled", "dd if=/dev/zero of=/ram/file bs=1M count=150", noSwap...)
		}},
		{"a shared limit", func(t *testing.T) string {
			run(t, "neighbour", "dd if=/dev/zero of=/ram/file bs=1M count=90", "--cgroup-parent=shared.slice")
			return run(t, "sharing", "dd if=/dev/zero of=/ram/file bs=1M count=60", "--cgroup-parent=shared.slice")
		}},
		{"swap", func(t *testing.T) string {
			return run(t, "swapping", "dd if=/dev/zero of=/ram/file bs=1M count=100", "--memory=200m", "--memory-swap=300m")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			id := c.start(t)
			e.AwaitSeries(t, "workload_memory_headroom_bytes", "containerID", id)
			nextStep(t, e) // This one may have begun before the container was full.
			s := nextStep(t, e).Select("", "containerID", id)
			info, err := s.Find("workload_info")
			harness.Must(t, err)

			printed, _ := harness.Output("python3", "-c", allocator, inguest.CgroupRoot+info.Labels["cgroup"])
			allocated, headroom := float64(len(strings.Fields(printed))*mib), s.Value(t, "workload_memory_headroom_bytes")
			t.Logf("The kill came after %.0f MiB. The headroom was %.0f, and the limit less the working set %.0f",
				allocated/mib, headroom/mib, (limit-s.Value(t, "workload_memory_working_set_bytes"))/mib)
			harness.Must(t, harness.Between("the headroom", headroom, allocated-limit/10, allocated+limit/10))
		})
	}
}
