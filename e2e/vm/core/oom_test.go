//go:build guest

package core

import (
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// A kill shows in every exporter that runs at the time, so no test in this file is parallel.

const oomKills = "workload_oom_kills_total"

var nameless = []string{"appname", "", "entrypoint", "", "orchestrator", ""}

// kernelKills is the kernel's own count for the whole machine.
func kernelKills(t *testing.T) float64 {
	t.Helper()
	return keyed(t, "/proc/vmstat", "oom_kill")
}

// runHog runs a container that is killed for memory at once, and removed. At 16 MiB, runc itself may be the victim.
func runHog(t *testing.T, name string) {
	t.Helper()
	_, err := harness.Output("docker", "run", "--rm", "--name="+name, "-m", "32m", "--memory-swap", "32m", inguest.Busybox, "tail", "/dev/zero")
	var exit interface{ ExitCode() int }
	if !errors.As(err, &exit) || exit.ExitCode() != 137 {
		t.Fatalf("want exit code 137, got %v", err)
	}
}

// startHungryService starts a service that idles until the returned function has it killed for memory.
func startHungryService(t *testing.T, name string, options ...string) (kill func()) {
	t.Helper()
	fifo := t.TempDir() + "/start"
	harness.Must(t, syscall.Mkfifo(fifo, 0o600))
	inguest.RunService(t, name, append(options, "--property=MemoryMax=16M", "--property=MemorySwapMax=0",
		"busybox", "sh", "-c", "read line <"+fifo+"; exec busybox tail /dev/zero")...)
	return func() {
		before := kernelKills(t)
		inguest.WriteFile(t, fifo, "\n")
		harness.Eventually(t, func() error { return harness.Between("kills", kernelKills(t)-before, 1, 100) })
	}
}

func sumOfKills(s snapshot, want float64) error {
	if kills := s.Select(oomKills); kills.Sum() != want {
		return fmt.Errorf("the kernel made %v kills, but the exporter has %v", want, kills)
	}
	return nil
}

func TestOOMKillsAreCountedOnceAndNamed(t *testing.T) {
	const step = 8 * time.Second
	address := harness.FreeAddress(t)
	prometheus := harness.StartPrometheus(t, harness.ScrapeConfig(address,
		"scrape_interval: 2s", "params: {'collect[]': [lifecycle, pids]}"))
	survivor := inguest.RunContainer(t, "survivor", "--network=none", "-m", "32m", "--memory-swap", "32m", inguest.Busybox, "sleep", "99999")
	// In a slice of its own, since two kills that only one parent saw in one step cannot be told apart.
	killService := startHungryService(t, "hungry", "--slice=hungry.slice")
	before := kernelKills(t)
	e := exporter{harness.StartExporterWith(t, harness.Options{Address: address, Args: []string{
		"--metrics.step=" + step.String(), "--collector.lifecycle.hold=" + (step / 2).String(),
	}})}
	prometheus.AwaitQuery(t, fmt.Sprintf(`workload_pids{containerID=%q}`, survivor))

	runHog(t, "hog")
	inguest.Docker(t, "exec", survivor, "sh", "-c", "tail /dev/zero || true")
	killService()
	check(t, harness.Near("the kernel's kills", kernelKills(t)-before, 3, 0))

	prometheus.AwaitQuery(t, `increase(workload_oom_kills_total{appname="hog"}[5m]) > 0`)
	prometheus.AwaitQuery(t, `increase(workload_oom_kills_total{appname="survivor"}[5m]) > 0`)
	e.until(t, func(s snapshot) error { return sumOfKills(s, 3) })
	check(t, e.scrape(t).Equal(1, "workload_memory_events_total", id, survivor, "event", "oom_kill"))

	// Its parent slice has the survivor's kill too, which must not count again when the container goes.
	inguest.Docker(t, "rm", "--force", survivor)
	s := e.next(t)
	check(t,
		sumOfKills(s, 3),
		s.Equal(1, oomKills, "appname", "survivor"),
		s.Equal(1, oomKills, "appname", "hog", "orchestrator", "docker"),
		s.Equal(1, "workload_starts_total", "appname", "hog"),
		s.Equal(1, "workload_exits_total", "appname", "hog"),
		s.Equal(137, "workload_last_exit_code", "appname", "hog"),
		s.Equal(0, "workload_starts_total", "appname", "survivor"),
		harness.Near("the service's kill, named or not",
			s.Value(t, oomKills, "appname", "hungry")+s.Value(t, oomKills, nameless...), 1, 0),
	)
	if t.Failed() {
		t.Log(s.Select("workload_starts_total"), s.Select(oomKills))
	}
	prometheus.AwaitQuery(t, fmt.Sprintf(`absent(workload_pids{containerID=%q}) and on() workload_pids`, survivor))
	e.checkQuiet(t)
}

// settledKills waits for the sum of kills, and then for longer than a kill can wait for its name, in which
// time the sum must stay.
func settledKills(t *testing.T, e exporter, want float64) snapshot {
	t.Helper()
	s := e.until(t, func(s snapshot) error { return sumOfKills(s, want) })
	s = e.after(t, s.ended.Add(12*time.Second))
	check(t, sumOfKills(s, want))
	return s
}

func TestOOMKillWithoutInotify(t *testing.T) {
	slice := newSlice(t, "unwatched", allControllers)
	// The limit is per user namespace, so systemd keeps its watches.
	e := watchUnder(t, []string{"unshare", "--map-root-user", "sh", "-ec",
		`echo 0 >/proc/sys/user/max_inotify_watches; exec "$@"`, "sh"}, "unwatched", "--collector.lifecycle.hold=1s")
	service := slice.child(t, "unwatched.service")
	service.write(t, "memory.max", "16M")
	service.sleep(t)
	check(t, e.next(t).Equal(16*mib, "workload_memory_limit_bytes", id, service.name()))

	service.run(t, "busybox tail /dev/zero || true")
	e.until(t, func(s snapshot) error { return s.Equal(1, oomKills, "appname", "unwatched") })
	service.remove(t)
	check(t, settledKills(t, e, 1).Absent("", id, service.name()))
	if watches := inguest.Sh(t, fmt.Sprintf("cat /proc/%d/fdinfo/* 2>/dev/null | grep ^inotify || true", e.PID())); watches != "" {
		t.Errorf("the exporter had watches after all: %s", watches)
	}
}
