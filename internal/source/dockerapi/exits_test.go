package dockerapi_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/podman"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	idA, idB, idC = sourcetest.IDA, sourcetest.IDB, sourcetest.IDC
)

type (
	container = sourcetest.EngineContainer
	details   = sourcetest.EngineDetails
)

// startNode returns a node whose one daemon has been listed.
func startNode(t *testing.T, socket *adapter.Setting, containers ...container) (*sourcetest.Node, *sourcetest.Engine) {
	t.Helper()
	n := sourcetest.NewNode(t)
	d := n.ServeEngine(n.Setting(socket), containers...)
	n.Start()
	return n, d
}

func job(id, state string, d details) container {
	return container{ID: id, Names: []string{"/job"}, Image: "job:1", State: state, Details: d}
}

// play sends the events of a script such as "start, +60, kill 15, die 0", which ends now. +60 lets a minute pass.
func play(d *sourcetest.Engine, id, script string) {
	act(id, script, nil, d.EmitAt)
}

// act returns the times of the script's latest start and exit.
func act(id, script string, labels []string, emit func(at time.Time, action, id, attributes string)) (started, ended time.Time) {
	at, steps := time.Now(), strings.Split(script, ", ")
	for _, step := range steps {
		seconds, _ := strconv.Atoi(step)
		at = at.Add(-time.Duration(seconds) * time.Second)
	}
	for _, step := range steps {
		if seconds, err := strconv.Atoi(step); err == nil {
			at = at.Add(time.Duration(seconds) * time.Second)
			continue
		}
		at = at.Add(time.Microsecond)
		words, attributes := strings.Fields(step), append([]string{`"name": "job", "image": "job:1"`}, labels...)
		switch action := words[0]; {
		case action == "start":
			started = at
		case action == "health_status:":
			words = []string{step}
		case action == "die":
			ended, attributes = at, append(attributes, fmt.Sprintf(`"exitCode": %q, "oomKilled": "%t"`, words[1], len(words) > 2))
		case len(words) > 1:
			attributes = append(attributes, fmt.Sprintf(`"signal": %q`, words[1]))
		}
		emit(at, words[0], id, strings.Join(attributes, ", "))
	}
	return started, ended
}

// serve starts a daemon that has been up for two hours, and has its event of that time.
func serve(n *sourcetest.Node, socket *adapter.Setting, containers ...container) *sourcetest.Engine {
	d := n.ServeEngine(n.Setting(socket), containers...)
	d.Remember(time.Now().Add(-2*time.Hour), "attach", idC, "")
	return d
}

func watch(t *testing.T, socket *adapter.Setting, containers ...container) (*sourcetest.Node, *sourcetest.Engine, *sourcetest.Exporter) {
	t.Helper()
	t.Parallel()
	n := sourcetest.NewNode(t)
	d := serve(n, socket, containers...)
	return n, d, n.StartExporter()
}

func ranAnHour(d details) details {
	d.FinishedAt = time.Now()
	d.StartedAt = d.FinishedAt.Add(-time.Hour)
	return d
}

// happen makes the record first, as a daemon does, and then has emit pass on the events.
func happen(d *sourcetest.Engine, c container, script string, emit func(at time.Time, action, id, attributes string)) {
	var labels []string
	for key, value := range c.Labels {
		labels = append(labels, fmt.Sprintf("%q: %q", key, value))
	}
	var events []func()
	c.Details.StartedAt, c.Details.FinishedAt = act(c.ID, script, labels, func(at time.Time, action, id, attributes string) {
		events = append(events, func() { emit(at, action, id, attributes) })
	})
	if last := strings.LastIndex(script, "die "); last >= 0 {
		_, _ = fmt.Sscanf(script[last:], "die %d", &c.Details.ExitCode)
	}
	d.Set(c)
	for _, send := range events {
		send()
	}
}

