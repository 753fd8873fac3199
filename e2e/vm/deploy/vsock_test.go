//go:build guest

package deploy

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

//guest:full
func TestTheDropInLetsTheUnitListenOnVsock(t *testing.T) {
	installPackage(t)
	inguest.WriteFile(t, settings, `ARGS="--web.listen-address=vsock://:9753"`)
	inguest.Sh(t, "modprobe vsock_loopback && mkdir "+dropIns+" && cp /usr/share/workload_exporter/systemd/vsock.conf "+dropIns+
		" && systemctl daemon-reload && systemctl restart "+unit)
	harness.Eventually(t, func() error { return readyOverVsock(9753) })
}

// readyOverVsock asks over the guest's own loopback.
func readyOverVsock(port uint32) error {
	fd, err := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	conn := os.NewFile(uintptr(fd), "vsock")
	defer conn.Close()
	if err := unix.Connect(fd, &unix.SockaddrVM{CID: unix.VMADDR_CID_LOCAL, Port: port}); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, "GET /-/ready HTTP/1.0\r\n\r\n"); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("the status is %s", reply.Status)
	}
	return nil
}
