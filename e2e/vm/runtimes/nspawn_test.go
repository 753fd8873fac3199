//go:build guest

package runtimes

import (
	"os/exec"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestNspawnByHand(t *testing.T) {
	t.Parallel()
	exporter := startExporter(t, "--workload.include=^/machine")
	// The machine makes the cgroups that a systemd would.
	const boot = `mkdir -p /sys/fs/cgroup/init.scope /sys/fs/cgroup/system.slice/inner.service
		echo $$ >/sys/fs/cgroup/system.slice/inner.service/cgroup.procs && touch /booted && exec sleep 9999`
	for name, register := range map[string]string{"listed": "yes", "unlisted": "no"} {
		root := inguest.UnpackBusybox(t, "/srv/"+name)
		inguest.Undo(t, "systemctl", "kill", "--signal=KILL", "*"+name+".scope")
		nspawn := exec.Command("systemd-nspawn", "--console=passive", "--private-network", "--register="+register,
			"--machine="+name, "--directory="+root, "/bin/sh", "-c", boot)
		// Debian 12's would give cgroup v1 to an image that has no systemd.
		nspawn.Env = append(nspawn.Environ(), "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1")
		harness.Start(t, nspawn)
		harness.Eventually(t, func() error {
			_, err := harness.Output("test", "-e", root+"/booted")
			return err
		})
		samples := inguest.AwaitNamed(t, exporter, inguest.Named{ID: "machine-" + name, Appname: name, Orchestrator: "nspawn"}, "network", "own")
		t.Log(samples.Select("workload_info", "appname", name))
	}
	harness.Must(t, awaitSteps(t, exporter, 2).Absent("workload_info", "appname", "inner"))
}
