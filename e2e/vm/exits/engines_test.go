//go:build guest

package exits

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// These tests check what the sources assume of Docker and Podman.

// recordFacts returns the flag that leaves a recording of a test's facts in OUT.
func recordFacts(t *testing.T) string {
	harness.Must(t, os.MkdirAll("/job/out", 0o755))
	release, _, _ := strings.Cut(inguest.ReadFile(t, "/etc/debian_version"), ".")
	return fmt.Sprintf("--debug.record-facts=/job/out/%s-debian%s.jsonl", t.Name(), release)
}

func checkEngine(t *testing.T, sources []string, episodes ...episode) {
	watchEngine(t, sources).play(t, episodes...)
}

func watchEngine(t *testing.T, sources []string) exporter {
	return watch(t, sources, "--metrics.step=4s", noHold, recordFacts(t))
}

func (e exporter) play(t *testing.T, episodes ...episode) {
	var all []expectation
	for _, one := range episodes {
		t.Run("play/"+one.name, func(t *testing.T) { all = append(all, expectation{one.name, one.play(t)}) })
	}
	e.settle(t, all...)
}

// counted returns an error unless an app's exits are these, as in "completed=1 error=2".
func (r report) counted(app, want string) error {
	var got []string
	for _, s := range r.Select(byCause, "appname", app) {
		if s.Value > 0 {
			got = append(got, fmt.Sprint(s.Labels["cause"], "=", s.Value))
		}
	}
	if strings.Join(got, " ") != want {
		return fmt.Errorf("want the exits %q of %s: %v", want, app, r.of(app))
	}
	return nil
}

func awaitOutput(t *testing.T, want, script string) {
	t.Helper()
	harness.Slowly(t, harness.WaitLimit, func() error {
		if got, err := harness.Output("sh", "-c", script); got != want {
			return fmt.Errorf("%s gives %q, want %q: %w", script, got, want, err)
		}
		return nil
	})
}

//guest:full
func TestDockersStartsThatFail(t *testing.T) {
	inguest.Undo(t, "docker", "rm", "--force", "vandal")
	checkEngine(t, setUp(t, docker), episode{"the first", firstStartFails}, episode{"a restart", restartFails})
}

func firstStartFails(t *testing.T) func(report) error {
	inguest.Sh(t, "! docker run --detach --network=none --name=typo "+inguest.Busybox+" /nope")
	return func(r report) error {
		return errors.Join(r.counted("typo", "start_failed=1"), r.isIn("typo", "failed"))
	}
}

func restartFails(t *testing.T) func(report) error {
	inguest.Docker(t, "run", "--detach", "--network=none", "--name=vandal", "--restart=always", inguest.Busybox, "/bin/rm", "/bin/rm")
	return func(r report) error {
		return errors.Join(r.counted("vandal", "completed=1 start_failed=1"), r.isIn("vandal", "failed"))
	}
}

//guest:full
func TestDockerItselfStops(t *testing.T) {
	inguest.Undo(t, "sh", "-c", "rm -f /etc/docker/daemon.json; systemctl reset-failed docker; systemctl restart docker")
	e := watchEngine(t, setUp(t, docker))
	e.play(t, episode{"and stops its containers", e.dockerStopsItsContainers}, episode{"and leaves them running", exitWhileDockerIsDown})
}

func (e exporter) dockerStopsItsContainers(t *testing.T) func(report) error {
	const count = 4
	for i := range count {
		inguest.Docker(t, "run", "--detach", "--network=none", "--label=com.docker.compose.project=tenant", "--label=com.docker.compose.service=web",
			inguest.Busybox, "sh", "-c", fmt.Sprintf("trap 'sleep %d; exit 1' TERM; sleep 9999 & wait", i))
	}
	// A start is followed by calls, and nobody can take back one that meets the very beginning of the stop.
	started := e.await(t, func(r report) error { return r.Equal(count, starts, "appname", "tenant") }).Value(t, harness.LastStep)
	e.await(t, func(r report) error { return r.Between(started+0.001, 1e12, harness.LastStep) })
	harness.Run(t, "systemctl", "stop", "docker.service")
	// systemd handles a waiting call before it gets to this question.
	if state, _ := harness.Output("systemctl", "is-active", "docker.service", "docker.socket"); state != "inactive\nactive" {
		t.Errorf("docker.service and its socket are %q: the exporter must not wake a stopped Docker", state)
	}
	return func(r report) error { return r.ended("tenant", count, "stopped") }
}

