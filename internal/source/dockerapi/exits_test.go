package dockerapi_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/podman"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	idA, idB, idC = sourcetest.IDA, sourcetest.IDB, sourcetest.IDC
	epoch         = time.Unix(1700000000, 123)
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

// play sends the events of a script such as "start, +60, kill 15, die 0". +60 lets a minute pass.
func play(d *sourcetest.Engine, id, script string) {
	at := epoch
	for step := range strings.SplitSeq(script, ", ") {
		if seconds, err := strconv.Atoi(step); err == nil {
			at = at.Add(time.Duration(seconds) * time.Second)
			continue
		}
		words, attributes := strings.Fields(step), `"name": "job", "image": "job:1"`
		if len(words) > 1 {
			attributes += fmt.Sprintf(", %q: %q", map[string]string{"kill": "signal", "die": "exitCode"}[words[0]], words[1])
		}
		if len(words) > 2 {
			attributes += fmt.Sprintf(`, %q: "true"`, words[2])
		}
		d.EmitAt(at, words[0], id, attributes)
	}
}

// states gives "STATE CAUSE" for each that is not running.
func states(f sourcetest.Found) (states []string) {
	for _, w := range f.Inactive {
		states = append(states, strings.TrimSpace(string(w.State)+" "+string(w.Cause)))
	}
	return states
}

func awaitStates(n *sourcetest.Node, want ...string) sourcetest.Found {
	n.TB.Helper()
	return n.Until(fmt.Sprintf("%q", want), func(f sourcetest.Found) bool { return slices.Equal(states(f), want) })
}

func TestCauses(t *testing.T) {
	t.Parallel()
	const stopped, oom = workload.StoppedCause, workload.OOMCause
	for name, test := range map[string]struct {
		socket  *adapter.Setting
		script  string
		details details
		cause   workload.Cause
		signal  int
		state   string
	}{
		"exit 0":                      {socket: docker.Socket, script: "die 0", state: "stopped completed"},
		"exit 3":                      {socket: docker.Socket, script: "die 3", state: "failed error"},
		"exit 137":                    {socket: docker.Socket, script: "die 137", state: "stopped unknown"},
		"stop":                        {socket: docker.Socket, script: "kill 15, die 1, stop", cause: stopped, state: "stopped stopped"},
		"stop that needs SIGKILL":     {socket: docker.Socket, script: "kill 15, +10, kill 9, die 137, stop", cause: stopped, signal: 9, state: "stopped stopped"},
		"slow stop by another signal": {socket: docker.Socket, script: "kill 28, +300, die 1, stop", cause: stopped, state: "stopped stopped"},
		"kill after a child's OOM":    {socket: docker.Socket, script: "oom, kill 9, die 137", cause: stopped, signal: 9, state: "stopped stopped"},
		"HUP that kills":              {socket: docker.Socket, script: "kill 1, die 129", cause: stopped, signal: 1, state: "stopped stopped"},
		"HUP, then an error":          {socket: docker.Socket, script: "kill 1, +1, die 1", state: "failed error"},
		"TERM that is ignored":        {socket: docker.Socket, script: "kill 15, +3600, die 3", state: "failed error"},
		"OOM":                         {socket: docker.Socket, script: "oom, die 137", cause: oom, signal: 9, state: "failed oom"},
		"OOM while stopping":          {socket: docker.Socket, script: "kill 15, oom, die 137, stop", cause: oom, signal: 9, state: "failed oom"},
		"OOM that is told late":       {socket: docker.Socket, script: "die 137, +1, oom", state: "failed oom"},
		"a child's OOM, then exit 0":  {socket: docker.Socket, script: "oom, die 0", details: details{OOMKilled: true}, state: "stopped completed"},
		"a child's OOM long before":   {socket: docker.Socket, script: "oom, +3600, die 137", details: details{OOMKilled: true}, state: "stopped unknown"},

		"podman exit 137":           {socket: podman.Socket, script: "die 137, cleanup", state: "stopped unknown"},
		"podman stop":               {socket: podman.Socket, script: "stop, die 137", cause: stopped, signal: 9, state: "stopped stopped"},
		"podman stop with no event": {socket: podman.Socket, script: "die 1", details: details{StoppedByUser: true}, cause: stopped, state: "stopped stopped"},
		"podman restart":            {socket: podman.Socket, script: "restart, die 0", cause: stopped, state: "stopped stopped"},
		"podman restart policy":     {socket: podman.Socket, script: "die 3, restart", state: "failed error"},
		"podman kill":               {socket: podman.Socket, script: "kill, die 137", cause: stopped, signal: 9, state: "stopped stopped"},
		"podman HUP, then an error": {socket: podman.Socket, script: "kill, +1, die 1", details: details{StoppedByUser: true}, state: "failed error"},
		"podman OOM":                {socket: podman.Socket, script: "die 137 oomKilled", cause: oom, signal: 9, state: "failed oom"},
		"podman OOM on record":      {socket: podman.Socket, script: "die 137", details: details{OOMKilled: true}, cause: oom, signal: 9, state: "failed oom"},
		"podman child's OOM":        {socket: podman.Socket, script: "die 0 oomKilled", state: "stopped completed"},
		"podman has lost the code":  {socket: podman.Socket, script: "die -1", state: "stopped unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, d := startNode(t, test.socket)
			d.Set(job(idA, "exited", test.details))
			play(d, idA, "start, +5, "+test.script)
			exit := n.AwaitExit()
			sourcetest.Equal(t, "cause", exit.Cause, test.cause)
			sourcetest.Equal(t, "signal", exit.Signal, procfs.Maybe[int]{Value: test.signal, OK: test.signal != 0})
			sourcetest.Equal(t, "ended", awaitStates(n, test.state).Inactive[0].Ended, exit.Time)
		})
	}
}

