//go:build guest && full

package exits

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestSlowCausesAreFoundOnce(t *testing.T) {
	checkEndings(t, true)
}

func TestSlowEpisodesAtTheDefaultStep(t *testing.T) {
	checkEpisodes(t, setUp(t, docker, containerd),
		episode{"eight groups are killed", groupsAreKilled}, episode{"twenty short containers use CPU", shortContainersUseCPU})
}

// groupsAreKilled sets memory.oom.group as the kubelet does, under which the kernel counts each process.
func groupsAreKilled(t *testing.T) func(report) error {
	const count = 8
	for i := range count {
		name := fmt.Sprint("group-", i)
		before := kernelKills(t)
		containerd.start(t, job{name: name, memoryLimit: smallLimit, script: "sleep 9999 & until [ -e /" + name + " ]; do sleep 0.2; done; " + hog})
		inguest.WriteFile(t, inguest.CgroupRoot+"/default/"+name+"/memory.oom.group", "1")
		inguest.WriteFile(t, taskRoot+"/"+name, "")
		awaitKills(t, before, 2)
	}
	return func(r report) (err error) {
		for i := range count {
			err = errors.Join(err, r.ended(fmt.Sprint("group-", i), 1, "oom_own_limit"))
		}
		return err
	}
}

func shortContainersUseCPU(t *testing.T) func(report) error {
	var printed []string
	for range shortJobs {
		printed = append(printed, inguest.Docker(t, "run", "--rm", "--network=none", "--name=ci-job", inguest.Busybox, "sh", "-c", spin))
	}
	return usedCPU(t, "ci-job", printed)
}

// TestAStormOfStarts makes the cgroups itself, since an emulated systemd cannot start twenty units in a second.
func TestAStormOfStarts(t *testing.T) {
	const perSecond, count = 20, 20 * 60
	slice := inguest.CgroupRoot + "/" + startSlice(t, "storm", "MemoryAccounting=yes")
	e := watch(t, units, "--metrics.step=5s", noHold)
	descriptors := func() float64 {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", e.PID()))
		harness.Must(t, err)
		return float64(len(open))
	}
	e.awaitSteps(t, 2)
	before, began := descriptors(), time.Now()

	var jobs sync.WaitGroup
	for i := range count {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / perSecond)))
		jobs.Go(func() {
			if err := runInCgroup(fmt.Sprintf("%s/run-u%d.service", slice, i)); err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	t.Logf("%d starts took %v", count, time.Since(began))

	e.settle(t,
		expectation{"steps", func(r report) error { return r.Equal(0, "workload_exporter_step_overruns_total") }},
		expectation{"descriptors", func(report) error { return harness.Between("descriptors", descriptors(), 1, before+2) }},
		expectation{"starts", func(r report) error { return r.ended("run", count, "unknown") }},
	)
}

func runInCgroup(path string) error {
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	cmd := exec.Command("/bin/busybox", "sleep", "0.5")
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	return errors.Join(cmd.Run(), dir.Close(), os.Remove(path))
}
