package containerd_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/containerd/containerd/api/events"
	"github.com/containerd/containerd/api/types/task"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

const stopLabel = "containerd.io/restart.explicitly-stopped"

var stopAsked = map[string]string{stopLabel: "true"}

func restartLabels(policy, count string) map[string]string {
	return map[string]string{"containerd.io/restart.status": "running", "containerd.io/restart.policy": policy, "containerd.io/restart.count": count}
}

func TestContainersThatEndedBeforeTheStart(t *testing.T) {
	t.Parallel()
	exited := func(code uint32) *task.Process {
		return &task.Process{ID: "c", Pid: 42, Status: task.Status_STOPPED, ExitStatus: code, ExitedAt: timestamppb.New(time.Now().Add(-time.Hour))}
	}
	for i, c := range []struct {
		task         *task.Process
		labels       map[string]string
		ending, left string
	}{
		{nil, nil, "", "created"},
		{nil, stopAsked, "", "stopped"},
		{&task.Process{ID: "c", Status: task.Status_CREATED}, nil, "", "created"},
		{&task.Process{ID: "c", Pid: 42, Status: task.Status_PAUSED}, nil, "c running", ""},
		{&task.Process{ID: "c", Status: task.Status_UNKNOWN}, nil, "", ""},
		{exited(0), nil, "c completed 0", "stopped"},
		{exited(3), nil, "c error 3", "failed"},
		{exited(137), nil, "c unknown 137", "stopped"},
		{exited(1), stopAsked, "c unknown 1", "stopped"},
		{exited(3), restartLabels("", "1"), "c error 3", "restarting"},
		{exited(3), restartLabels("on-failure:2", "1"), "c error 3", "restarting"},
		{exited(3), restartLabels("on-failure:2", "2"), "c error 3", "failed"},
		{exited(0), restartLabels("on-failure", "1"), "c completed 0", "stopped"},
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			n := sourcetest.NewNode(t)
			d := serveContainerd(n)
			d.set("default", "c", "/default/c", c.labels)
			if c.task != nil {
				d.tasks.Store("default/c", c.task)
			}
			d.set("k8s.io", sourcetest.IDA, "/kubepods/pod1/"+sourcetest.IDA, podLabels)
			e := n.StartExporter()
			e.Await(c.ending, c.left)
			e.Restart(func() {})
			sourcetest.Equal(t, "counts", e.Await(c.ending, c.left).Counts(), "")
		})
	}
}

// play sends the events of a script such as "start, label true, exit 3" about the container c.
func (d *fakeContainerd) play(script string) {
	for step := range strings.SplitSeq(script, ", ") {
		switch action, value, _ := strings.Cut(step, " "); action {
		case "start":
			d.pid++
			d.emitAt(timestamppb.Now(), "default", "/tasks/start", &events.TaskStart{ContainerID: "c", Pid: d.pid})
		case "label":
			d.emitAt(timestamppb.Now(), "default", "/containers/update", &events.ContainerUpdate{ID: "c", Labels: map[string]string{stopLabel: value}})
		case "oom":
			d.emitAt(timestamppb.Now(), "default", "/tasks/oom", &events.TaskOOM{ContainerID: "c"})
		case "create":
			d.pid++
		case "lose":
			d.emitAt(timestamppb.Now(), "default", "/tasks/exit", &events.TaskExit{ContainerID: "c", ID: "c", ExitStatus: 255, ExitedAt: timestamppb.Now()})
		case "exit":
			code, _ := strconv.ParseUint(value, 10, 32)
			exit := &events.TaskExit{ContainerID: "c", ID: "c", Pid: d.pid, ExitStatus: uint32(code), ExitedAt: timestamppb.Now()}
			d.emitAt(timestamppb.Now(), "default", "/tasks/exit", exit)
		}
	}
}

func TestCausesAndStatesOfExits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, endings, left string }{
		"an error":                      {"exit 3", "c error 3", "failed"},
		"an exit that is repeated":      {"exit 3, exit 3", "c error 3", "failed"},
		"a shim that is cleaned up":     {"exit 3, exit 137, start, exit 0", "c error 3, c completed 0", "stopped"},
		"a clean-up that fails":         {"exit 3, lose, start, exit 0", "c error 3, c completed 0", "stopped"},
		"a shim that is lost":           {"lose", "c unknown", "stopped"},
		"a start that is not announced": {"exit 3, create, exit 4", "c error 3, c error 4", "failed"},
		"anybody's SIGKILL":             {"exit 137", "c unknown 137", "stopped"},
		"nerdctl stop":                  {"label true, exit 137", "c stopped 137", "stopped"},
		"nerdctl stop after a crash":    {"exit 3, label true", "c error 3", "failed"},
		"nerdctl stop, start, stop":     {"label true, exit 1, label false, start, label true, exit 1", "c stopped 1, c stopped 1", "stopped"},
		"a label from an earlier run":   {"label true, exit 137, label true, start, exit 3, label true, start, exit 3, start, exit 3", "c stopped 137, c error 3, c error 3, c error 3", "failed"},
		"a label that may be set again": {"label true, exit 137, start, label true, exit 1", "c stopped 137, c unknown 1", "stopped"},
		"an OOM kill":                   {"oom, exit 137", "c oom 137", "failed"},
		"an OOM event that lags":        {"exit 137, oom", "c oom 137", "failed"},
		"a child's, and then 0":         {"oom, exit 0", "c completed 0", "stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := sourcetest.NewNode(t)
			d := serveContainerd(n)
			d.set("default", "c", "/default/c", nil)
			e := n.StartExporter()
			d.play("start, " + c.script)
			e.Await(c.endings, c.left)
		})
	}
}

func TestARunThatEndsBeforeItsStartIsAnnouncedHasNoLength(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	d.set("default", "c", "/default/c", nil)
	e := n.StartExporter()
	ended := timestamppb.Now()
	d.play("start")
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: "c", ID: "c", Pid: d.pid, ExitedAt: ended})
	seen := e.Await("c completed 0", "stopped")
	sourcetest.Equal(t, "length and counts", fmt.Sprint(seen.Runs[0].Duration().OK, " ", seen.Counts()), "false c completed 1")
}

func TestStateFollowsAContainersLife(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	e := n.StartExporter()
	d.set("default", "c", "/default/c", nil)
	d.emit("default", "/containers/create", &events.ContainerCreate{ID: "c"})
	e.Await("", "created")
	d.play("start")
	e.Await("c running", "")
	d.play("exit 3")
	e.Await("c error 3", "failed")

	d.stop()
	seen := e.Until("the outage", func(s sourcetest.Seen) bool { return s.Source("containerd") == workload.SourceDown })
	sourcetest.Equal(t, "while it is down", e.Await(seen.Endings(), "").Counts(), "c error 1")
	d = serveContainerd(n)
	d.set("default", "c", "/default/c", nil)
	e.Await("c error 3", "failed") // Its task has been deleted, but its end was seen.
	d.emit("default", "/containers/delete", &events.ContainerDelete{ID: "c"})
	e.Await("c error 3", "")
}