// Each case is heard as it happens, and also replayed to an exporter that starts afterwards.
func TestCauses(t *testing.T) {
	t.Parallel()
	marked, byUser := details{OOMKilled: true}, details{StoppedByUser: true}
	for name, test := range map[string]struct {
		socket       *adapter.Setting
		script       string
		details      details
		ending, left string
	}{
		"exit 0":                      {docker.Socket, "die 0", details{}, "completed 0", "stopped"},
		"exit 3":                      {docker.Socket, "die 3", details{}, "error 3", "failed"},
		"exit 137":                    {docker.Socket, "die 137", details{}, "unknown 137", "stopped"},
		"exit 255":                    {docker.Socket, "die 255", details{}, "error 255", "failed"},
		"stop":                        {docker.Socket, "kill 15, die 1, stop", details{}, "stopped 1", "stopped"},
		"stop that needs SIGKILL":     {docker.Socket, "kill 15, +10, kill 9, die 137, stop", details{}, "stopped 137", "stopped"},
		"slow stop by another signal": {docker.Socket, "kill 28, +300, die 1, stop", details{}, "stopped 1", "stopped"},
		"stop after a crash":          {docker.Socket, "die 3, +1, stop", details{}, "error 3", "failed"},
		"kill after a child's OOM":    {docker.Socket, "oom, kill 9, die 137", marked, "stopped 137", "stopped"},
		"HUP that kills":              {docker.Socket, "kill 1, die 129", details{}, "stopped 129", "stopped"},
		"HUP, then an error":          {docker.Socket, "kill 1, +1, die 1", details{}, "error 1", "failed"},
		"TERM that is ignored":        {docker.Socket, "kill 15, +3600, die 3", details{}, "error 3", "failed"},
		"OOM":                         {docker.Socket, "oom, die 137", marked, "oom 137", "failed"},
		"OOM while stopping":          {docker.Socket, "kill 15, oom, die 137, stop", marked, "oom 137", "failed"},
		"OOM that is told late":       {docker.Socket, "die 137, +1, oom", details{}, "oom 137", "failed"},
		"a child's OOM, then exit 0":  {docker.Socket, "oom, die 0", marked, "completed 0", "stopped"},
		"unhealthy, stopped by hand":  {docker.Socket, "health_status: unhealthy, kill 15, die 0, stop", details{}, "stopped 0", "stopped"},

		"podman exit 137":           {podman.Socket, "die 137, cleanup", details{}, "unknown 137", "stopped"},
		"podman stop":               {podman.Socket, "stop, die 137", byUser, "stopped 137", "stopped"},
		"podman stop with no event": {podman.Socket, "die 1", byUser, "stopped 1", "stopped"},
		"podman restart":            {podman.Socket, "restart, die 0", byUser, "stopped 0", "stopped"},
		"podman restart policy":     {podman.Socket, "die 3, restart", details{}, "error 3", "failed"},
		"podman kill":               {podman.Socket, "kill, die 137", byUser, "stopped 137", "stopped"},
		"podman HUP, then an error": {podman.Socket, "kill, +1, die 1", byUser, "error 1", "failed"},
		"podman OOM":                {podman.Socket, "die 137 marked", marked, "oom 137", "failed"},
		"podman OOM on record":      {podman.Socket, "die 137", marked, "oom 137", "failed"},
		"podman child's OOM":        {podman.Socket, "die 0 marked", marked, "completed 0", "stopped"},
		"podman has lost the code":  {podman.Socket, "die -1", details{}, "unknown", "stopped"},
		"podman's mark of an earlier run": {
			podman.Socket, "die 137 marked, +1, start, +1, kill, die 137 marked, +1, start, +1, die 137 marked", marked,
			"oom 137, job stopped 137, job unknown 137", "stopped",
		},
	} {
		c, script := job(idA, "exited", test.details), "create, start, +5, "+test.script
		t.Run(name, func(t *testing.T) {
			_, d, e := watch(t, test.socket)
			happen(d, c, script, d.EmitAt)
			e.Await("job "+test.ending, test.left)
		})
		t.Run(name+", replayed", func(t *testing.T) {
			t.Parallel()
			n := sourcetest.NewNode(t)
			d := serve(n, test.socket)
			happen(d, c, script, d.Remember)
			sourcetest.Equal(t, "counts", n.StartExporter().Await("job "+test.ending, test.left).Counts(), "")
		})
	}
}

func TestPodmanStopAfterACrashLeavesTheCrash(t *testing.T) {
	_, d, e := watch(t, podman.Socket)
	c := job(idA, "exited", details{})
	happen(d, c, "create, start, +60, die 3", d.EmitAt)
	run := e.Await("job error 3", "failed").Runs[0]
	c.Details = details{StartedAt: run.Started, FinishedAt: run.Ended, ExitCode: 3, StoppedByUser: true, RestartCount: 1}
	d.Set(c)
	seen := e.Until("the next inspection", func(s sourcetest.Seen) bool { return len(s.Inactive) == 1 && s.Inactive[0].Restarts.Value == 1 })
	sourcetest.Equal(t, "runs", seen.Endings(), "job error 3")
	e.Await("job error 3", "failed")
}

