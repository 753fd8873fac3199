package dockerapi_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/source/podman"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestBurstOfStartsIsAskedForTogether(t *testing.T) {
	const starts = 10 * dockerapi.IDsPerCall
	n, d := startNode(t, docker.Socket)
	before, last := d.Requests.Load(), fmt.Sprintf("%064x", starts-1)
	d.Lines <- sourcetest.Numbered(starts, "", func(id string) string {
		d.Set(job(id, "running", details{}))
		return sourcetest.EngineEventLine("start", id, `"name": "job"`)
	})
	n.Until("the starts", func(sourcetest.Found) bool { return len(n.Events) == starts })
	n.Mkdir("/docker/" + last)
	n.Await(last + " job/ docker")
	sourcetest.Equal(t, "restarts", n.Step().Target(last).Restarts, procfs.Some[uint64](0))
	if requests := d.Requests.Load() - before; requests > starts/10 {
		t.Errorf("%d requests for %d starts", requests, starts)
	}
}

func TestBrokenStreamGoesOnWhereItEnded(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, docker.Socket)
	sourcetest.Equal(t, "since, at first", *d.Since.Load(), "")
	heard := time.Now().Truncate(time.Second).Add(time.Second + 5)
	d.EmitAt(heard, "start", idA, "")
	n.Until("the start", func(sourcetest.Found) bool { return len(n.Events) == 1 })

	d.Stop()
	d = n.ServeEngine(n.Setting(docker.Socket))
	d.EmitAt(heard, "start", idA, "")
	d.EmitAt(heard.Add(1), "start", idB, "")
	d.EmitAt(heard.Add(2), "die", idB, `"exitCode": "3"`)
	sourcetest.Equal(t, "since", *d.Since.Load(), strconv.FormatInt(heard.Unix(), 10)+".000000005")
	sourcetest.Equal(t, "exit", n.AwaitExit().ID, idB)
	sourcetest.Equal(t, "events", len(n.Events), 3)
}

func TestCauseOutlastsTheDaemonsRestart(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, docker.Socket)
	stopped := job(idA, "exited", details{ExitCode: 1, StartedAt: epoch})
	d.Set(stopped)
	play(d, idA, "start, kill 15, +1, die 1, stop")
	awaitStates(n, "stopped stopped")
	restart := func(c container) {
		d.Stop()
		n.AwaitState("docker", workload.SourceDown)
		d = n.ServeEngine(n.Setting(docker.Socket), c)
		n.AwaitState("docker", workload.SourceUp)
	}
	restart(stopped)
	sourcetest.Equal(t, "states", states(n.Step()), []string{"stopped stopped"})
	restart(job(idA, "exited", details{ExitCode: 1, StartedAt: epoch.Add(time.Hour)}))
	sourcetest.Equal(t, "states after a run that was missed", states(n.Step()), []string{"failed error"})
}

func TestInspectionThatHangsCostsOnlyWhatItTells(t *testing.T) {
	t.Parallel()
	n := sourcetest.NewNode(t)
	n.Env.StartPatience, n.Env.RequestTimeout = 100*time.Millisecond, time.Hour
	d := n.ServeEngine(n.Setting(docker.Socket), job(idA, "running", details{Hangs: true}), job(idB, "exited", details{ExitCode: 1}))
	n.Mkdir("/docker/" + idA)
	n.Start()
	awaitStates(n, "failed error")
	sourcetest.Equal(t, "restarts", n.Want(idA+" job/ docker").Target(idA).Restarts.OK, false)
	play(d, idC, "die 0")
	n.AwaitExit()
}

func TestImageIsTheOneThatItWasStartedWith(t *testing.T) {
	t.Parallel()
	retagged := func(id string) container {
		return container{ID: id, Image: "sha256:" + idC, Details: details{Image: "job:1"}}
	}
	n, d := startNode(t, docker.Socket, retagged(idA))
	d.Set(retagged(idB))
	play(d, idB, "start")
	n.Until("the start", func(sourcetest.Found) bool { return len(n.Events) == 1 })
	n.Mkdir("/docker/"+idA, "/docker/"+idB)
	f := n.Until("both", func(f sourcetest.Found) bool { return f.Target(idB).Image != "" })
	sourcetest.Equal(t, "images", []string{f.Target(idA).Image, f.Target(idB).Image}, []string{"job:1", "job:1"})
}

func TestPodmansHealthComesFromInspectionsAndEvents(t *testing.T) {
	t.Parallel()
	n, d := startNode(t, podman.Socket, job(idA, "running", details{Health: "healthy"}))
	n.Mkdir("/libpod-"+idA, "/libpod-"+idB)
	sourcetest.Equal(t, "health", n.Step().Target(idA).Health, "healthy")
	d.Lines <- strings.Replace(sourcetest.EngineEventLine("health_status", idA, ""), "{", `{"HealthStatus": "unhealthy", `, 1)
	d.Set(job(idB, "running", details{Health: "starting"}))
	play(d, idB, "start")
	n.Until("both", func(f sourcetest.Found) bool {
		return f.Target(idA).Health == "unhealthy" && f.Target(idB).Health == "starting"
	})
}

func TestMegabytesOfLabelsCostOnlyTheirContainer(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat(`}"\`, limits.MaxMessageBytes/4)
	n, d := startNode(t, docker.Socket, container{ID: idA, Labels: map[string]string{"huge": filler}}, job(idB, "running", details{}))
	d.Emit("oom", idA, `"huge": `+strconv.Quote(filler))
	play(d, idC, "die 0")
	n.AwaitExit()
	n.Mkdir("/docker/"+idA, "/docker/"+idB)
	n.Await(sourcetest.Short("docker"), idB+" job/ docker")
	sourcetest.Equal(t, "counted", n.Step().Refused("daemon_reply_size") >= 2, true)
	n.WantLogged("is down", 0)
}
