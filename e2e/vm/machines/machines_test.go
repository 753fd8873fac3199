//go:build guest && full

// Package machines checks the runtimes that need more packages, or more time, than the usual guest has.
package machines

import (
	"errors"
	"os/exec"
	"strconv"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func startExporter(t *testing.T, args ...string) *harness.Exporter {
	t.Helper()
	return harness.StartExporter(t, append(args, "--metrics.step=2s")...)
}

func TestLibvirt(t *testing.T) {
	t.Parallel()
	// The cgroup's name loses the underscores and the end.
	const name = "billing_db_with_a_name_that_is_far_too_long_for_a_systemd_machine_name_to_hold"
	// Until a driver sets it up, an rtl8139 takes packets and drops them, so the guest needs no system.
	inguest.WriteFile(t, "/tmp/domain.xml", `<domain type='qemu'><name>`+name+`</name><memory unit='MiB'>32</memory>
		<os><type arch='x86_64'>hvm</type></os>
		<devices><controller type='usb' model='none'/><memballoon model='none'/>
		<interface type='ethernet'><target dev='tapvm'/><model type='rtl8139'/><rom enabled='no'/></interface></devices></domain>`)
	inguest.Undo(t, "virsh", "destroy", name)
	inguest.Sh(t, `systemctl start libvirtd && virsh create /tmp/domain.xml
		echo 1 >/proc/sys/net/ipv6/conf/tapvm/disable_ipv6
		ip address add 192.0.2.1/24 dev tapvm && ip link set tapvm up
		ip neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev tapvm
		! ping -q -c 20 -i 0.05 -s 1000 -W 0.1 192.0.2.2`)

	exporter := startExporter(t, "--workload.sources=libvirt")
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: "qemu-" + name, Appname: name, Orchestrator: "libvirt"}, "kind", "vm")
	exporter.ScrapeUntil(t, func(s harness.Samples) error {
		received, err := strconv.ParseFloat(inguest.Sh(t, "virsh domifstat "+name+" tapvm | grep rx_bytes | cut -d' ' -f3"), 64)
		return errors.Join(err,
			harness.Between("what libvirt says that the guest received", received, 20000, 30000),
			s.Equal(received, "workload_network_receive_bytes_total", "nic", "tapvm"),
			s.Equal(0, "workload_network_transmit_bytes_total", "nic", "tapvm"))
	})
}

func TestLXC(t *testing.T) {
	t.Parallel()
	// Of db's last run, both cgroups linger. Of mail's, only one does.
	inguest.Sh(t, "cd "+inguest.CgroupRoot+" && mkdir lxc.payload.db lxc.monitor.db lxc.payload.mail")
	cgroups := map[string]string{"web": "web", "web-1": "web-1", "db": "db-1", "mail": "mail-1"}
	for name := range cgroups {
		rootfs := inguest.UnpackBusybox(t, "/var/lib/lxc/"+name+"/rootfs")
		inguest.WriteFile(t, "/var/lib/lxc/"+name+"/config",
			"lxc.rootfs.path = "+rootfs+"\nlxc.net.0.type = empty\nlxc.apparmor.profile = unconfined\nlxc.init.cmd = /bin/sleep 9999\n")
		inguest.Undo(t, "lxc-stop", "--kill", "--name="+name)
		harness.Run(t, "lxc-start", "--name="+name)
	}
	inguest.Sh(t, "cd "+inguest.CgroupRoot+" && rmdir lxc.payload.db lxc.payload.mail")

	exporter := startExporter(t, "--workload.sources=lxc")
	for name, cgroup := range cgroups {
		samples := inguest.AwaitNamed(t, exporter, inguest.Named{ID: "lxc-" + name, Appname: name, Orchestrator: "lxc"},
			"network", "own", "cgroup", "/lxc.payload."+cgroup)
		harness.Must(t, harness.Near("the workloads", samples.Select("workload_info").Sum(), float64(len(cgroups)), 0))
	}
}

func TestNspawn(t *testing.T) {
	t.Parallel()
	inguest.UnpackBusybox(t, "/var/lib/machines/my-box")
	inguest.Undo(t, "systemctl", "kill", "--signal=KILL", "systemd-nspawn@my-box")
	inguest.Sh(t, `mkdir -p /etc/systemd/nspawn
		printf '[Exec]\nBoot=no\nPrivateUsers=no\nParameters=/bin/sleep 9999\n' >/etc/systemd/nspawn/my-box.nspawn
		systemctl start systemd-nspawn@my-box`)
	harness.Start(t, exec.Command("systemd-nspawn", "--console=passive", "--private-network", "--machine=by-hand",
		"--directory="+inguest.UnpackBusybox(t, "/srv/by-hand"), "/bin/sleep", "9999"))

	exporter := startExporter(t)
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: "machine-by-hand", Appname: "by-hand", Orchestrator: "nspawn"}, "network", "own")
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: "machine-my-box", Appname: "my-box", Orchestrator: "nspawn"}, "network", "own")
	exporter.AwaitSeries(t, "bytes_send", "containerID", "machine-my-box", "nic", "host0")
	harness.Must(t, exporter.Scrape(t).Absent("workload_info", "appname", "systemd-nspawn"))
}

func TestRootlessPodmanAndUserUnits(t *testing.T) {
	t.Parallel()
	user := inguest.RootlessPodman(t)
	id := user.RunContainer(t, "notes", "--network=none", inguest.PodmanBusybox, "sleep", "9999")
	user.Undo(t, "systemctl", "--user", "kill", "--signal=KILL", "wiki", `sync@a\x2db`)
	// This is the command that Quadlet writes.
	user.Sh(t, `systemd-run --user --unit=wiki -p Delegate=yes -p Type=notify -p NotifyAccess=all \
			podman run --detach --rm --name=systemd-wiki --cgroups=split --sdnotify=conmon --network=none localhost/busybox sleep 9999
		systemd-run --user --unit='sync@a\x2db' sleep 9999`)
	quadlet := user.Sh(t, "podman inspect --format '{{.Id}}' systemd-wiki")

	exporter := startExporter(t)
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: id, Appname: "notes", Orchestrator: "podman"}, "image", "localhost/busybox:latest")
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: quadlet, Appname: "systemd-wiki", Orchestrator: "podman"})
	samples := inguest.AwaitNamed(t, exporter, inguest.Named{ID: `1500/sync@a\x2db.service`, Appname: "sync", Entrypoint: "a-b", Orchestrator: "systemd"})
	harness.Must(t, errors.Join(
		samples.Absent("workload_info", "containerID", "1500/wiki.service"),
		samples.Absent("workload_info", "containerID", "user@1500.service")))
}
