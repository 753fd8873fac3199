package containerd_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/containerd/containerd/api/events"
	"github.com/containerd/containerd/api/types/task"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// inactive gives "ID state cause" for each container that is not running.
func inactive(f sourcetest.Found) string {
	var all []string
	for _, c := range f.Inactive {
		all = append(all, strings.TrimSpace(fmt.Sprint(c.ID, " ", c.State, " ", c.Cause)))
	}
	return strings.Join(all, ", ")
}

func awaitInactive(n *sourcetest.Node, want string) sourcetest.Found {
	n.TB.Helper()
	return n.Until(want, func(f sourcetest.Found) bool { return inactive(f) == want })
}

func restartLabels(policy, count string) map[string]string {
	return map[string]string{"containerd.io/restart.status": "running", "containerd.io/restart.policy": policy, "containerd.io/restart.count": count}
}

var stopAsked = map[string]string{"containerd.io/restart.explicitly-stopped": "true"}

func TestStatesOfContainersThatEndedBeforeTheStart(t *testing.T) {
	exited := func(code uint32) *task.Process {
		return &task.Process{ID: "c", Status: task.Status_STOPPED, ExitStatus: code, ExitedAt: timestamppb.New(sourcetest.LongAgo)}
	}
	for _, c := range []struct {
		task   *task.Process
		labels map[string]string
		want   string
	}{
		{nil, nil, "c created"},
		{nil, stopAsked, "c stopped stopped"},
		{&task.Process{ID: "c", Status: task.Status_CREATED}, nil, "c created"},
		{&task.Process{ID: "c", Status: task.Status_PAUSED}, nil, ""},
		{&task.Process{ID: "c", Status: task.Status_UNKNOWN}, nil, ""},
		{exited(0), nil, "c stopped completed"},
		{exited(3), nil, "c failed error"},
		{exited(137), nil, "c stopped stopped"},
		{exited(3), restartLabels("", "1"), "c restarting error"},
		{exited(3), restartLabels("on-failure:2", "1"), "c restarting error"},
		{exited(3), restartLabels("on-failure:2", "2"), "c failed error"},
		{exited(0), restartLabels("on-failure", "1"), "c stopped completed"},
	} {
		n := sourcetest.NewNode(t)
		d := serveContainerd(n)
		if d.set("default", "c", "/default/c", c.labels); c.task != nil {
			d.tasks.Store("default/c", c.task)
		}
		d.set("k8s.io", sourcetest.IDA, "/kubepods/pod1/"+sourcetest.IDA, podLabels)
		n.Start()
		f := n.Step()
		sourcetest.Equal(t, fmt.Sprint(c.task, c.labels), inactive(f), c.want)
		if c.task.GetExitedAt() != nil {
			sourcetest.Equal(t, "ended", f.Inactive[0].Ended, sourcetest.LongAgo)
			sourcetest.Equal(t, "restarts", f.Inactive[0].Restarts.OK, c.labels != nil)
		}
	}
}

func at(d time.Duration) *timestamppb.Timestamp { return timestamppb.New(sourcetest.LongAgo.Add(d)) }

func TestCausesAndStatesOfExits(t *testing.T) {
	const never = time.Duration(0)
	for name, c := range map[string]struct {
		code   uint32
		oomAt  time.Duration
		labels map[string]string
		told   workload.Cause
		listed string
	}{
		"an error":               {3, never, nil, "", "c failed error"},
		"anybody's SIGKILL":      {137, never, nil, "", "c stopped unknown"},
		"nerdctl stop":           {137, never, stopAsked, workload.StoppedCause, "c stopped stopped"},
		"an OOM kill":            {137, time.Minute - time.Millisecond, nil, workload.OOMCause, "c failed oom"},
		"an OOM event that lags": {137, time.Minute + time.Millisecond, nil, "", "c failed oom"},
		"a child's, long before": {137, time.Second, nil, "", "c stopped unknown"},
		"a child's, and then 0":  {0, time.Minute - time.Millisecond, nil, "", "c stopped completed"},
	} {
		t.Run(name, func(t *testing.T) {
			n := sourcetest.NewNode(t)
			d := serveContainerd(n)
			d.run(n, "c", c.labels)
			n.Start()
			d.emitAt(at(0), "default", "/tasks/start", &events.TaskStart{ContainerID: "c"})
			if c.oomAt != never && c.oomAt < time.Minute {
				d.emitAt(at(c.oomAt), "default", "/tasks/oom", &events.TaskOOM{ContainerID: "c"})
			}
			n.Rmdir("/default/c")
			d.emitAt(at(time.Hour), "default", "/tasks/exit", &events.TaskExit{ContainerID: "c", ID: "c", ExitStatus: c.code, ExitedAt: at(time.Minute)})
			if c.oomAt > time.Minute {
				d.emitAt(at(c.oomAt), "default", "/tasks/oom", &events.TaskOOM{ContainerID: "c"})
			}
			awaitInactive(n, c.listed)
			exit := n.AwaitExit()
			sourcetest.Equal(t, "cause", exit.Cause, c.told)
			sourcetest.Equal(t, "time", exit.Time, at(time.Minute).AsTime())
			sourcetest.Equal(t, "ran", exit.Ran, procfs.Some(time.Minute))
		})
	}
}

func TestARunThatEndsBeforeItsStartIsToldHasNoLength(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	d.run(n, "c", nil)
	n.Start()
	d.emitAt(at(time.Second), "default", "/tasks/start", &events.TaskStart{ContainerID: "c"})
	d.emitAt(at(time.Minute), "default", "/tasks/exit", &events.TaskExit{ContainerID: "c", ID: "c", ExitedAt: at(0)})
	sourcetest.Equal(t, "ran", n.AwaitExit().Ran, procfs.Maybe[time.Duration]{})
}

func TestStateFollowsAContainersLife(t *testing.T) {
	n := sourcetest.NewNode(t)
	d := serveContainerd(n)
	n.Start()
	d.set("default", "c", "/default/c", nil)
	d.emit("default", "/containers/create", &events.ContainerCreate{ID: "c"})
	awaitInactive(n, "c created")
	d.emit("default", "/tasks/start", &events.TaskStart{ContainerID: "c"})
	awaitInactive(n, "")
	d.emit("default", "/tasks/exit", &events.TaskExit{ContainerID: "c", ID: "c", ExitStatus: 3})
	listed := awaitInactive(n, "c failed error").Inactive[0]
	sourcetest.Equal(t, "the same pointer", n.Step().Inactive[0] == listed, true)

	d.stop()
	n.AwaitState("containerd", workload.SourceDown)
	sourcetest.Equal(t, "while it is down", inactive(n.Step()), "")
	d = serveContainerd(n)
	d.set("default", "c", "/default/c", nil)
	awaitInactive(n, "c failed error") // Its task has been deleted, but its end was seen.
	d.emit("default", "/containers/delete", &events.ContainerDelete{ID: "c"})
	awaitInactive(n, "")
}
