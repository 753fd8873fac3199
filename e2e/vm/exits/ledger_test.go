//go:build guest && full

package exits

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	// ledgerDir is shared with the containers. All that wait at its gate go on together.
	ledgerDir = "/run/ledger"
	atTheGate = "busybox cat " + ledgerDir + "/gate; "
	loopRuns  = 9
)

// A ledger is the truth: how often each app has ended for each cause.
type ledger map[string]map[string]float64

func (l ledger) add(app, cause string) {
	if l[app] == nil {
		l[app] = map[string]float64{}
	}
	l[app][cause]++
}

// loopScript ends in the next of some ways each time, and writes down the cause first. After its last it stays.
func loopScript(name string, causes ...string) string {
	ends := map[string]string{"completed": "exit 0", "error": "exit 3", "oom_own_limit": hog}
	file := ledgerDir + "/" + name
	script := fmt.Sprintf("n=$(busybox wc -l <%s); [ $n != 0 ] || %s[ $n != %d ] || { : >%[1]s.done; %[4]s; }; busybox sleep 2; case $((n %% %[5]d)) in ",
		file, atTheGate, loopRuns, idle, len(causes))
	for i, cause := range causes {
		script += fmt.Sprintf("%d) echo %s >>%s; %s;; ", i, cause, file, ends[cause])
	}
	return script + "esac"
}

func startContainer(t *testing.T, j job, options ...string) {
	inguest.RunContainer(t, j.name, slices.Concat([]string{"--network=none", "--volume=" + ledgerDir + ":" + ledgerDir}, options,
		option("--cgroup-parent", j.slice), option("--memory", j.memoryLimit), []string{inguest.Busybox, "sh", "-c", j.script})...)
}

// A crowd is workloads that are about to end.
type crowd struct {
	truth ledger
	// running are the apps that run now, and commands what ends or tries to start the ones that do not wait at the gate.
	running  []string
	commands [][]string
}

func gatherCrowd(t *testing.T) *crowd {
	c := &crowd{truth: ledger{}}
	const answersWith1 = "trap 'exit 1' TERM; busybox sleep 9999 & wait"
	stopUnits, stopContainers, killContainers := []string{"systemctl", "stop"}, []string{"docker", "stop", "-t", "60"}, []string{"docker", "kill"}
	for _, way := range []struct {
		name, cause, script string
		units, containers   int
		// limit is where its memory is limited, if anywhere.
		limit string
	}{
		{"success", "completed", atTheGate + "exit 0", 4, 2, ""},
		{"failure", "error", atTheGate + "exit 3", 4, 2, ""},
		{"crash", "signal", atTheGate + "kill -SEGV $$", 3, 0, ""},
		{"stray-term", "signal", atTheGate + "kill -TERM $$", 3, 0, ""},
		{"exit-137", "unknown", atTheGate + "exit 137", 0, 1, ""},
		{"stop", "stopped", answersWith1, 4, 2, ""},
		{"kill", "stopped", idle, 0, 1, ""},
		{"own-limit", "oom_own_limit", atTheGate + hog, 4, 2, "own"},
		{"slice-limit", "oom_parent_limit", atTheGate + hog, 3, 1, "slice"},
	} {
		for i := range way.units + way.containers {
			j, isUnit := job{name: fmt.Sprint("docker-", way.name, "-", i), script: way.script}, i < way.units
			if isUnit {
				j.name = fmt.Sprint("unit-", way.name, "-", i)
			}
			switch way.limit {
			case "own":
				j.memoryLimit = smallLimit
			case "slice":
				j.slice = startSlice(t, fmt.Sprint("crowd", i), fmt.Sprint("MemoryMax=", smallLimit))
			}
			switch {
			case isUnit && way.name == "stop":
				stopUnits = append(stopUnits, j.name)
			case way.name == "stop":
				stopContainers = append(stopContainers, j.name)
			case way.name == "kill":
				killContainers = append(killContainers, j.name)
			}
			if isUnit {
				systemd.start(t, j)
			} else {
				startContainer(t, j)
			}
			c.truth.add(j.name, way.cause)
			c.running = append(c.running, j.name)
		}
	}
	c.commands = [][]string{stopUnits, stopContainers, killContainers}
	for i := range 2 {
		late, missing := fmt.Sprint("unit-time-limit-", i), fmt.Sprint("unit-no-program-", i)
		c.commands = append(c.commands,
			[]string{"systemd-run", "--unit=" + late, "--property=RuntimeMaxSec=1", "busybox", "sleep", "9999"},
			[]string{"systemd-run", "--unit=" + missing, "--property=ExecStartPre=/nope", "true"})
		c.truth.add(late, "timeout")
		c.truth.add(missing, "start_failed")
	}
	const noProgram = "docker-no-program"
	inguest.Docker(t, "create", "--network=none", "--name="+noProgram, inguest.Busybox, "/nope")
	inguest.Undo(t, "docker", "rm", noProgram)
	c.commands = append(c.commands, []string{"docker", "start", noProgram})
	c.truth.add(noProgram, "start_failed")
	return c
}

