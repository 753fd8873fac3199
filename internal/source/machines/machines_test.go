package machines_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/source/machines"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const domainXML = `<!-- WARNING -->
<domstatus state='running' pid='9'><monitor path='/x'/><domain type='kvm' id='3'><name>my_db &amp; co</name><devices>
<disk><target dev='vda'/></disk>
<interface type='network'><actual type='bridge'/><target dev='vnet4'/></interface>
<interface type='network'><actual type='direct'/><target dev='macvtap0'/></interface>
<interface type='vhostuser'><target dev='vhu1'/></interface><interface type='hostdev'/>
</devices></domain></domstatus>`

func TestLibvirt(t *testing.T) {
	n := sourcetest.NewNode(t)
	sourcetest.Equal(t, "state", n.Step().Status("libvirt").State, workload.SourceAbsent)
	n.Mkdir(`/machine.slice/machine-qemu\x2d3\x2dmydbco.scope`)
	if cure := n.Want("qemu-mydbco mydbco/ libvirt").Status("libvirt").Cure; !strings.Contains(cure, "mount "+n.Root+"/run/libvirt/qemu") {
		t.Errorf("the cure is %q", cure)
	}
	const id, named = "qemu-my_db & co", "qemu-my_db & co my_db & co/ libvirt"
	n.WriteFile("/run/libvirt/qemu/my_db & co.xml", domainXML)
	sourcetest.Equal(t, "taps", n.Want(named).Target(id).Attachment,
		workload.Attachment{Interfaces: []string{"vnet4", "macvtap0"}, Mirrored: true, Macvtaps: []string{"macvtap0"}})
	n.WriteFile("/run/libvirt/qemu/my_db & co.xml", strings.Replace(domainXML, "<target dev='vnet4'/>", "", 1))
	sourcetest.Equal(t, "macvtaps", n.Want(named).Target(id).Attachment,
		workload.Attachment{Interfaces: []string{"macvtap0"}, Macvtaps: []string{"macvtap0"}})
	sourcetest.Must(t, os.RemoveAll(n.Root+"/run/libvirt"))
	n.Want(named)
}

func TestADomainIsPausedWhileItsStatusFileSaysSo(t *testing.T) {
	n := sourcetest.NewNode(t)
	e := n.StartExporter()
	e.Kernel.WriteCgroup(`/machine.slice/machine-qemu\x2d3\x2dmydbco.scope`, simnode.Cgroup{})
	await := func(want runs.State) {
		e.Until(string(want), func(s sourcetest.Seen) bool { return len(s.Workloads) == 1 && s.Workloads[0].State == want })
	}
	for i, state := range []string{"paused", "running", "pmsuspended"} {
		n.WriteFile("/run/libvirt/qemu/db.xml", strings.Replace(domainXML, "running", state, 1))
		await([]runs.State{runs.PausedState, runs.RunningState, runs.PausedState}[i])
	}
	sourcetest.Must(t, os.RemoveAll(n.Root+"/run/libvirt"))
	await(runs.RunningState)
}

const proxmoxConf = "#name: a comment\r\nname: db\r\nnet0: virtio=BC:24:11:00:00:01,bridge=vmbr0\r\nnet12: e1000\r\n\r\n[before]\r\nname: old\r\nnet1: virtio\r\n"

func TestProxmox(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir("/qemu.slice/100.scope", "/lxc/101")
	for _, nic := range []string{"tap100i0", "tap1000i0", "fwbr100i0"} {
		n.WriteFile("/sys/class/net/"+nic, "")
	}
	f := n.Want("pve-100 100/ proxmox", "pve-101 101/ proxmox")
	sourcetest.Equal(t, "taps", f.Target("pve-100").Attachment, workload.Attachment{Interfaces: []string{"tap100i0"}, Mirrored: true})
	sourcetest.Equal(t, "state", f.Status("proxmox").State, workload.SourceDown)

	n.WriteFile("/etc/pve/qemu-server/100.conf", proxmoxConf)
	n.WriteFile("/etc/pve/lxc/101.conf", "hostname: web\nnet0: name=eth0,bridge=vmbr0\n")
	f = n.Want("pve-100 db/ proxmox", "pve-101 web/ proxmox")
	sourcetest.Equal(t, "taps", f.Target("pve-100").Interfaces, []string{"tap100i0", "tap100i12"})
	sourcetest.Equal(t, "a container's own", f.Target("pve-101").Attachment, workload.Attachment{})
	sourcetest.Equal(t, "state", f.Status("proxmox").State, workload.SourceUp)
}

func TestNspawnServiceLooksPastItsSupervisor(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir("/machine.slice/systemd-nspawn@box.service")
	sourcetest.Equal(t, "attachment", n.Step().Target("machine-box").Attachment, workload.Attachment{Payload: "payload"})
}

// boot makes the cgroups of a systemd that has booted in dir.
func boot(n *sourcetest.Node, dir string) {
	n.Mkdir(dir+"/init.scope", dir+"/system.slice/cron.service")
}

func TestWholeSystemIsOneWorkloadWhateverStartedIt(t *testing.T) {
	const hosts = "cron.service cron/ systemd"
	for dir, want := range map[string]string{
		"/machine.slice/web.scope/payload":              "machine-web web/ nspawn",
		"/other.slice/web.scope/payload":                "machine-web web/ nspawn",
		"/system.slice/web.service/payload":             "machine-web web/ nspawn",
		"/machine.slice/container@shop.service/payload": "machine-shop shop/ nspawn",
		"/system.slice/web.service":                     "web.service web/ systemd",
		"/default/web":                                  "/default/web web/ cgroup",
	} {
		for _, bootsLater := range []bool{false, true} {
			n := sourcetest.NewNode(t)
			boot(n, "")
			n.Mkdir(strings.TrimSuffix(dir, "/payload"))
			if bootsLater {
				n.Step()
			}
			boot(n, dir)
			n.Mkdir(strings.Replace(dir, "/payload", "/supervisor", 1))
			n.Want(hosts, want)
			n.Want(hosts, want)
		}
	}
}

func TestLandmarksMisleadNowhere(t *testing.T) {
	n := sourcetest.NewNode(t)
	boot(n, "/wsl-user/distro-1/systemd")
	n.Want("cron.service cron/ systemd")

	n = sourcetest.NewNode(t)
	boot(n, sourcetest.UserManager)
	n.Mkdir("/system.slice/ci.service/supervisor", "/system.slice/ci.service/payload/docker/"+sourcetest.IDA)
	n.Want("1000/cron.service cron/ systemd", sourcetest.Short("docker"))
}

func TestNspawnByHandLooksPastItsSupervisor(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir("/machine.slice/web.scope/supervisor", "/machine.slice/web.scope/payload")
	sourcetest.Equal(t, "attachment", n.Step().Target("machine-web").Attachment, workload.Attachment{Payload: "payload"})
}

func TestLXCWithARetrySuffix(t *testing.T) {
	for _, c := range []struct{ populated, monitor, title, want string }{
		{"1", "web", "", "web"},
		{"0", "web", "", "web-1"},
		{"1", "web-1", "[lxc monitor] /var/lib/lxc web\x00\x00", "web"},
		{"1", "web-1", "[lxc monitor] /var/lib/lxc web-1\x00", "web-1"},
		{"1", "web-1", "", "web-1"},
	} {
		n := sourcetest.NewNode(t)
		n.Mkdir("/lxc.monitor.web")
		n.WriteFile("/cgroup/lxc.payload.web-1/cgroup.events", "populated "+c.populated+"\nfrozen 0\n")
		n.WriteFile("/cgroup/lxc.monitor."+c.monitor+"/cgroup.procs", "7\n")
		n.WriteFile("/proc/7/cmdline", c.title)
		want := "lxc-" + c.want + " " + c.want + "/ lxc"
		n.Want(want)
		n.Rmdir("/lxc.monitor." + c.monitor)
		n.Want(want)
	}
}

func TestHugeNamesInAFileNameNothing(t *testing.T) {
	huge := strings.Repeat("x", limits.MaxNameBytes)
	for _, file := range []struct{ path, text string }{
		{"/run/libvirt/qemu/db.xml", strings.Replace(domainXML, "my_db", huge, 1)},
		{"/etc/pve/qemu-server/100.conf", "name: db" + huge},
		{"/etc/pve/qemu-server/100.conf", "name: db\n" + strings.Repeat("net0: virtio\n", 257)},
	} {
		n := sourcetest.NewNode(t)
		n.Mkdir(`/machine-qemu\x2d3\x2ddb.scope`, "/qemu.slice/100.scope")
		n.WriteFile(file.path, file.text)
		n.Step()
		sourcetest.Equal(t, file.path, n.Want("qemu-db db/ libvirt", "pve-100 100/ proxmox").Refused("state_file_size"), 1)
	}
}

func FuzzRuntimeFiles(f *testing.F) {
	f.Add([]byte(domainXML))
	f.Add([]byte(proxmoxConf))
	f.Add([]byte("tap100i0"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file := filecache.File{Path: "100.conf", Data: data}
		configs, _ := machines.ParseProxmoxConfig(file)
		nics := slices.Concat(configs["100"].Interfaces, machines.TapsByVMID([]string{string(data)})["100"])
		domains, _ := machines.ParseDomainStatus(file)
		for _, domain := range domains {
			nics = append(nics, domain.Interfaces...)
		}
		for _, nic := range nics {
			sourcetest.Equal(t, nic+" is a name", adapter.IsInterfaceName(nic), true)
		}
	})
}
