package containerd_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

const k3sSocket = "/run/k3s/containerd/containerd.sock"

// servePod starts a containerd that has a pod's sandbox, and returns what that is to be called.
func servePod(n *sourcetest.Node, socket string) string {
	serveAt(n, n.Root+socket).set("k8s.io", sourcetest.IDA, "/kubepods/pod1/"+sourcetest.IDA, podLabels)
	n.Mkdir("/kubepods/pod1/" + sourcetest.IDA)
	return sourcetest.IDA + " api/POD kubernetes"
}

func TestSocketsAreFoundWithNoFlag(t *testing.T) {
	for socket, config := range map[string]string{
		k3sSocket:                  "",
		"/run/k0s/containerd.sock": "",
		"/var/snap/microk8s/common/run/containerd.sock": "",
		"/run/v2.sock":       "\uFEFFversion = 2\r\n[debug]\r\naddress = '/run/debug.sock'\r\n[grpc]\r\n  address = \"/run/v2.sock\" # Moved.\r\n",
		"/run/v4.sock":       "version = 4\n[plugins.'io.containerd.server.v1.grpc']\naddress = '/run/v4.sock'\n[plugins.other]\naddress = 1\n",
		"/run/imported.sock": "imports = ['conf.d/*.toml']",
		"/run/linked.sock":   "grpc.address = '/var/run/linked.sock'",
	} {
		n := sourcetest.NewNode(t)
		n.WriteFile("/etc/containerd/config.toml", config)
		n.WriteFile("/etc/containerd/conf.d/socket.toml", "grpc.address = '/run/imported.sock'")
		n.WriteFile("/var/empty", "")
		sourcetest.Must(t, os.Symlink("/run", n.Root+"/var/run"))
		pod := servePod(n, socket)
		n.Start()
		sourcetest.Equal(t, socket, n.Want(pod).Status("containerd").State, workload.SourceUp)
	}
}

func TestDaemonThatComesLaterRunsBesideTheFirst(t *testing.T) {
	n := sourcetest.NewNode(t)
	serveContainerd(n).run(n, "cache", nil)
	n.Start()
	n.Want("cache cache/ containerd")
	pod := servePod(n, k3sSocket)
	n.Want("cache cache/ containerd")
	n.Await("cache cache/ containerd", pod)
}

func TestDaemonWithTwoPathsIsFollowedOnce(t *testing.T) {
	n := sourcetest.NewNode(t)
	serveAt(n, n.Root+k3sSocket).set("default", "job", "/default/job", nil)
	sourcetest.Must(t, os.Symlink("k3s/containerd", n.Root+"/run/containerd"))
	n.Start()
	sourcetest.Equal(t, "listed", len(n.Step().Inactive), 1)
}

func TestChosenSocketIsTheOnlyOne(t *testing.T) {
	for _, chosen := range []string{"", "/run/chosen.sock"} {
		n := sourcetest.NewNode(t, func(c *adapter.Config) {
			*c.Settings[containerd.Socket] = chosen
			if chosen != "" {
				*c.Settings[containerd.Socket] = c.RootFS + chosen
			}
		})
		servePod(n, k3sSocket)
		n.Start()
		n.Want(sourcetest.Short("kubernetes"))
	}
}

func TestBadConfigIsNamedOnceAndCostsNoOtherSocket(t *testing.T) {
	const config = "/etc/containerd/config.toml"
	for cause, spoil := range map[string]func(*sourcetest.Node){
		"toml: ":      func(n *sourcetest.Node) { n.WriteFile(config, "[grpc") },
		"too large: ": func(n *sourcetest.Node) { n.WriteFile(config, strings.Repeat("#", limits.MaxFileBytes+1)) },
		"a FIFO": func(n *sourcetest.Node) {
			n.WriteFile(config+".old", "")
			sourcetest.Must(t, unix.Mkfifo(n.Root+config, 0o644))
		},
	} {
		n := sourcetest.NewNode(t)
		spoil(n)
		pod := servePod(n, k3sSocket)
		n.Start()
		for i := range 3 {
			n.Mkdir(fmt.Sprint("/new", i))
			n.Want(pod)
		}
		n.WantLogged(cause, 1)
	}
}
