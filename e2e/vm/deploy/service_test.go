//go:build guest

// Package deploy runs what is shipped for a single machine: the Debian package, its drop-ins and the Compose file.
// They all take port 9753, so no test is parallel.
package deploy

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	unit       = "workload_exporter.service"
	dropIns    = "/etc/systemd/system/" + unit + ".d"
	settings   = "/etc/default/workload_exporter"
	grantNames = "/usr/share/workload_exporter/systemd/grant-names"
	install    = "dpkg --install /job/workload-exporter_*.deb"
)

var (
	exporter       = harness.Endpoint{Address: "127.0.0.1:9753"}
	checkAsService = []string{"/usr/bin/workload_exporter", "check", "--service"}
)

// installPackage returns what dpkg prints. The package is purged when the test ends.
func installPackage(t *testing.T) string {
	t.Helper()
	inguest.Undo(t, "rm", "-rf", dropIns)
	inguest.Undo(t, "dpkg", "--purge", "workload-exporter")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(inguest.Sh(t, "journalctl --no-pager -n 40 -u "+unit))
		}
	})
	return inguest.Sh(t, install)
}

func show(t *testing.T, property string) string {
	t.Helper()
	return harness.Run(t, "systemctl", "show", "--value", "-p", property, unit)
}

// hasSystemBus looks for a series that only systemd can tell.
func hasSystemBus(s harness.Samples) error {
	return s.Equal(0, "workload_restarts_total", "containerID", "dbus.service")
}

func await(t *testing.T, check func(harness.Samples) error) {
	t.Helper()
	exporter.AwaitScrape(t, harness.WaitLimit, check)
}