// release ends them all at once, and returns when the loops have had their last run.
func (c *crowd) release(t *testing.T, loops []string, meanwhile func()) {
	var commands sync.WaitGroup
	defer commands.Wait()
	for _, command := range c.commands {
		commands.Go(func() { _, _ = harness.Output(command[0], command[1:]...) }) // Those that start fail.
	}
	openGate := func() {
		if gate, err := os.OpenFile(ledgerDir+"/gate", os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			harness.Must(t, gate.Close())
		}
	}
	openGate()
	meanwhile()
	for _, loop := range loops {
		harness.Eventually(t, func() error {
			openGate()
			_, err := os.Stat(ledgerDir + "/" + loop + ".done")
			return err
		})
		for cause := range strings.FieldsSeq(inguest.ReadFile(t, ledgerDir+"/"+loop)) {
			c.truth.add(loop, cause)
		}
	}
}

// A watcher is an exporter with default settings, and what no record could tell it.
type watcher struct {
	exporter
	name string
	// missedReadings says that it could not read the cgroups as they ended, and missedEvents that it was not running.
	missedReadings, missedEvents bool
}

// differences returns what is wrong or doubled, and what is lost or vague though it could be known. announced has the
// name of a container for each OOM kill that Docker has told of. It misses some whose cgroups go at once.
func (w *watcher) differences(r report, truth ledger, announced []string) (wrong, lacking error) {
	for app, want := range truth {
		// systemd forgets a transient unit that has not failed, and keeps only the last run of any.
		forgotten := w.missedEvents && strings.HasPrefix(app, "unit-") && (want["completed"]+want["stopped"] > 0 || strings.Contains(app, "stray-term"))
		var all, ooms float64
		for cause, count := range want {
			all += count
			if strings.HasPrefix(cause, "oom") {
				ooms += count
			}
		}
		got := r.Select(byCause, "appname", app)
		vague := map[string]float64{"unknown": all, "oom": ooms}
		var unannounced float64
		if strings.HasPrefix(app, "docker-") {
			unannounced = ooms - float64(len(slices.DeleteFunc(slices.Clone(announced), func(name string) bool { return name != app })))
		}
		for _, s := range got {
			cause := s.Labels["cause"]
			if s.Value > max(want[cause], vague[cause]) || got.Sum() > all {
				wrong = errors.Join(wrong, fmt.Errorf("%s ended as %v: %v", app, want, r.of(app)))
			}
			excused := forgotten || cause == "oom" && w.missedReadings || cause == "unknown" && s.Value <= unannounced
			if s.Value > want[cause] && !excused {
				lacking = errors.Join(lacking, fmt.Errorf("%s ended as %v, which is vague in %v", app, want, r.of(app)))
			}
		}
		if got.Sum() < all && (!forgotten || all == 1) {
			lacking = errors.Join(lacking, fmt.Errorf("%s ended as %v, which is not all in %v", app, want, r.of(app)))
		}
	}
	return wrong, lacking
}

