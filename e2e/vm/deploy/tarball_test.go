//go:build guest

package deploy

import (
	"regexp"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

//guest:full
func TestTheTarballInstallsAsTheManualSays(t *testing.T) {
	inguest.Undo(t, "sh", "-c", "systemctl disable --now "+unit+"; userdel workload-exporter; "+
		"rm -rf /srv/unpacked /usr/bin/workload_exporter /etc/systemd/system/"+unit+" /var/lib/workload_exporter /var/lib/private/workload_exporter; "+
		"systemctl daemon-reload")
	// A purged package leaves its user, which would hide a failure to create one.
	inguest.Sh(t, "if id workload-exporter; then userdel workload-exporter; fi")
	inguest.Sh(t, "mkdir /srv/unpacked && tar -C /srv/unpacked --strip-components=1 -xf /job/workload_exporter-*.tar.gz")

	block := regexp.MustCompile("(?s)<!-- test: " + t.Name() + " -->\n```sh\n(.*?)```").FindStringSubmatch(inguest.ReadFile(t, "/srv/unpacked/docs/start.md"))
	if block == nil {
		t.Fatal("docs/start.md has no block for this test")
	}
	inguest.Sh(t, `sudo() { "$@"; }; cd /srv/unpacked; `+block[1]+"systemctl enable --now workload_exporter")
	await(t, hasSystemBus)
}