func exitWhileDockerIsDown(t *testing.T) func(report) error {
	inguest.Sh(t, `echo '{"live-restore": true}' >/etc/docker/daemon.json; systemctl restart docker`)
	docker.start(t, job{name: "orphan", script: "trap 'exit 4' USR1; busybox sleep 9999 & wait"})
	pid := inguest.Docker(t, "inspect", "--format={{.State.Pid}}", "orphan")
	inguest.Sh(t, fmt.Sprintf("systemctl stop docker.service; kill -USR1 %s; while [ -e /proc/%[1]s ]; do sleep 0.1; done; systemctl start docker", pid))
	return func(r report) error {
		if i := r.of("orphan").incidents; len(i) != 1 || i[0].Cause != "error" || i[0].ExitCode != 4 {
			return fmt.Errorf("the incidents of orphan are %+v", i)
		}
		return errors.Join(r.Equal(1, exits, "appname", "orphan"), r.isIn("orphan", "failed"))
	}
}

//guest:full
func TestSwarmReplacesAnUnhealthyTask(t *testing.T) {
	inguest.Undo(t, "docker", "swarm", "leave", "--force")
	checkEngine(t, setUp(t, docker), episode{"once", func(t *testing.T) func(report) error {
		inguest.Docker(t, "swarm", "init", "--advertise-addr=127.0.0.1")
		inguest.Docker(t, "service", "create", "--detach", "--name=sickly", "--no-resolve-image", "--network=host", "--restart-delay=0s",
			"--health-cmd=test ! -e /sick", "--health-interval=2s", "--health-retries=1", inguest.Busybox, "sh", "-c", obedient)
		awaitOutput(t, "1", "docker ps --quiet --filter=name=sickly --filter=health=healthy | wc -l")
		inguest.Sh(t, "docker exec $(docker ps --quiet --filter=name=sickly) touch /sick")
		awaitOutput(t, "1 1", "echo $(docker ps --quiet --filter=name=sickly --filter=status=exited | wc -l) $(docker ps --quiet --filter=name=sickly --filter=health=healthy | wc -l)")
		inguest.Docker(t, "service", "scale", "--detach", "sickly=0")
		return func(r report) error {
			return errors.Join(r.counted("sickly", "stopped=1 unhealthy=1"), r.isIn("sickly", ""))
		}
	}})
}

//guest:full
func TestPodmansMarksOfOtherRuns(t *testing.T) {
	checkEngine(t, setUp(t, podman), episode{"a kill after an OOM kill", killAfterOOMKill})
}

func killAfterOOMKill(t *testing.T) func(report) error {
	getKilled(t, exporter{}, podman, job{name: "reformed", memoryLimit: smallLimit, script: "[ -e /again ] && " + idle + "; : >/again; " + hog})
	inguest.Sh(t, "podman wait reformed; podman start reformed; podman kill reformed")
	return func(r report) error {
		return errors.Join(r.counted("reformed", "oom_own_limit=1 stopped=1"), r.isIn("reformed", "stopped"), r.Equal(1, oomKills, "appname", "reformed"))
	}
}

//guest:full
func TestQuadlets(t *testing.T) {
	inguest.SkipOnDebian12(t, "Quadlet")
	checkEngine(t, setUp(t, systemd, podman),
		episode{"a stop", quadletIsStopped}, episode{"an OOM kill", quadletIsKilled}, episode{"a rootless one restarts", quadletRestarts})
}

func quadletIsStopped(t *testing.T) func(report) error {
	inguest.RootPodman(t).StartQuadlet(t, "grumpy", "StopTimeout=60", `Exec=sh -c "trap 'exit 1' TERM; sleep 9999 & wait"`)
	harness.Run(t, "systemctl", "stop", "grumpy")
	return func(r report) error {
		return errors.Join(r.ended("systemd-grumpy", 1, "stopped"), r.counted("grumpy", ""))
	}
}

func quadletIsKilled(t *testing.T) func(report) error {
	before := kernelKills(t)
	id := inguest.RootPodman(t).StartQuadlet(t, "greedy", fmt.Sprint("PodmanArgs=--memory=", smallLimit), `Exec=sh -c "trap 'exec tail /dev/zero' USR1; sleep 9999 & wait"`)
	inguest.Sh(t, "kill -USR1 $(podman inspect --format={{.State.Pid}} "+id+")")
	awaitKills(t, before, 1)
	awaitOutput(t, "failed", "systemctl show --value --property=ActiveState greedy")
	return func(r report) error {
		return errors.Join(r.ended("systemd-greedy", 1, "oom_own_limit"), r.counted("greedy", ""))
	}
}

// quadletRestarts has a systemd and a Podman that the exporter cannot ask, so only the cgroups tell.
func quadletRestarts(t *testing.T) func(report) error {
	const count = 7
	user := inguest.RootlessPodman(t)
	user.StartQuadlet(t, "wiki")
	for range count - 1 {
		user.Sh(t, "systemctl --user restart wiki")
	}
	user.Sh(t, "systemctl --user stop wiki")
	return func(r report) error {
		all := r.Select(exits, "orchestrator", "podman", "namespace", "user-1500")
		return errors.Join(r.ended("systemd-wiki", count, "unknown"), harness.Near(fmt.Sprint("the exits of ", all), all.Sum(), count, 0))
	}
}