func TestPodman4sSecondCleanupMayBeAStop(t *testing.T) {
	t.Parallel()
	n := sourcetest.NewNode(t)
	d := serve(n, podman.Socket)
	d.Libpod = "4.3.1"
	e := n.StartExporter()
	happen(d, job(idA, "exited", details{}), "start, +1, die 1, cleanup, +9, cleanup", d.EmitAt)
	happen(d, job(idB, "exited", details{}), "start, +1, die 2, cleanup, +60, cleanup", d.EmitAt)
	e.Await("job unknown 1, job error 2", "stopped, failed")
}

func TestRecordsFromBeforeTheStart(t *testing.T) {
	t.Parallel()
	hourAgo := time.Now().Add(-time.Hour)
	for name, test := range map[string]struct {
		socket       *adapter.Setting
		container    container
		ending, left string
	}{
		"never started": {docker.Socket, job(idA, "created", details{}), "", "created"},
		"being removed": {docker.Socket, job(idA, "removing", details{}), "", ""},
		// It may have been asked to stop.
		"an error":                      {docker.Socket, job(idA, "exited", ranAnHour(details{ExitCode: 1})), "job unknown 1", "failed"},
		"an OOM kill":                   {docker.Socket, job(idA, "exited", ranAnHour(details{ExitCode: 137, OOMKilled: true})), "job oom 137", "failed"},
		"waiting for its restart":       {docker.Socket, job(idA, "restarting", ranAnHour(details{ExitCode: 2})), "job error 2", "restarting"},
		"a first start that has failed": {docker.Socket, job(idA, "created", details{ExitCode: 128, Error: portInUse}), "job start_failed", "failed"},
		"a start at boot that has failed": {
			docker.Socket, job(idA, "exited", ranAnHour(details{ExitCode: 143, Error: portInUse})), "job unknown, job start_failed", "failed",
		},
		"Docker after a power cut":   {docker.Socket, job(idA, "exited", ranAnHour(details{ExitCode: 255})), "job unknown", "stopped"},
		"Podman after a power cut":   {podman.Socket, job(idA, "exited", details{StartedAt: hourAgo}), "job unknown", "stopped"},
		"Podman 4 after a power cut": {podman.Socket, job(idA, "configured", details{StartedAt: hourAgo}), "job unknown", "stopped"},
		"Podman's error":             {podman.Socket, job(idA, "exited", ranAnHour(details{ExitCode: 1})), "job error 1", "failed"},
		"Podman's stop, maybe late":  {podman.Socket, job(idA, "exited", ranAnHour(details{ExitCode: 1, StoppedByUser: true})), "job unknown 1", "stopped"},
		"Podman's failed start":      {podman.Socket, job(idA, "created", details{Error: "bind: address already in use"}), "job start_failed", "failed"},
		"Podman's stop of a new one": {podman.Socket, job(idA, "created", details{Error: "can only stop created or running containers"}), "", "created"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := sourcetest.NewNode(t)
			n.ServeEngine(n.Setting(test.socket), test.container)
			e := n.StartExporter()
			e.Await(test.ending, test.left)
			e.Restart(func() {})
			seen := e.Await(test.ending, test.left)
			sourcetest.Equal(t, "counts", seen.Counts(), "")
			sourcetest.Equal(t, "an OOM kill has its incident", slices.ContainsFunc(seen.Incidents, func(i runs.Incident) bool { return i.Cause.IsOOM() }), strings.Contains(test.ending, "oom"))
		})
	}
}

const portInUse = "driver failed programming external connectivity on endpoint s3cret: Bind for 0.0.0.0:80 failed: port is already allocated"

