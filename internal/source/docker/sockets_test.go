package docker_test

import (
	"os"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

const userSocket = "/run/user/1000/docker.sock"

func userScope(id string) string {
	return sourcetest.UserManager + "/user.slice/docker-" + id + ".scope"
}

func TestDockerInAnotherSliceIsTakenForRunning(t *testing.T) {
	for _, service := range []string{"/kubereserved.slice/docker.service", "/a.slice/a-b.slice/docker.service", "/docker.service"} {
		n := sourcetest.NewNode(t)
		n.Mkdir("/system.slice/docker.socket", service)
		n.ServeEngine(n.Setting(docker.Socket))
		n.Start()
		sourcetest.Equal(t, service, n.Step().Status("docker").State, workload.SourceUp)
	}
}

func TestStoppedDockerIsNotWoken(t *testing.T) {
	for _, slice := range []string{"/system.slice", "/kubereserved.slice"} {
		n := sourcetest.NewNode(t)
		n.Mkdir(slice+"/docker.socket", sourcetest.UserManager+"/app.slice/docker.service")
		d := n.ServeEngine(n.Setting(docker.Socket))
		n.Start()
		n.Step()
		sourcetest.Equal(t, "reason", n.Step().Status("docker").Reason, docker.ErrAsleep.Error())
		sourcetest.Equal(t, "requests", d.Requests.Load(), 0)
		n.Mkdir(slice + "/docker.service")
		n.AwaitState("docker", workload.SourceUp)
	}
}

func TestRootlessDocker(t *testing.T) {
	n := sourcetest.NewNode(t)
	ended := sourcetest.EngineContainer{ID: sourcetest.IDC, State: "exited"}
	d := n.ServeEngine(n.Root+userSocket, sourcetest.Named(sourcetest.IDA, "web"), ended)
	n.Mkdir(userScope(sourcetest.IDA))
	n.Start()
	f := n.Want(sourcetest.IDA + " web/ docker")
	sourcetest.Equal(t, "state", f.Status("docker").State, workload.SourceUp)
	sourcetest.Equal(t, "cgroup", f.Inactive[0].Cgroup, userScope(ended.ID))

	n.Rmdir(sourcetest.UserManager)
	d.Stop()
	n.AwaitState("docker", workload.SourceAbsent)
	n.Mkdir(userScope(sourcetest.IDB))
	n.AwaitState("docker", workload.SourceDown)
}

func TestUsersDockerNamesOnlyTheirOwnContainers(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Start()
	n.Step()
	n.ServeEngine(n.Root+userSocket, sourcetest.Named(sourcetest.IDA, "not-mine"), sourcetest.Named(sourcetest.IDB, "mine"))
	n.Mkdir("/docker/"+sourcetest.IDA, userScope(sourcetest.IDB))
	n.Await(sourcetest.Short("docker"), sourcetest.IDB+" mine/ docker")
}

func TestSocketsThatAreLeftAlone(t *testing.T) {
	linked := sourcetest.NewNode(t)
	target := linked.ServeEngine(linked.Root + "/run/other.sock")
	linked.WriteFile(userSocket+".pid", "")
	sourcetest.Must(t, os.Symlink("../../other.sock", linked.Root+userSocket))

	turnedOff := sourcetest.NewNode(t, func(c *adapter.Config) { c.Settings[docker.Socket] = new("") })
	own := turnedOff.ServeEngine(turnedOff.Root + userSocket)

	for n, d := range map[*sourcetest.Node]*sourcetest.Engine{linked: target, turnedOff: own} {
		n.Mkdir(userScope(sourcetest.IDA))
		n.Start()
		n.Want(sourcetest.Short("docker"))
		sourcetest.Equal(t, "requests", d.Requests.Load(), 0)
	}
}

func TestSocketFromDaemonJSON(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.WriteFile("/etc/docker/daemon.json", `{"hosts": ["tcp://127.0.0.1:2375", "unix:///srv/docker.sock", "unix:///srv/second.sock"]}`)
	n.ServeEngine(n.Root+"/srv/docker.sock", sourcetest.Named(sourcetest.IDA, "web"))
	second := n.ServeEngine(n.Root + "/srv/second.sock")
	n.Mkdir("/docker/" + sourcetest.IDA)
	n.Start()
	sourcetest.Equal(t, "state", n.Want(sourcetest.IDA+" web/ docker").Status("docker").State, workload.SourceUp)
	sourcetest.Equal(t, "requests to the same daemon's other socket", second.Requests.Load(), 0)
}