func TestEventsOfAContainerThatNoStepSaw(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, docker.Socket)
	play(d, idA, "create, start, +2, die 137, die 137, destroy, oom, start, +3, die")
	event := func(kind workload.EventKind, second int) workload.Event {
		app := workload.App{Appname: "job", Orchestrator: "docker"}
		return workload.Event{Kind: kind, Time: epoch.Add(time.Duration(second) * time.Second), ID: idA, App: app, Name: "job", Image: "job:1"}
	}
	first, second := event(workload.Exited, 2), event(workload.Exited, 5)
	first.ExitCode, first.Ran, second.Ran = procfs.Some(137), procfs.Some(2*time.Second), procfs.Some(3*time.Second)
	n.AwaitEvents(event(workload.Started, 0), first, event(workload.OutOfMemory, 2), event(workload.Started, 2), second)
	sourcetest.Equal(t, "states", states(n.Step()), nil)
}

func TestRemovedContainersCgroupIsNamed(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, docker.Socket)
	play(d, idA, "create, start, die 0, destroy")
	n.AwaitExit()
	n.Step()
	target, _ := n.Name("/system.slice/docker-" + idA + ".scope")
	sourcetest.Equal(t, "names", []string{target.Appname, target.Image}, []string{"job", "job:1"})
}

func TestPodmansKillIsOfTheContainerThatIsMarked(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, podman.Socket)
	play(d, idA, "die 137")
	play(d, idB, "die 137 oomKilled")
	n.Until("both exits", func(sourcetest.Found) bool { return len(n.Events) == 3 })
	var got []string
	for _, e := range n.Events {
		got = append(got, fmt.Sprint(e.ID[:2], " ", e.Kind == workload.OutOfMemory, " ", e.Cause))
	}
	sourcetest.Equal(t, "events", got, []string{"a1 false ", "b2 true ", "b2 false oom"})
}