func TestARestartThatFailsHasNoEventAndCountsOnce(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	c := job(idA, "restarting", details{})
	happen(d, c, "create, start, die 0", d.EmitAt)
	run := e.Await("job completed 0", "restarting").Runs[0]

	c.State, c.Details = "exited", details{StartedAt: run.Started, FinishedAt: run.Ended, Error: `exec: "/s3cret": executable file not found in $PATH`}
	d.Set(c)
	e.Await("job completed 0, job start_failed", "failed")
	e.Restart(func() {})
	seen := e.Await("job completed 0, job start_failed", "failed")
	sourcetest.Equal(t, "counts", seen.Counts(), "job completed 1, job start_failed 1")
	evidence := fmt.Sprint(seen.Runs[0].Evidence, seen.Runs[1].Evidence)
	if strings.Contains(evidence, "s3cret") || !strings.Contains(evidence, "Its program was not found.") {
		t.Errorf("the evidence is %s", evidence)
	}
}

// An inspection that has waited for the start gets its turn just before Docker gives the container up.
func TestARestartThatFailsIsLookedAtUntilDockerGivesUp(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	c := job(idA, "restarting", details{Error: portInUse})
	happen(d, c, "create, start, die 0", d.EmitAt)
	run := e.Await("job completed 0, job start_failed", "restarting").Runs[0]

	c.State, c.Details.StartedAt, c.Details.FinishedAt = "exited", run.Started, run.Ended
	d.Set(c)
	sourcetest.Equal(t, "counts", e.Await("job completed 0, job start_failed", "failed").Counts(), "job completed 1, job start_failed 1")
}

// Docker dates a short run's events when it gets to them, which can be after the end that it has on record.
func TestARunThatEndsBeforeItsEventsCountsOnceThoughItsRestartFails(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	started := time.Now()
	d.Set(job(idA, "exited", details{StartedAt: started, FinishedAt: started.Add(time.Nanosecond), Error: portInUse}))
	play(d, idA, "create, start, die 0")
	seen := e.Await("job completed 0, job start_failed", "failed")
	sourcetest.Equal(t, "counts", seen.Counts(), "job completed 1, job start_failed 1")
}

func TestAFirstStartThatFailsIsFound(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	happen(d, job(idA, "created", details{}), "create", d.EmitAt)
	e.Await("", "created")
	d.Set(job(idA, "created", details{ExitCode: 128, Error: portInUse}))
	sourcetest.Equal(t, "counts", e.Await("job start_failed", "failed").Counts(), "job start_failed 1")
	d.Delete(idA)
	play(d, idA, "destroy")
	e.Await("job start_failed", "")
}

func TestTheCgroupOfAStartThatFailsIsNoRunOfItsOwn(t *testing.T) {
	t.Parallel()
	n := sourcetest.NewNode(t)
	n.Env.RequestTimeout = 2 * time.Second
	d := serve(n, docker.Socket, job(idA, "created", details{}))
	e := n.StartExporter()
	e.Await("", "created")
	d.Set(job(idA, "created", details{Hangs: true}))
	e.Kernel.WriteCgroup(scopeOf(idA), simnode.Cgroup{})
	e.Await("job running", "")
	e.Kernel.RemoveCgroup(scopeOf(idA))
	e.Until("a second try", func(sourcetest.Seen) bool { return d.Inspections.Load() > 2 })
	d.Set(job(idA, "created", details{ExitCode: 127, Error: "executable file not found"}))
	sourcetest.Equal(t, "counts", e.Await("job start_failed", "failed").Counts(), "job start_failed 1")
}

func TestSwarmsTasksEndUnhealthyAndAreThenHistory(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	for id, health := range map[string]string{idA: "unhealthy", idB: "healthy", idC: "unhealthy"} {
		c := job(id, "exited", details{})
		c.Labels = map[string]string{"com.docker.swarm.service.name": "web", "com.docker.swarm.task.id": id[:25]}
		happen(d, c, "create, start, health_status: "+health+", kill 15, die 143, stop", d.EmitAt)
	}
	seen := e.Until("three exits", func(s sourcetest.Seen) bool { return s.Counts() == "web stopped 1, web unhealthy 2" })
	sourcetest.Equal(t, "states", seen.States(), "")
}

func scopeOf(id string) string { return "/system.slice/docker-" + id + ".scope" }

