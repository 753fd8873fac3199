//go:build guest

package exits

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// An ending is one way for a workload to end.
type ending struct {
	name string
	// in names the runtimes that can have it. Empty: all.
	in  []string
	job job
	// happen starts the job and brings about its end. Nil: it ends by itself.
	happen func(*testing.T, exporter, runtime, job)

	cause string
	// code is zero where it is not checked.
	code float64
	// slow names the runtimes in which it is left to the slow tests.
	slow []string
}

var (
	units      = []string{"systemd"}
	engines    = []string{"docker", "podman"}
	containers = []string{"docker", "podman", "containerd"}
)

var endings = []ending{
	{name: "success", in: units, job: job{script: "exit 0"}, cause: "completed"},
	{name: "status-of-success", in: units, job: job{script: "exit 3", properties: []string{"SuccessExitStatus=3"}}, cause: "completed", code: 3},
	{name: "failure", job: job{script: "exit 3"}, cause: "error", code: 3},
	{name: "exit-137", in: units, job: job{script: "exit 137"}, cause: "error", code: 137},
	{name: "stop", in: units, job: job{script: obedient}, happen: stop, cause: "stopped"},
	{name: "stop-with-an-error", in: engines, job: job{script: "trap 'exit 1' TERM; busybox sleep 9999 & wait"}, happen: stop, cause: "stopped", code: 1},
	{name: "stop-ignored", in: slices.Concat(units, engines), job: job{script: stubborn, properties: []string{"TimeoutStopSec=1"}}, happen: stop, cause: "stopped", code: 137, slow: engines},
	{name: "kill", in: []string{"containerd"}, job: job{script: idle}, happen: stop, cause: "unknown", code: 137},
	{name: "crash", in: units, job: job{script: "kill -SEGV $$"}, cause: "signal", code: 139},
	{name: "time-limit", in: units, job: job{script: idle, properties: []string{"RuntimeMaxSec=1"}}, cause: "timeout", code: 143},
	{name: "watchdog", in: units, job: job{script: idle, properties: []string{"WatchdogSec=1"}}, cause: "timeout", code: 134},
	{name: "own-limit", job: job{script: hog, memoryLimit: smallLimit}, happen: getKilled, cause: "oom_own_limit", code: 137},
	{name: "own-limit-continue", in: units, job: job{script: hog, memoryLimit: smallLimit, properties: []string{"OOMPolicy=continue"}}, happen: getKilled, cause: "oom_own_limit", code: 137},
	{name: "slice-limit", job: job{script: hog}, happen: fillSlice, cause: "oom_parent_limit", code: 137},
	{name: "full-node", job: job{script: "echo 1000 >/proc/self/oom_score_adj; exec busybox dd if=/dev/zero of=/dev/null bs=2000M count=1"}, happen: fillNode, cause: "oom_node", code: 137, slow: slices.Concat(units, containers)},
	// systemd takes the memory controller away from a cgroup in its slice that it has not made, as ctr's is.
	{name: "pressure", in: slices.Concat(units, engines), job: job{script: "while :; do busybox dd if=/dev/zero of=/ballast bs=1M count=64; done"}, happen: press, cause: "oom_daemon", code: 137, slow: engines},
}

func stop(t *testing.T, e exporter, r runtime, j job) {
	r.start(t, j)
	e.awaitState(t, j.name, "running")
	r.stop(t, j.name)
}

func getKilled(t *testing.T, _ exporter, r runtime, j job) {
	before := kernelKills(t)
	r.start(t, j)
	awaitKills(t, before, 1)
}

func fillSlice(t *testing.T, e exporter, r runtime, j job) {
	j.slice = startSlice(t, "tight"+r.name, fmt.Sprint("MemoryMax=", 2*smallLimit))
	getKilled(t, e, r, j)
}

// fillNode first sets most of the memory aside as huge pages, which takes no time.
func fillNode(t *testing.T, e exporter, r runtime, j job) {
	inguest.Sh(t, `awk '/^MemAvailable/ { print int(($2 - 400000) / 2048) }' /proc/meminfo >/proc/sys/vm/nr_hugepages`)
	defer inguest.WriteFile(t, "/proc/sys/vm/nr_hugepages", "0")
	getKilled(t, e, r, j)
}

