package source

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	podCgroup = "/eru.slice/eru-1.service"
	asUnit    = "eru-1.service eru-1/ systemd"
	asPod     = "7be1 billing/db ERU"
)

func meta(fields string) string {
	return `{"id": "7be1", "appname": "billing", "entrypoint": "db", "networks": {"eru-cni": "192.0.2.9"},
		"labels": {"team": "pay", "eru.build": "7"}, "cgroup": "/sys/fs/cgroup` + podCgroup + `/", ` + fields + `}`
}

func TestMetaFileAttachments(t *testing.T) {
	n := newNode(t)
	n.mkdir(podCgroup + "/inner.service")
	n.write("/meta/7be1.json.tmp", "half")
	written := longAgo.Local()
	for fields, want := range map[string]workload.Attachment{
		`"kind": "process"`:                                {},
		`"kind": "process", "iface": "eth1"`:               {Interfaces: []string{"eth1"}},
		`"kind": "process", "netns_pid": 42`:               {PID: 42, PIDTime: written},
		`"kind": "vm", "netns_pid": 0, "iface": "tap0"`:    {Unbooted: true},
		`"kind": "vm", "netns_pid": 42`:                    {Unbooted: true},
		`"kind": "vm", "netns_pid": 4242, "iface": "tap0"`: {PID: 4242, PIDTime: written, Interfaces: []string{"tap0"}, Mirrored: true},
	} {
		n.write("/meta/7be1.json", "\uFEFF"+meta(fields))
		target := n.want(asPod).target("7be1")
		equal(t, fields, target.Attachment, want)
		equal(t, "labels", target.Labels, []workload.Label{{Key: "team", Value: "pay"}})
	}
	n.wantLogged("level=", 0)
	must(t, os.RemoveAll(n.root+"/meta"))
	equal(t, "state", n.want("inner.service inner/ systemd").status("eru").State, workload.SourceAbsent)
}

var brokenMetas = map[string]string{
	"":                                       "unexpected end",
	`[]`:                                     "cannot unmarshal",
	meta(`"kind": "pod"`):                    "not process or vm",
	meta(`"kind": "vm", "id": ""`):           "id is missing",
	meta(`"kind": "vm", "netns_pid": "42"`):  "netns_pid",
	meta(`"kind": "vm", "netns_pid": -1`):    "is negative",
	meta(`"kind": "vm", "iface": "../eth0"`): "not an interface name",
	meta(`"kind": "vm", "cgroup": "/sys/fs/cgroup/"`):       "not below",
	meta(`"kind": "vm", "cgroup": "/sys/fs/cgroup/../bpf"`): "not below",
	meta(`"kind": "vm", "cgroup": "eru.slice"`):             "not below",
}

func TestBrokenMetaFileIsLoggedOnceAndSkipped(t *testing.T) {
	for text, cause := range brokenMetas {
		n := newNode(t)
		n.mkdir(podCgroup)
		n.write("/meta/7be1.json", text)
		n.want(asUnit)
		n.want(asUnit)
		n.wantLogged(cause, 1)
		n.write("/meta/7be1.json", meta(`"kind": "process"`))
		n.want(asPod)
	}
}

func TestOddFilesCostOnlyThemselves(t *testing.T) {
	n := newNode(t)
	n.mkdir(podCgroup)
	n.write("/meta/7be1.json", meta(`"kind": "process"`))
	n.write("/meta/huge.json", "")
	must(t, os.Truncate(n.root+"/meta/huge.json", 1<<36))
	must(t, unix.Mkfifo(n.root+"/meta/fifo.json", 0o644))
	must(t, os.Symlink("/dev/zero", n.root+"/meta/endless.json"))
	must(t, os.Symlink("loop.json", n.root+"/meta/loop.json"))
	n.want(asPod)
	equal(t, "refusals", n.want(asPod).refused("state_file_size"), 1)
	n.wantLogged("Skipping a broken file", 4)
}

func TestHalfWrittenFileKeepsItsWorkloadForAMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		n.mkdir(podCgroup)
		n.write("/meta/7be1.json", meta(`"kind": "process"`))
		n.want(asPod)
		n.write("/meta/7be1.json", `{"id": "7b`)
		must(t, os.Chtimes(n.root+"/meta/7be1.json", time.Now(), time.Now()))
		n.want(asPod)
		n.wantLogged("level=", 0)
		time.Sleep(settleTime)
		n.want(asUnit)
		n.wantLogged("Skipping a broken file", 1)
	})
}

func TestHungReadDelaysOneStepBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		n.env.filePatience = 100 * time.Millisecond
		n.mkdir(podCgroup)
		n.write("/meta/7be1.json", meta(`"kind": "process"`))
		n.want(asPod)

		files, release, reads := n.runtimes[0].matcher.(*eruMeta).byCgroup, make(chan struct{}), 0
		read := files.read
		files.read = func() (map[string]*workload.Target, error) {
			reads++
			<-release
			return read()
		}
		n.mkdir("/a.service")
		for _, delay := range []time.Duration{100 * time.Millisecond, 0, 0} {
			began := time.Now()
			n.want(asPod, "a.service a/ systemd")
			equal(t, "delay", time.Since(began), delay)
			time.Sleep(15 * time.Second)
		}
		equal(t, "reason", n.step().status("eru").Reason, "a read in "+n.root+"/meta hangs")
		n.wantLogged("hangs", 1)
		close(release)
		synctest.Wait()
		equal(t, "reads", reads, 1)
		equal(t, "state", n.step().status("eru").State, workload.SourceUp)
	})
}

const domainXML = `<!-- WARNING -->
<domstatus state='running' pid='9'><monitor path='/x'/><domain type='kvm' id='3'><name>my_db &amp; co</name><devices>
<disk><target dev='vda'/></disk>
<interface type='network'><actual type='bridge'/><target dev='vnet4'/></interface>
<interface type='network'><actual type='direct'/><target dev='macvtap0'/></interface>
<interface type='vhostuser'><target dev='vhu1'/></interface><interface type='hostdev'/>
</devices></domain></domstatus>`

func TestLibvirt(t *testing.T) {
	n := newNode(t)
	equal(t, "state", n.step().status("libvirt").State, workload.SourceAbsent)
	n.mkdir(`/machine.slice/machine-qemu\x2d3\x2dmydbco.scope`)
	if cure := n.want("qemu-mydbco mydbco/ libvirt").status("libvirt").Cure; !strings.Contains(cure, "mount "+n.root+"/run/libvirt/qemu") {
		t.Errorf("the cure is %q", cure)
	}
	const id, named = "qemu-my_db & co", "qemu-my_db & co my_db & co/ libvirt"
	n.write("/run/libvirt/qemu/my_db & co.xml", domainXML)
	equal(t, "taps", n.want(named).target(id).Attachment, workload.Attachment{Interfaces: []string{"vnet4"}, Mirrored: true})
	n.write("/run/libvirt/qemu/my_db & co.xml", strings.Replace(domainXML, "<target dev='vnet4'/>", "", 1))
	equal(t, "macvtaps", n.want(named).target(id).Attachment, workload.Attachment{Interfaces: []string{"macvtap0"}})
	must(t, os.RemoveAll(n.root+"/run/libvirt"))
	n.want(named)
}

const proxmoxConf = "#name: a comment\r\nname: db\r\nnet0: virtio=BC:24:11:00:00:01,bridge=vmbr0\r\nnet12: e1000\r\n\r\n[before]\r\nname: old\r\nnet1: virtio\r\n"

func TestProxmox(t *testing.T) {
	n := newNode(t)
	n.mkdir("/qemu.slice/100.scope", "/lxc/101")
	for _, nic := range []string{"tap100i0", "tap1000i0", "fwbr100i0"} {
		n.write("/sys/class/net/"+nic, "")
	}
	f := n.want("pve-100 100/ proxmox", "pve-101 101/ proxmox")
	equal(t, "taps", f.target("pve-100").Attachment, workload.Attachment{Interfaces: []string{"tap100i0"}, Mirrored: true})
	equal(t, "state", f.status("proxmox").State, workload.SourceDown)

	n.write("/etc/pve/qemu-server/100.conf", proxmoxConf)
	n.write("/etc/pve/lxc/101.conf", "hostname: web\nnet0: name=eth0,bridge=vmbr0\n")
	f = n.want("pve-100 db/ proxmox", "pve-101 web/ proxmox")
	equal(t, "taps", f.target("pve-100").Interfaces, []string{"tap100i0", "tap100i12"})
	equal(t, "a container's own", f.target("pve-101").Attachment, workload.Attachment{})
	equal(t, "state", f.status("proxmox").State, workload.SourceUp)
}

func TestKubernetesLogLinks(t *testing.T) {
	n := newNode(t)
	n.write("/var/log/containers/stray.log", "")
	n.step()
	n.mkdir(podSlice + "/crio-" + idA + ".scope")
	n.want()
	n.want(short("kubernetes"))
	must(t, os.Symlink("/var/log/pods/gone", n.root+"/var/log/containers/api-7d9_shop_side-car-"+idA+".log"))
	equal(t, "namespace", n.want(idA+" api-7d9/side-car kubernetes").target(idA).Namespace, "shop")
}