// runContainers starts some, each with its cgroup, and returns their records.
func runContainers(d *sourcetest.Engine, e *sourcetest.Exporter, ids ...string) map[string]container {
	all := map[string]container{}
	e.Kernel.WriteCgroup("/system.slice", simnode.Cgroup{})
	for _, id := range ids {
		e.Kernel.WriteCgroup(scopeOf(id), simnode.Cgroup{MemoryMax: 32 << 20})
		c := job(id, "running", details{StartedAt: time.Now()})
		d.Set(c)
		play(d, id, "create, start")
		all[id] = c
	}
	e.Until("all running", func(s sourcetest.Seen) bool {
		return len(s.Workloads) == len(ids) && strings.Count(s.Endings(), "job running") == len(ids)
	})
	return all
}

func exited(c container, code int) container {
	c.State, c.Details.ExitCode, c.Details.FinishedAt = "exited", code, time.Now()
	return c
}

func TestAnExitThatIsAnnouncedAfterTheExportersRestartCountsOnce(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	c := runContainers(d, e, idA)[idA]
	e.Kernel.RemoveCgroup(scopeOf(idA))
	e.Await("job undecided", "")
	e.Restart(func() {})
	d.Set(exited(c, 3))
	play(d, idA, "die 3")
	sourcetest.Equal(t, "counts", e.Await("job error 3", "failed").Counts(), "job error 1")
}

func TestTheLastExitIsAllOfTheReplicaThatEndedWhileTheExporterWasDown(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	all := runContainers(d, e, idA, idB)
	end := func(id string, code int, emit func(time.Time, string, string, string)) {
		e.Kernel.RemoveCgroup(scopeOf(id))
		d.Set(exited(all[id], code))
		act(id, fmt.Sprint("die ", code), nil, emit)
	}
	end(idA, 0, d.EmitAt)
	e.Await("job completed 0, job running", "stopped")
	e.Restart(func() { end(idB, 3, d.Remember) })
	seen := e.Await("job completed 0, job error 3", "stopped, failed")
	last := seen.Apps[len(seen.Apps)-1].LastExit
	sourcetest.Equal(t, "the last exit", fmt.Sprint(last.Cause, last.ExitCode.Value), "error3")
	sourcetest.Equal(t, "counts", seen.Counts(), "job completed 1, job error 1")
}

func TestAStopOutlastsTheExportersRestartAndDockersMemory(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	happen(d, job(idA, "exited", details{}), "create, start, kill 15, die 1, stop", d.EmitAt)
	e.Await("job stopped 1", "stopped")
	e.Restart(func() {
		for range dockerapi.DockersMemory {
			d.Remember(time.Now(), "exec_die", idB, "")
		}
	})
	sourcetest.Equal(t, "counts", e.Await("job stopped 1", "stopped").Counts(), "job stopped 1")
}

func TestAnExitWhoseEventsDockerHasForgottenMayHaveBeenAStop(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	c := runContainers(d, e, idA)[idA]
	e.Restart(func() {
		e.Kernel.RemoveCgroup(scopeOf(idA))
		d.Set(exited(c, 1))
		for range dockerapi.DockersMemory {
			d.Remember(time.Now(), "exec_die", idB, "")
		}
	})
	sourcetest.Equal(t, "counts", e.Await("job unknown 1", "failed").Counts(), "job unknown 1")
}

func TestAStopThatDockerHasDroppedForASlowReaderIsReplayed(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	c := runContainers(d, e, idA)[idA]
	e.Kernel.RemoveCgroup(scopeOf(idA))
	d.Set(exited(c, 1))
	act(idA, "kill 15, die 1, stop", nil, d.Remember)
	d.Lines <- strings.Repeat(fmt.Sprintf(`{"Action": "exec_die", "timeNano": %d}`, time.Now().Add(-time.Minute).UnixNano()), dockerapi.DockersQueue)
	e.Await("job stopped 1", "stopped")
}

func TestTwoReplicasThatAreKilledInOneStepHaveBothFailed(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	for id, c := range runContainers(d, e, idA, idB) {
		e.Kernel.WriteCgroup(scopeOf(id), simnode.Cgroup{Empty: true, MemoryMax: 32 << 20, OOMs: 1, OOMKills: 1})
		d.Set(exited(c, 137))
		play(d, id, "oom, die 137")
	}
	e.Kernel.WriteCgroup("/system.slice", simnode.Cgroup{OOMs: 2, OOMKills: 2, OOMsBelow: 2, OOMKillsBelow: 2})
	sourcetest.Equal(t, "counts", e.Await("job oom_own_limit 137, job oom_own_limit 137", "failed, failed").Counts(), "job oom_own_limit 2")
}

