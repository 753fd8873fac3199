package source

import (
	"path"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	userManager = "/user.slice/user-1000.slice/user@1000.service"
	podSlice    = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice"
	alloc       = "84407c34-35e1-b0cb-4a8f-f3b6c9a8cc81"
)

func short(orchestrator string) string { return idA + " a1a1a1a1a1a1/ " + orchestrator }

// shapes has what each path is with no daemon and no state file. Empty: no workload.
var shapes = map[string]string{
	"/system.slice/nginx.service":                                         "nginx.service nginx/ systemd",
	"/system.slice/systemd-udevd.service/udev":                            "systemd-udevd.service systemd-udevd/ systemd",
	"/system.slice/system-pg.slice/pg@15-main.service":                    "pg@15-main.service pg/15-main systemd",
	`/system.slice/a\x2db@c\x20d\xzz\x2.service`:                          `a\x2db@c\x20d\xzz\x2.service a-b/c d\xzz\x2 systemd`,
	"/system.slice/_cpu.service":                                          "cpu.service cpu/ systemd",
	"/system.slice/\xff.service":                                          "\xff.service \xff/ systemd",
	userManager + "/app.slice/sync.service":                               "1000/sync.service sync/ systemd",
	userManager + "/init.scope":                                           "user@1000.service user/1000 systemd",
	"/wsl-user/distro-1/systemd/system.slice/cron.service":                "cron.service cron/ systemd",
	"/system.slice/boot.mount":                                            "",
	"/system.slice/.service":                                              "",
	"/user.slice/user-1000.slice/session-3.scope":                         "",
	"/system.slice/docker-" + idA + ".scope/init.service":                 short("docker"),
	"/docker/" + idA + "/docker/" + idB:                                   short("docker"),
	userManager + "/user.slice/docker-" + idA + ".scope":                  short("docker"),
	"/docker/buildx":                                                      "",
	"/system.slice/docker-" + idA[1:] + ".scope":                          "",
	"/somewhere/" + idA:                                                   "",
	"/machine.slice/libpod-" + idA + ".scope/container":                   short("podman"),
	"/libpod_parent/libpod-" + idA:                                        short("podman"),
	"/system.slice/wiki.service/libpod-payload-" + idA:                    short("podman"),
	"/machine.slice/libpod-conmon-" + idA + ".scope":                      "",
	"/machine.slice/machine-libpod_pod_" + idA + ".slice":                 "",
	"/system.slice/nerdctl-" + idA + ".scope":                             short("containerd"),
	"/default/redis":                                                      "",
	"/eru/my_app_web_EAXPcM":                                              "my_app_web_EAXPcM my_app/web ERU",
	"/eru/odd_name":                                                       "odd_name odd_name/ ERU",
	"/other/eru/my_app_web_EAXPcM":                                        "",
	podSlice + "/cri-containerd-" + idA + ".scope":                        short("kubernetes"),
	podSlice + "/crio-" + idA + ".scope/container":                        short("kubernetes"),
	podSlice + "/docker-" + idA + ".scope":                                short("kubernetes"),
	podSlice + "/crio-conmon-" + idA + ".scope":                           "",
	"/kubepods/besteffort/pod1/crio-" + idA:                               short("kubernetes"),
	"/kubelet.slice/kubelet-kubepods.slice/p.slice/" + idA:                short("kubernetes"),
	"/c.service/kubepods-pod1.slice:cri-containerd:" + idA:                short("kubernetes"),
	`/machine.slice/machine-qemu\x2d3\x2dmy\x2ddb.scope/libvirt/emulator`: "qemu-my-db my-db/ libvirt",
	`/machine.slice/machine-qemu\x2d3.scope`:                              "qemu-3 3/ libvirt",
	"/machine/qemu-3-db.libvirt-qemu":                                     "qemu-db db/ libvirt",
	`/machine.slice/machine-lxc\x2d812\x2dold.scope`:                      "lxc-old old/ libvirt",
	"/qemu.slice/100.scope":                                               "pve-100 100/ proxmox",
	"/lxc/101/ns/system.slice/cron.service":                               "pve-101 101/ proxmox",
	"/lxc.monitor/101":                                                    "",
	"/lxc.payload.web/system.slice/cron.service":                          "lxc-web web/ lxc",
	"/lxc.monitor.web":                                                    "",
	"/machine.slice/systemd-nspawn@my-box.service/payload":                "machine-my-box my-box/ nspawn",
	`/machine.slice/machine-qemu\x2dtools.scope/payload`:                  "machine-qemu-tools qemu-tools/ nspawn",
	"/nomad.slice/share.slice/" + alloc + ".web.v2.scope":                 alloc + ".web.v2 web.v2/ nomad",
	"/nomad.slice/" + alloc + ".web.scope":                                alloc + ".web web/ nomad",
	"/system.slice/" + alloc + ".web.scope":                               "",
}

func TestShapes(t *testing.T) {
	for cgroup, want := range shapes {
		n := newNode(t)
		n.mkdir(cgroup)
		equal(t, cgroup, strings.Join(n.step().names(), ", "), want)
	}
}

func TestNspawnServiceLooksPastItsSupervisor(t *testing.T) {
	n := newNode(t)
	n.mkdir("/machine.slice/systemd-nspawn@box.service")
	equal(t, "attachment", n.step().target("machine-box").Attachment, workload.Attachment{Payload: "payload"})
}

func FuzzCgroupPath(f *testing.F) {
	for cgroup := range shapes {
		f.Add(cgroup)
	}
	n := newNode(f, func(c *Config) { c.Cgroups = []string{"jobs/*"} })
	f.Fuzz(func(t *testing.T, cgroupPath string) {
		n.env.beginStep()
		c := &cgroup{}
		for name := range strings.SplitSeq(path.Clean("/" + cgroupPath)[1:], "/") {
			if name == "" {
				return
			}
			c = n.tree.adopt(c, []byte(name))
			n.identify(c)
			if c.target != nil && (c.target.ID == "" || c.target.Appname == "" || c.target.Kind == "" || c.target.Cgroup != c.path) {
				t.Fatalf("%q gives %+v", c.path, c.target)
			}
		}
		for _, r := range n.runtimes {
			must(t, r.panicked)
		}
		for _, place := range append(placesOf(cgroupPath), placeOfProcess(cgroupPath, "id")...) {
			if place == "" || place == "/" {
				t.Fatalf("%q claims the root", cgroupPath)
			}
		}
	})
}
