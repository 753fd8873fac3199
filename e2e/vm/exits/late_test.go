//go:build guest

package exits

import (
	"errors"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// A valve passes Docker's answers on, except while it is locked.
type valve struct {
	io.Writer
	open *sync.RWMutex
}

func (v valve) Write(p []byte) (int, error) {
	v.open.RLock()
	defer v.open.RUnlock()
	return v.Writer.Write(p)
}

// proxyDocker returns a socket that leads to Docker's through a valve.
func proxyDocker(t *testing.T, open *sync.RWMutex) string {
	socket := t.TempDir() + "/d"
	listener, err := net.Listen("unix", socket)
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(to io.Writer, from, other net.Conn) {
		_, _ = io.Copy(to, from)
		_ = other.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if daemon, err := net.Dial("unix", "/run/docker.sock"); err == nil {
				go relay(daemon, client, daemon)
				go relay(valve{client, open}, daemon, client)
			}
		}
	}()
	return socket
}

//guest:full
func TestAStartMovesToANameThatComesLate(t *testing.T) {
	var open sync.RWMutex
	e := watch(t, setUp(t, docker), shortStep, "--collector.lifecycle.hold=15s", "--docker.socket="+proxyDocker(t, &open))
	open.Lock()
	release := sync.OnceFunc(open.Unlock)
	defer release()
	id := inguest.RunContainer(t, "latecomer", "--network=none", inguest.Busybox, "sleep", "9999")
	e.awaitState(t, id[:12], "running")
	release()
	e.await(t, func(r report) error {
		return errors.Join(r.Equal(1, starts, "appname", "latecomer"), r.Absent("", "appname", id[:12]))
	})
}