func TestStatesFromBeforeTheStart(t *testing.T) {
	t.Parallel()
	ended := func(code int, oomKilled bool) details {
		return details{ExitCode: code, OOMKilled: oomKilled, StartedAt: epoch, FinishedAt: epoch.Add(time.Hour)}
	}
	var containers []container
	var want []string
	for i, test := range []struct {
		container
		want string
	}{
		{container{State: "exited", Details: ended(0, false)}, "stopped completed"},
		{container{State: "exited", Details: ended(1, true)}, "failed error"},
		{container{State: "exited", Details: ended(137, false)}, "stopped stopped"},
		{container{State: "exited", Details: ended(143, false)}, "stopped stopped"},
		{container{State: "exited", Details: ended(137, true)}, "failed oom"},
		{container{State: "dead", Details: ended(2, false)}, "failed error"},
		{container{State: "restarting", Details: ended(2, false)}, "restarting error"},
		{container{State: "created"}, "created"},
		{container{State: "created", Details: ended(0, false)}, "stopped unknown"},
		{container{State: "exited", Status: "Exited (3) 2 hours ago", Details: details{Forbidden: true}}, "failed error"},
		{container{State: "running"}, ""},
		{container{State: "paused"}, ""},
		{container{State: "removing"}, ""},
		{container{State: "exited", Labels: map[string]string{"io.kubernetes.pod.name": "api"}}, ""},
	} {
		test.ID = fmt.Sprintf("%064x", i)
		if containers = append(containers, test.container); test.want != "" {
			want = append(want, test.want)
		}
	}
	n, d := startNode(t, docker.Socket, containers...)
	first := n.Step()
	sourcetest.Equal(t, "states", states(first), want)
	sourcetest.Equal(t, "ended", first.Inactive[0].Ended.Equal(epoch.Add(time.Hour)), true)

	listed, requests := slices.Clone(first.Inactive), d.Requests.Load()
	for range 20 {
		sourcetest.Equal(t, "the same pointers", slices.Equal(n.Step().Inactive, listed), true)
	}
	sourcetest.Equal(t, "requests", d.Requests.Load(), requests)
	sourcetest.Equal(t, "events", n.Events, nil)

	d.Stop()
	n.AwaitState("docker", workload.SourceDown)
	sourcetest.Equal(t, "while it is down", states(n.Step()), nil)
}

func TestRestartPolicy(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, docker.Socket, job(idA, "running", details{RestartCount: 4, StartedAt: epoch.Add(-time.Hour)}))
	cgroup := "/system.slice/docker-" + idA + ".scope"
	n.Mkdir(cgroup)
	sourcetest.Equal(t, "restarts", n.Step().Target(idA).Restarts, procfs.Some[uint64](4))

	n.Rmdir(cgroup)
	d.Set(job(idA, "restarting", details{RestartCount: 5}))
	play(d, idA, "die 2")
	sourcetest.Equal(t, "ran", n.AwaitExit().Ran, procfs.Some(time.Hour))
	n.Until("the fifth restart", func(f sourcetest.Found) bool {
		return slices.Equal(states(f), []string{"restarting error"}) && f.Inactive[0].Restarts.Value == 5
	})

	// A start by hand begins the count anew.
	n.Mkdir(cgroup)
	d.Set(job(idA, "running", details{}))
	play(d, idA, "start")
	n.Until("no restarts", func(f sourcetest.Found) bool {
		return f.Target(idA).Restarts == procfs.Some[uint64](0) && len(f.Inactive) == 0
	})
}

func TestCreatedUntilRemoved(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, docker.Socket)
	d.Set(job(idA, "created", details{}))
	play(d, idA, "create")
	awaitStates(n, "created")
	d.Delete(idA)
	play(d, idA, "destroy")
	awaitStates(n)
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
		sourcetest.Equal(t, "cgroup", awaitStates(n, "stopped completed").Inactive[0].Cgroup, strings.Replace(test.want, "ID", idA, 1))
	}
}
