package inguest

import (
	"sync"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// Busybox is the image that StartDocker makes.
const Busybox = "busybox"

const busyboxTar = "/tmp/busybox.tar"

var packBusybox = sync.OnceValue(func() error {
	_, err := harness.Output("sh", "-ec", `
		root=$(mktemp -d) && cd "$root" && chmod 755 .
		mkdir bin etc && mkdir -m 1777 tmp
		cp /bin/busybox bin/
		chroot . /bin/busybox --install -s /bin
		tar -cf `+busyboxTar+` .`)
	return err
})

// BusyboxTar returns the path of a root file system that holds busybox alone, for any runtime to import.
func BusyboxTar(tb testing.TB) string {
	tb.Helper()
	harness.Must(tb, packBusybox())
	return busyboxTar
}

var dockerStart sync.Mutex

// StartDocker starts Docker and makes the Busybox image, unless that is done. Docker outlives the test.
func StartDocker(tb testing.TB) {
	tb.Helper()
	dockerStart.Lock()
	defer dockerStart.Unlock()
	harness.Run(tb, "systemctl", "start", "docker")
	// The client takes a second to start under emulation, and curl does not.
	if _, err := harness.Output("curl", "-fsS", "--unix-socket", "/run/docker.sock",
		"http://localhost/images/"+Busybox+"/json"); err != nil {
		Docker(tb, "import", BusyboxTar(tb), Busybox)
	}
}

// Docker runs a docker command that must succeed, and returns its trimmed output.
func Docker(tb testing.TB, args ...string) string {
	tb.Helper()
	return harness.Run(tb, "docker", args...)
}

// RunContainer starts Docker, then a container with `docker run`'s options, image and command. It returns the
// container's id, and removes it when the test ends.
func RunContainer(tb testing.TB, name string, args ...string) string {
	tb.Helper()
	StartDocker(tb)
	id := Docker(tb, append([]string{"run", "--detach", "--name=" + name}, args...)...)
	Undo(tb, "docker", "rm", "--force", id)
	return id
}