func TestAnExitWhileDockerIsDownHasItsCauseOnceItIsBack(t *testing.T) {
	n, d, e := watch(t, docker.Socket)
	c := runContainers(d, e, idA)[idA]
	d.Stop()
	e.Until("the outage", func(s sourcetest.Seen) bool { return s.Source("docker") == workload.SourceDown })
	e.Kernel.RemoveCgroup(scopeOf(idA))
	e.Until("the end", func(s sourcetest.Seen) bool { return len(s.Workloads) == 0 })
	n.ServeEngine(n.Setting(docker.Socket), exited(c, 4))
	incidents := e.Await("job error 4", "failed").Incidents
	if len(incidents) != 1 || incidents[0].ExitCode != procfs.Some(4) {
		t.Errorf("the incidents are %+v", incidents)
	}
}

func TestAPowerCutIsNoErrorOfTheContainers(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	c := runContainers(d, e, idA)[idA]
	e.Restart(func() {
		e.Kernel.RemoveCgroup(scopeOf(idA))
		e.Kernel.Write("proc/sys/kernel/random/boot_id", "another\n")
		d.Set(exited(c, 255))
	})
	sourcetest.Equal(t, "counts", e.Await("job node_down", "stopped").Counts(), "job node_down 1")
}

func TestANameThatComesLateHasTheStart(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	e.Kernel.WriteCgroup(scopeOf(idA), simnode.Cgroup{})
	e.Await(idA[:12]+" running", "")
	happen(d, job(idA, "running", details{}), "create, start", d.EmitAt)
	e.Until("one start, under the name", func(s sourcetest.Seen) bool {
		started := slices.DeleteFunc(slices.Clone(s.Apps), func(app runs.Counters) bool { return app.Starts.Value == 0 })
		return len(started) == 1 && started[0].Appname == "job" && started[0].Starts.Value == 1
	})
}

func TestADockerThatShutsDownIsHeardThoughItTakesNoCalls(t *testing.T) {
	n, d, e := watch(t, docker.Socket)
	all := runContainers(d, e, idA, idB, idC)
	d.Refuses.Store(true)
	var stopped []container
	for id, c := range all {
		e.Kernel.RemoveCgroup(scopeOf(id))
		stopped = append(stopped, exited(c, 1))
		play(d, id, "rename, kill 15, die 1, stop")
		e.Until("a call that fails", func(s sourcetest.Seen) bool { return s.Source("docker") == workload.SourceDown })
	}
	d.Lines <- "\n" // Once this is taken, the last event has been sent.
	d.Stop()
	n.ServeEngine(n.Setting(docker.Socket), stopped...)
	seen := e.Await("job stopped 1, job stopped 1, job stopped 1", "stopped, stopped, stopped")
	sourcetest.Equal(t, "counts", seen.Counts(), "job stopped 3")
}

func TestAStopMakesNoCallThatCouldWakeDocker(t *testing.T) {
	_, d, e := watch(t, docker.Socket, job(idA, "running", details{StartedAt: time.Now()}))
	e.Await("job running", "")
	requests := d.Requests.Load()
	play(d, idA, "kill 15, die 1, stop")
	e.Await("job stopped 1", "stopped")
	sourcetest.Equal(t, "requests", d.Requests.Load(), requests)
}

func TestAPodsContainerIsOneRunThatMayHaveBeenStopped(t *testing.T) {
	_, d, e := watch(t, docker.Socket)
	c := job(idA, "exited", details{})
	c.Labels = map[string]string{"io.kubernetes.pod.name": "api", "io.kubernetes.container.name": "web"}
	happen(d, c, "create, start, die 1", d.EmitAt)
	e.Await("api unknown 1", "")
}

