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
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func TestBurstOfStartsIsAskedForTogether(t *testing.T) {
	const starts = 10 * dockerapi.IDsPerCall
	n, d := startNode(t, docker.Socket)
	before, last := d.Requests.Load(), fmt.Sprintf("%064x", starts-1)
	d.Lines <- sourcetest.Numbered(starts, "", func(id string) string {
		d.Set(job(id, "running", details{}))
		return sourcetest.EngineEventLine("start", id, `"name": "job"`)
	})
	n.Until("the starts", func(sourcetest.Found) bool { return len(n.Reports) == starts })
	n.Mkdir("/docker/" + last)
	n.Await(last + " job/ docker")
	sourcetest.Equal(t, "restarts", n.Step().Target(last).Restarts, procfs.Some[uint64](0))
	if requests := d.Requests.Load() - before; requests > starts/10 {
		t.Errorf("%d requests for %d starts", requests, starts)
	}
}

func TestInspectionThatHangsCostsOnlyWhatItTells(t *testing.T) {
	t.Parallel()
	n := sourcetest.NewNode(t)
	n.Env.StartTimeout, n.Env.RequestTimeout = 100*time.Millisecond, time.Hour
	d := n.ServeEngine(n.Setting(docker.Socket), job(idA, "running", details{Hangs: true}), job(idB, "exited", details{ExitCode: 1}))
	n.Mkdir("/docker/" + idA)
	n.Start()
	awaitStates(n, runs.StoppedState)
	sourcetest.Equal(t, "restarts", n.Want(idA+" job/ docker").Target(idA).Restarts.OK, false)
	play(d, idC, "die 0")
	n.AwaitEnd()
}

func TestImageIsTheOneThatItWasStartedWith(t *testing.T) {
	t.Parallel()
	retagged := func(id string) container {
		return container{ID: id, Image: "sha256:" + idC, Details: details{Image: "job:1"}}
	}
	n, d := startNode(t, docker.Socket, retagged(idA))
	d.Set(retagged(idB))
	play(d, idB, "start")
	n.Until("the start", func(sourcetest.Found) bool { return len(n.Reports) == 1 })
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
	n.AwaitEnd()
	n.Mkdir("/docker/"+idA, "/docker/"+idB)
	n.Await(sourcetest.Short("docker"), idB+" job/ docker")
	sourcetest.Equal(t, "counted", n.Step().Refused("daemon_reply_size") >= 2, true)
	n.WantLogged("is down", 0)
}