func storage(id, name string) string {
	return fmt.Sprintf(`[{"id": %q, "names": [%q], "metadata": "{\"image-name\":\"docker.io/redis:7\"}"}, {"id": "x"}]`, id, name)
}

func TestPodmanStorage(t *testing.T) {
	n := newNode(t)
	n.start()
	n.mkdir("/machine.slice/libpod-"+idA+".scope", "/machine.slice/libpod-"+idB+".scope", userManager+"/wiki.service/libpod-payload-"+idC)
	equal(t, "state", n.step().status("podman").State, workload.SourceDown)

	const root = "/var/lib/containers/storage/overlay-containers/"
	n.write(root+"containers.json", storage(idA, "cache"))
	n.write(root+"volatile-containers.json", storage(idB, "b2b2-infra"))
	n.write("/etc/passwd", "root:x:0:0::/root:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/sh\n")
	n.write("/home/dev/.local/share/containers/storage/vfs-containers/containers.json", storage(idC, "wiki"))
	f := n.want(idA+" cache/ podman", idB+" b2b2-infra/ podman", idC+" wiki/ podman")
	equal(t, "image", f.target(idA).Image, "docker.io/redis:7")
	equal(t, "sandboxes", []bool{f.target(idA).Sandbox, f.target(idB).Sandbox}, []bool{false, true})
	equal(t, "state", f.status("podman").State, workload.SourceUp)

	n.write(root+"containers.json", storage(idA, "renamed"))
	n.want(idA+" renamed/ podman", idB+" b2b2-infra/ podman", idC+" wiki/ podman")
}

func TestHugeNamesInAFileNameNothing(t *testing.T) {
	huge := strings.Repeat("x", maxNameBytes)
	const podman = "/var/lib/containers/storage/overlay-containers/containers.json"
	for _, file := range []struct{ path, text string }{
		{"/meta/7be1.json", meta(`"kind": "process", "entrypoint": "` + huge + `"`)},
		{"/run/libvirt/qemu/db.xml", strings.Replace(domainXML, "my_db", huge, 1)},
		{"/etc/pve/qemu-server/100.conf", "name: db" + huge},
		{"/etc/pve/qemu-server/100.conf", "name: db\n" + strings.Repeat("net0: virtio\n", 257)},
		{podman, storage(idA, huge)},
		{podman, strings.Replace(storage(idA, "web"), "[", "["+strings.Repeat("{},", maxContainers), 1)},
	} {
		n := newNode(t)
		n.mkdir(podCgroup, `/machine-qemu\x2d3\x2ddb.scope`, "/qemu.slice/100.scope", "/libpod-"+idA)
		n.write(file.path, file.text)
		n.step()
		f := n.want(asUnit, "qemu-db db/ libvirt", "pve-100 100/ proxmox", short("podman"))
		equal(t, file.path, f.refused("state_file_size"), 1)
	}
}

func FuzzMetaFile(f *testing.F) {
	f.Add([]byte(meta(`"kind": "vm", "netns_pid": 4242, "iface": "tap0"`)))
	for text := range brokenMetas {
		f.Add([]byte(text))
	}
	m := newEruMeta(newEnv(Config{LabelBytes: 64}), nil)
	f.Fuzz(func(t *testing.T, data []byte) {
		targets, _ := m.parse(stateFile{data: data})
		for cgroup, target := range targets {
			if cgroup == "/" || cgroup != path.Clean("/"+cgroup) || target.ID == "" || target.PID < 0 {
				t.Fatalf("accepted %q: %+v", cgroup, target)
			}
		}
	})
}

func FuzzRuntimeFiles(f *testing.F) {
	for _, seed := range []string{domainXML, proxmoxConf, storage(idA, "cache"), "pod_ns_web-" + idA + ".log", "tap100i0"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := stateFile{path: "100.conf", data: data}
		configs, _ := parseProxmoxConfig(file)
		nics := slices.Concat(configs["100"].Interfaces, tapsByVMID([]string{string(data)})["100"])
		domains, _ := parseDomainStatus(file)
		for _, domain := range domains {
			nics = append(nics, domain.Interfaces...)
		}
		for _, nic := range nics {
			equal(t, nic+" is a name", isInterfaceName(nic), true)
		}
		stored, _ := parsePodmanStorage(file)
		for id, target := range stored {
			equal(t, "id", target.ID, id)
		}
		if id, m, ok := parseLogLink(string(data)); ok {
			equal(t, "link", m.pod+"_"+m.namespace+"_"+m.container+"-"+id+".log", string(data))
		}
	})
}