func TestOnlyAUnitsOneContainerHasItsSlot(t *testing.T) {
	t.Parallel()
	inUnit := func(id, name, unit string) container {
		return container{ID: id, Names: []string{name}, Labels: map[string]string{"PODMAN_SYSTEMD_UNIT": unit}}
	}
	n := sourcetest.NewNode(t)
	n.ServeEngine(n.Root+"/run/user/1000/podman/podman.sock", inUnit(idA, "wiki", "wiki.service"), inUnit(idB, "shop-web", "shop.service"), inUnit(idC, "shop-db", "shop.service"))
	n.Start()
	for _, id := range []string{idA, idB, idC} {
		n.Mkdir(sourcetest.UserManager + "/user.slice/libpod-" + id + ".scope")
	}
	f := n.Until("the names", func(f sourcetest.Found) bool { return f.Target(idA).Name != "" })
	sourcetest.Equal(t, "slots", []string{f.Target(idA).Slot, f.Target(idB).Slot, f.Target(idC).Slot}, []string{"1000/wiki.service", "", ""})
	sourcetest.Equal(t, "source", f.Target(idA).Source, "Podman:"+n.Root+"/run/user/1000/podman/podman.sock")
}

func TestRemovedContainersCgroupIsNamed(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, docker.Socket)
	play(d, idA, "create, start, die 0, destroy")
	n.AwaitEnd()
	n.Step()
	target, _ := n.Name(scopeOf(idA), true)
	sourcetest.Equal(t, "names", []string{target.Appname, target.Image}, []string{"job", "job:1"})
}

func awaitStates(n *sourcetest.Node, want ...runs.State) sourcetest.Found {
	n.TB.Helper()
	return n.Until(fmt.Sprint(want), func(f sourcetest.Found) bool {
		return slices.EqualFunc(f.Inactive, want, func(w *workload.Inactive, state runs.State) bool { return w.State == state })
	})
}

func TestAQuietDaemonIsAskedNothingAndStillHeard(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, docker.Socket, job(idA, "exited", ranAnHour(details{})))
	listed, requests, reports, began := slices.Clone(awaitStates(n, runs.StoppedState).Inactive), d.Requests.Load(), len(n.Reports), time.Now()
	n.Until("a later time", func(f sourcetest.Found) bool {
		sourcetest.Equal(t, "the same pointers", slices.Equal(f.Inactive, listed), true)
		return f.Heard[0].Until.After(began.Add(time.Second))
	})
	sourcetest.Equal(t, "requests", d.Requests.Load(), requests)
	sourcetest.Equal(t, "reports", len(n.Reports), reports)

	d.Stop()
	n.AwaitState("docker", workload.SourceDown)
	n.Step()
	f := n.Step()
	sourcetest.Equal(t, "while it is down", len(f.Inactive)+len(f.Heard), 0)
}

func TestRestartPolicy(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, docker.Socket, job(idA, "running", details{RestartCount: 4}))
	n.Mkdir(scopeOf(idA))
	sourcetest.Equal(t, "restarts", n.Step().Target(idA).Restarts, procfs.Some[uint64](4))

	n.Rmdir(scopeOf(idA))
	d.Set(job(idA, "restarting", details{RestartCount: 5}))
	play(d, idA, "die 2")
	sourcetest.Equal(t, "restarts", awaitStates(n, runs.RestartingState).Inactive[0].Restarts.Value, 5)

	// A start by hand begins the count anew.
	n.Mkdir(scopeOf(idA))
	d.Set(job(idA, "running", details{}))
	play(d, idA, "start")
	n.Until("no restarts", func(f sourcetest.Found) bool {
		return f.Target(idA).Restarts == procfs.Some[uint64](0) && len(f.Inactive) == 0
	})
}

func TestCgroupOfAContainerThatIsNotRunning(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		socket                 *adapter.Setting
		existing, parent, want string
	}{
		{docker.Socket, "", "", "/system.slice/docker-ID.scope"},
		{docker.Socket, "/docker", "", "/docker/ID"},
		{docker.Socket, "", "ci-jobs.slice", "/ci.slice/ci-jobs.slice/docker-ID.scope"},
		{docker.Socket, "", "/ci", "/ci/ID"},
		{podman.Socket, "", "", "/machine.slice/libpod-ID.scope"},
		{podman.Socket, "", "machine.slice/machine-pod.slice", "/machine.slice/machine-pod.slice/libpod-ID.scope"},
	} {
		n := sourcetest.NewNode(t)
		n.Mkdir(test.existing)
		n.ServeEngine(n.Setting(test.socket), job(idA, "exited", details{CgroupParent: test.parent}))
		n.Start()
		sourcetest.Equal(t, "cgroup", awaitStates(n, runs.StoppedState).Inactive[0].Cgroup, strings.Replace(test.want, "ID", idA, 1))
	}
}
