//go:build guest

package deploy

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestThePackageServesNoSecretOfALabel(t *testing.T) {
	const secret = "planted-secret"
	run := func(service string, args ...string) string {
		return inguest.RunContainer(t, "media-"+service, append([]string{
			"--network=none", "--label=com.docker.compose.project=media", "--label=com.docker.compose.service=" + service,
			"--label=com.docker.compose.project.working_dir=/srv/" + secret, "--label=homepage.widget.key=" + secret,
			"--label=ofelia.job-exec.dump.command=mysqldump -p" + secret, "--label=webhook=https://example.org/" + secret,
			inguest.Busybox,
		}, args...)...)
	}
	running := run("web", "sleep", "9999")
	installPackage(t)
	inguest.WriteFile(t, settings, `ARGS="--metrics.step=2s --collector.cadvisor --log.level=debug"`)
	harness.Run(t, grantNames, "docker")
	await(t, func(s harness.Samples) error {
		return s.Equal(1, "workload_info", "containerID", running, "labels", "com.docker.compose.project=media,com.docker.compose.service=web")
	})
	// One that has failed is in the lists of what does not run, and of incidents.
	failed := run("dump", "sh", "-c", "sleep 3; exit 3")
	await(t, func(s harness.Samples) error {
		return s.Equal(1, "workload_state", "containerID", failed, "state", "failed")
	})

	for _, route := range []string{"/metrics", "/imetrics/varz:get", "/state", "/incidents", "/runs", "/processes?id=" + running, "/history?id=" + running, "/history/sparklines", "/"} {
		expectNoText(t, route, string(exporter.Get(t, route)), secret)
	}
	expectNoText(t, "the log", inguest.Sh(t, "journalctl --no-pager -o cat -u "+unit), secret)
	expectNoText(t, "the report", inguest.ExpectCheck(t, checkAsService, 0, "3 keys held back", "--workload.label-include"), secret)
}
