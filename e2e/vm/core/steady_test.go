//go:build guest

package core

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// The exporter remembers the files that seldom change, and must not be late for that.
//
//guest:debian12
func TestAChangeOfASteadyFileShowsInTheNextStep(t *testing.T) {
	t.Parallel()
	for name, wrapper := range map[string][]string{
		"watched":   nil,
		"unwatched": {"unshare", "--user", "--map-root-user", "sh", "-c", `echo 0 >/proc/sys/user/max_inotify_watches && exec "$@"`, "sh"},
	} {
		slice := newSlice(t, "steady"+name, "+cpu +memory +pids")
		service := slice.child(t, name+".service")
		service.sleep(t)
		e := watchUnder(t, wrapper, "steady"+name)
		// The first changes meet a remembered text. After a few, the cgroup has held files.
		for round := 1; round <= 4; round++ {
			for range 3 {
				e.next(t)
			}
			inguest.WriteFile(t, service.file("memory.max"), fmt.Sprint(round*64*mib))
			inguest.WriteFile(t, service.file("cgroup.freeze"), fmt.Sprint(round%2))
			inguest.WriteFile(t, slice.file("pids.max"), fmt.Sprint(100+round))
			harness.Eventually(t, func() error {
				_, err := harness.Output("grep", "-qx", fmt.Sprint("frozen ", round%2), service.file("cgroup.events"))
				return err
			})
			s := e.next(t).Select("", id, name+".service")
			harness.Must(t, errors.Join(
				s.Equal(float64(round*64*mib), "workload_memory_limit_bytes"),
				s.Equal(float64(100+round), "workload_pids_limit"),
				s.Equal(1, "workload_state", "state", []string{"running", "paused"}[round%2])))
		}
	}
}

func TestWhatTheKernelChangesShowsWithoutAWrite(t *testing.T) {
	t.Parallel()
	// Only the kernel writes in this cgroup once it runs, and no watch of the collector lifecycle is on its files.
	gate := t.TempDir() + "/gate"
	unit := inguest.RunService(t, "unwritten", "--property=MemoryMax=16M", "--property=OOMPolicy=continue", "sh", "-c",
		"until [ -e "+gate+" ]; do sleep 1; done; busybox dd if=/dev/zero of=/dev/null bs=64M count=1; touch "+gate+".done; exec sleep 9999")
	e := watch(t, "unwritten", "--no-collector.lifecycle", "--no-collector.rest")
	for range 3 {
		e.next(t)
	}
	inguest.Sh(t, "touch "+gate+"; until [ -e "+gate+".done ]; do sleep 1; done")
	harness.Must(t, e.next(t).Between(1, 1000, "workload_memory_events_total", id, unit, "event", "oom"))
}

//guest:full
func TestAControllerThatIsSwitchedOffAndOnLeavesNoOldLimit(t *testing.T) {
	t.Parallel()
	slice := newSlice(t, "toggled", "+cpu +memory +pids")
	service := slice.child(t, "toggled.service")
	service.sleep(t)
	inguest.WriteFile(t, service.file("cpu.max"), "50000 100000")
	e := watch(t, "toggled")
	for range 3 {
		harness.Must(t, e.next(t).Equal(0.5, "workload_cpu_limit_cores", id, "toggled.service"))
	}
	// No step may see the controller off.
	e.Signal(t, syscall.SIGSTOP)
	inguest.WriteFile(t, slice.file("cgroup.subtree_control"), "-cpu")
	inguest.WriteFile(t, slice.file("cgroup.subtree_control"), "+cpu")
	e.Signal(t, syscall.SIGCONT)
	harness.Must(t, e.next(t).Equal(2, "workload_cpu_limit_cores", id, "toggled.service"))
}

//guest:full
func TestALimitOnIOAndAReservationAreReported(t *testing.T) {
	t.Parallel()
	unit := inguest.RunService(t, "heldback", "--property=IOReadBandwidthMax=/dev/vda 1M", "--property=MemoryLow=192M", "sh", "-c",
		"dd if=/dev/vda of=/dev/null bs=4k count=8 iflag=direct && exec sleep 9999")
	watch(t, "heldback", "--collector.cadvisor").ScrapeUntil(t, func(s harness.Samples) error {
		return errors.Join(
			s.Equal(1e6, "workload_io_limit_bytes_per_second", id, unit),
			s.Equal(192*mib, "container_spec_memory_reservation_limit_bytes", "id", "/system.slice/"+unit))
	})
}