func TestNoExitIsWrongOrDoubledWhateverHappensToTheExporter(t *testing.T) {
	sources := setUp(t, systemd, docker)
	inguest.Sh(t, fmt.Sprintf("mkdir -p %s /job/out; cd %[1]s; mkfifo gate; touch unit-loop docker-loop", ledgerDir))
	c := gatherCrowd(t)
	systemd.start(t, job{
		name: "unit-loop", script: loopScript("unit-loop", "error", "oom_own_limit", "completed"), memoryLimit: smallLimit,
		properties: []string{"Restart=always", "RestartSec=1", "StartLimitIntervalSec=0"},
	})
	inguest.Undo(t, "systemctl", "stop", "unit-loop")
	startContainer(t, job{name: "docker-loop", script: loopScript("docker-loop", "oom_own_limit", "error", "completed"), memoryLimit: smallLimit}, "--restart=always")
	loops := []string{"unit-loop", "docker-loop"}

	oomEvents := harness.Start(t, exec.Command("docker", "events", "--filter=event=oom", "--format={{.Actor.Attributes.name}}"))
	stateFile := "--state.file=" + filepath.Join(t.TempDir(), "state")
	idler := &watcher{exporter: watch(t, sources, "--debug.record-facts=/job/out/crowd.jsonl"), name: "idle"}
	short := &watcher{exporter: watch(t, sources), name: "paused for 25 s", missedReadings: true}
	long := &watcher{exporter: watch(t, sources, "--debug.record-facts=/job/out/crowd-paused.jsonl"), name: "paused for 70 s", missedReadings: true}
	killed := &watcher{exporter: watch(t, sources, stateFile, "--debug.record-facts=/job/out/crowd-killed.jsonl"), name: "killed twice", missedReadings: true, missedEvents: true}
	watchers := []*watcher{idler, short, long, killed}
	for _, w := range watchers {
		w.await(t, func(r report) (err error) {
			for _, app := range slices.Concat(c.running, loops) {
				err = errors.Join(err, r.isIn(app, "running"))
			}
			return err
		})
	}

	killsBefore := kernelKills(t)
	for w, pause := range map[*watcher]time.Duration{short: 25 * time.Second, long: 70 * time.Second} {
		w.Signal(t, syscall.SIGSTOP)
		time.AfterFunc(pause, func() { _ = syscall.Kill(w.PID(), syscall.SIGCONT) })
	}
	kill := func() {
		killed.Signal(t, syscall.SIGKILL)
		_ = killed.Wait() // It was killed.
	}
	kill()
	c.release(t, loops, func() {
		killed.exporter = watch(t, sources, stateFile, "--debug.record-facts=/job/out/crowd-killed.jsonl")
		kill()
		killed.exporter = watch(t, sources, stateFile, "--debug.record-facts=/job/out/crowd-killed.jsonl")
	})
	kills := kernelKills(t) - killsBefore
	inguest.WriteFile(t, "/job/out/crowd.txt", c.truth.String())

	// A count that is doubled shows only once the longest wait and its hold are over.
	settled := float64(time.Now().Add(130 * time.Second).Unix())
	for _, w := range watchers {
		t.Run(w.name, func(t *testing.T) {
			var r report
			harness.Slowly(t, harness.WaitLimit, func() error {
				r = w.report(t)
				return r.Between(settled, 2*settled, harness.LastStep)
			})
			wrong, lacking := w.differences(r, c.truth, strings.Fields(oomEvents.Log()))
			t.Logf("%v exits, of which %v are unknown and %v are oom", r.Select(byCause).Sum(), r.Select(byCause, "cause", "unknown").Sum(), r.Select(byCause, "cause", "oom").Sum())
			if err := errors.Join(wrong, lacking, harness.Near("the sum of kills", r.Select(oomKills).Sum(), kills, 0)); err != nil {
				inguest.WriteFile(t, "/job/out/runs of the "+w.name+".json", string(w.Get(t, "/runs")))
				t.Error(err)
			}
		})
	}
}

// String has a line for each app and cause, as the recordings' tests read it.
func (l ledger) String() string {
	var lines strings.Builder
	for _, app := range slices.Sorted(maps.Keys(l)) {
		for _, cause := range slices.Sorted(maps.Keys(l[app])) {
			fmt.Fprintln(&lines, app, cause, l[app][cause])
		}
	}
	return lines.String()
}
