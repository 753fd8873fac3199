//go:build guest

package deploy

import (
	"errors"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// traces lists what is named after the package.
const traces = `find /etc /usr/bin /usr/lib/systemd /usr/share /var/lib -xdev -maxdepth 4 \
	\( -path /var/lib/docker -o -path '/var/lib/container*' \) -prune -o -name '*workload?exporter*' -print`

//guest:debian12
func TestDebInstallsMeasuresAndUninstalls(t *testing.T) {
	// A unit of another user, in a namespace of its own, that has written 4 MiB.
	service := inguest.RunService(t, "deb-subject", "--uid=daemon", "-p", "PrivateNetwork=yes", "-p", "MemoryMax=64M", "-p", "IOAccounting=yes",
		"-p", "AmbientCapabilities=CAP_NET_ADMIN", "-p", "PrivateTmp=yes", "sh", "-ec", `
		ip link add out0 type veth peer name out1
		dd if=/dev/zero of=/var/tmp/file bs=1M count=4 oflag=direct && exec sleep infinity`)

	installPackage(t)
	await(t, func(s harness.Samples) error {
		return errors.Join(s.Equal(64<<20, "workload_memory_limit_bytes", "containerID", service), hasSystemBus(s))
	})
	if state := show(t, "UnitFileState"); state != "enabled" {
		t.Errorf("the unit is %s", state)
	}
	status := inguest.ReadFile(t, "/proc/"+show(t, "MainPID")+"/status")
	if strings.Contains(status, "Uid:\t0\t") || !strings.Contains(status, "CapBnd:\t0000000000000000") || !strings.Contains(status, "Seccomp:\t2") {
		t.Errorf("the process is not confined:\n%s", status)
	}
	if uid := harness.Run(t, "id", "--user", "workload-exporter"); !strings.Contains(status, "Uid:\t"+uid+"\t") {
		t.Errorf("the process is not the package's user's, %s:\n%s", uid, status)
	}
	t.Log(inguest.Sh(t, "systemd-analyze security "+unit+" | tail -n 1"))

	// An upgrade keeps the administrator's flags, and restarts the unit with them. One names a file of root's.
	inguest.Undo(t, "rm", "/root/web.yml")
	inguest.Sh(t, `echo {} >/root/web.yml && mkdir `+dropIns+`
		printf '[Service]\nLoadCredential=web.yml:/root/web.yml\n' >`+dropIns+`/web.conf`)
	inguest.WriteFile(t, settings,
		`ARGS="--metrics.step=1s --node.hostname=upgraded --web.config.file=/run/credentials/`+unit+`/web.yml"`)
	inguest.Sh(t, install+" && test -s /var/lib/workload_exporter/state")
	await(t, func(s harness.Samples) error {
		return errors.Join(
			s.Between(0, 1, "cpu_host_usage", "containerID", service, "hostname", "upgraded"),
			s.Between(0, 1e6, "bytes_send", "containerID", service, "nic", "lo"),
			s.Between(0, 1e6, "workload_network_transmit_bytes_total", "containerID", service, "nic", "out0"),
			s.Between(4<<20, 5<<20, "workload_io_written_bytes_total", "containerID", service, "dev", "/dev/vda"),
			s.Between(1e9, 1e10, "workload_start_time_seconds", "containerID", service),
			s.Between(0, 1e6, "workload_pressure_seconds_total", "containerID", service, "resource", "cpu", "stall", "some"),
			s.Absent("bytes_send", "containerID", unit))
	})
	inguest.ExpectCheck(t, checkAsService, 0, "hostname     upgraded\n", "/run/credentials/"+unit+"/web.yml: valid\n")

	id := inguest.RunContainer(t, "deb-named", "--network=none", "--init", inguest.Busybox, "sleep", "3600")
	await(t, func(s harness.Samples) error {
		return s.Equal(1, "workload_info", "containerID", id, "appname", id[:12])
	})
	for _, runtimes := range []string{"docker", "all"} {
		harness.Run(t, grantNames, runtimes)
		await(t, func(s harness.Samples) error {
			return s.Equal(1, "workload_info", "containerID", id, "appname", "deb-named")
		})
	}
	await(t, func(s harness.Samples) error {
		return s.Equal(1, "workload_exporter_source_up", "source", "containerd")
	})

	if found := inguest.Sh(t, traces); !strings.Contains(found, "/var/lib/workload_exporter") || !strings.Contains(found, "multi-user.target.wants") {
		t.Errorf("want the state and the unit's link among\n%s", found)
	}
	inguest.Sh(t, "rm "+dropIns+"/web.conf && dpkg --purge workload-exporter")
	if _, err := exporter.Fetch("/-/ready"); err == nil || show(t, "LoadState") != "not-found" || show(t, "ActiveState") != "inactive" {
		t.Errorf("the unit is %s and %s", show(t, "LoadState"), show(t, "ActiveState"))
	}
	if left := inguest.Sh(t, traces); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}
