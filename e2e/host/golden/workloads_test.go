package golden_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// id makes a container's id of two hex digits.
func id(digits string) string { return strings.Repeat(digits, 32) }

const (
	userManager = "user.slice/user-1000.slice/user@1000.service/"
	pod         = "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice/"
	endingUnit  = "system.slice/backup.service"
)

var shopWeb = "system.slice/docker-" + id("d1") + ".scope"

func (n node) addWorkloads() {
	n.addUnits()
	n.addDocker()
	n.addPodman()
	n.addContainerd()
	n.addEru()
	n.addMachines()
}

// advance is what happens between the two steps. It moves no counter whose rate would depend on the clock.
func (n node) advance() {
	n.edit(shopWeb, "cpu.stat", "nr_periods 1000\nnr_throttled 100", "nr_periods 1040\nnr_throttled 110")
	n.edit(shopWeb, "memory.events", "oom_kill 1", "oom_kill 2")
	harness.Must(n.t, os.RemoveAll(n.Path(harness.CgroupDir+endingUnit)))
	n.bare("system.slice/late.service")
}

func (n node) addUnits() {
	const database = "system.slice/system-pg.slice/pg@15-main.service"
	n.full(database, 100)
	n.process(100, database, hostNetwork)
	// Its effective limits are those of its slice.
	n.cgroupFiles(database, files{"cpu.max": "max 100000", "memory.max": "max", "pids.max": "max"})
	n.cgroupFiles("system.slice/system-pg.slice", files{"cpu.max": "150000 100000", "memory.max": fmt.Sprint(1 << 30), "pids.max": "512"})

	n.bare(endingUnit)
	n.bare(userManager + "app.slice/sync.service")
	n.bare(`system.slice/odd\x20\x22\xff\x0a.service`)
	n.bare("system.slice/stopped.service")
	n.StopUnit("stopped")
	n.bare("jobs/job_7") // For --workload.cgroup.
}

func (n node) addDocker() {
	n.full(shopWeb, 200)
	n.network("shop", 250, "lo", "eth0")
	n.process(200, shopWeb, "shop")
	n.bare("docker/" + id("d2"))
	n.process(201, "docker/"+id("d2"), "shop")
	n.serveEngine("run/docker.sock",
		engineContainer{ID: id("d1"), Names: []string{"/shop-web-1"}, Image: "nginx:1", Status: "Up 2 minutes (healthy)",
			Labels: labels{"com.docker.compose.project": "shop", "com.docker.compose.service": "web", "team": "pay"}},
		engineContainer{ID: id("d2"), Names: []string{"/sidecar"}, Image: "envoy:1", Status: "Up 2 minutes"})
}

func (n node) addPodman() {
	n.bare("machine.slice/libpod-" + id("e1") + ".scope")
	n.serveEngine("run/podman/podman.sock", engineContainer{ID: id("e1"), Names: []string{"/cache"}, Image: "redis:7"})

	n.bare(userManager + "wiki.service/libpod-payload-" + id("e2"))
	n.Write("etc/passwd", "dev:x:1000:1000::/home/dev:/bin/sh\n")
	n.Write("home/dev/.local/share/containers/storage/overlay-containers/containers.json",
		`[{"id": "`+id("e2")+`", "names": ["wiki"], "metadata": "{\"image-name\":\"wiki:2\"}"}]`)
}

func (n node) addContainerd() {
	inPod := func(key, value string) labels {
		return labels{"io.kubernetes.pod.name": "api-0", "io.kubernetes.pod.namespace": "prod", key: value}
	}
	all := []containerdContainer{
		{"default", "redis", "default/redis", nil},
		{"default", id("c1"), "system.slice/nerdctl-" + id("c1") + ".scope", labels{"nerdctl/name": "queue"}},
		{"eru", "my_app_web_EAXPcM", "eru/my_app_web_EAXPcM", labels{"ERU": "1", "team": "pay"}},
		{"k8s.io", id("a1"), pod + "cri-containerd-" + id("a1") + ".scope", inPod("io.cri-containerd.kind", "sandbox")},
		{"k8s.io", id("a2"), pod + "cri-containerd-" + id("a2") + ".scope", inPod("io.kubernetes.container.name", "app")},
	}
	for _, c := range all {
		n.bare(c.cgroup)
	}
	n.serveContainerd("run/containerd/containerd.sock", all)

	// CRI-O's containers are named by the kubelet's log links.
	n.bare("kubepods/besteffort/pod3/crio-" + id("a3"))
	n.Write("var/log/containers/dns-7d9_kube-system_coredns-"+id("a3")+".log", "")
}

func (n node) addEru() {
	describe := func(id, fields string) string {
		cgroup := "eru.slice/eru-" + id + ".service"
		n.bare(cgroup)
		n.Write("run/eru/workloads/"+id+".json", fmt.Sprintf(`{"id": %q, "appname": "billing", "cgroup": "/sys/fs/cgroup/%s", %s}`, id, cgroup, fields))
		return cgroup
	}
	describe("7be1", `"kind": "process", "entrypoint": "worker", "labels": {"team": "pay"}`)
	n.network("vmm", 300, "lo", "tap0")
	n.process(300, describe("7be2", `"kind": "vm", "entrypoint": "db", "netns_pid": 300, "iface": "tap0"`), "vmm")
	describe("7be3", `"kind": "vm", "entrypoint": "stopped"`)
	n.serveCocoon("run/cocoond.sock", `[{"name": "7be2", "state": "running", "live": true}, {"name": "7be3", "state": "stopped"}]`)
}

func (n node) addMachines() {
	n.bare(`machine.slice/machine-qemu\x2d3\x2ddb.scope`)
	n.Write("run/libvirt/qemu/db.xml", `<domstatus state='running' pid='9'><domain type='kvm' id='3'><name>db</name><devices>
		<interface type='network'><target dev='vnet4'/></interface></devices></domain></domstatus>`)
	n.bare("qemu.slice/100.scope")
	n.Write("etc/pve/qemu-server/100.conf", "name: mail\nnet0: virtio=BC:24:11:00:00:01,bridge=vmbr0\n")
	n.bare("lxc/101")
	n.Write("etc/pve/lxc/101.conf", "hostname: proxy\n")
	n.bare("lxc.payload.build")
	n.bare("machine.slice/systemd-nspawn@box.service")
	n.bare("nomad.slice/share.slice/84407c34-35e1-b0cb-4a8f-f3b6c9a8cc81.web.scope")
}