// press keeps the job reclaiming memory, until systemd-oomd has had enough.
func press(t *testing.T, e exporter, r runtime, j job) {
	inguest.Sh(t, `mkdir -p /run/systemd/oomd.conf.d
		printf '[OOM]\nDefaultMemoryPressureDurationSec=1s\n' >/run/systemd/oomd.conf.d/quick.conf
		systemctl restart systemd-oomd`)
	j.slice = startSlice(t, "pressed"+r.name, "ManagedOOMMemoryPressure=auto")
	r.start(t, j)
	e.awaitState(t, j.name, "running")
	setProperties(t, j.slice, "MemoryHigh=4M", "ManagedOOMMemoryPressure=kill", "ManagedOOMMemoryPressureLimit=1%")
	defer setProperties(t, j.slice, "MemoryHigh=infinity", "ManagedOOMMemoryPressure=auto")
	e.await(t, func(r report) error { return r.Equal(1, exits, "appname", j.name) })
}

// stateIn returns the state that the workload is left in. systemd forgets a transient unit that has not failed.
func (x ending) stateIn(r runtime) string {
	switch {
	case !slices.Contains([]string{"completed", "stopped", "unknown"}, x.cause):
		return "failed"
	case r.name == "systemd" && x.code != 137:
		return ""
	}
	return "stopped"
}

func (x ending) check(in runtime, r report) error {
	app := x.job.name
	if err := errors.Join(r.ended(app, 1, x.cause), r.isIn(app, x.stateIn(in))); err != nil {
		return err
	}
	var errs []error
	if x.code != 0 {
		errs = append(errs, r.Equal(x.code, "workload_last_exit_code", "appname", app))
	}
	wantLimit, byKernel := map[string]int{"oom_own_limit": smallLimit, "oom_parent_limit": 2 * smallLimit, "oom_node": 0}[x.cause]
	if kills := r.Select(oomKills, "appname", app).Sum(); (kills > 0) != byKernel {
		errs = append(errs, fmt.Errorf("it has %v of the kernel's kills", kills))
	}
	for _, i := range r.of(app).incidents {
		if in.name == "podman" && x.cause == "oom_own_limit" && i.Limit == 0 {
			wantLimit = 0 // crun's child has it, and can be gone before anybody has read it.
		}
		if float64(i.ExitCode) != x.code || i.Limit != wantLimit || i.Ran <= 0 {
			errs = append(errs, fmt.Errorf("its incident is %+v, want the code %v, the limit %d and a run time", i, x.code, wantLimit))
		}
	}
	return errors.Join(errs...)
}

func TestEachCauseIsFoundOnce(t *testing.T) {
	checkEndings(t, false)
}

func checkEndings(t *testing.T, slow bool) {
	// A longer step leaves an emulated Podman more time for its events, and the hold for its names.
	e := watch(t, setUp(t, runtimes...), "--metrics.step=4s", "--collector.lifecycle.hold=20s", recordFacts(t))
	before := kernelKills(t)
	var all []expectation
	for _, x := range endings {
		for _, r := range runtimes {
			if len(x.in) > 0 && !slices.Contains(x.in, r.name) || slices.Contains(x.slow, r.name) != slow {
				continue
			}
			x := x
			x.job.name = r.name + "-" + x.name
			t.Run("cause/"+x.job.name, func(t *testing.T) {
				if x.happen == nil {
					r.start(t, x.job)
				} else {
					x.happen(t, e, r, x.job)
				}
				// Podman 4.3 mostly logs no stop, but only a sign that there may have been one.
				if r.name == "podman" && x.cause == "stopped" && inguest.OnDebian12(t) &&
					inguest.Sh(t, "podman events --stream=false --since=1h --filter=event=stop --filter=container="+x.job.name) == "" {
					x.cause = "unknown"
				}
				all = append(all, expectation{x.job.name, func(got report) error { return x.check(r, got) }})
			})
		}
	}
	e.settle(t, append(all, allKillsNamed(kernelKills(t)-before))...)
}

func allKillsNamed(kills float64) expectation {
	return expectation{"the kernel's kills", func(r report) error {
		return errors.Join(
			harness.Near("the sum of kills", r.Select(oomKills).Sum(), kills, 0),
			harness.Near("kills without a name", r.Select(oomKills, "appname", "").Sum(), 0, 0),
		)
	}}
}
