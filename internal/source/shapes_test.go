package source_test

import (
	"path"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

const alloc = "84407c34-35e1-b0cb-4a8f-f3b6c9a8cc81"

// shapes has what each path is with no daemon and no state file. Empty: no workload.
var shapes = map[string]string{
	"/system.slice/nginx.service":                                              "nginx.service nginx/ systemd",
	"/system.slice/systemd-udevd.service/udev":                                 "systemd-udevd.service systemd-udevd/ systemd",
	"/system.slice/system-pg.slice/pg@15-main.service":                         "pg@15-main.service pg/15-main systemd",
	`/system.slice/a\x2db@c\x20d\xzz\x2.service`:                               `a\x2db@c\x20d\xzz\x2.service a-b/c d\xzz\x2 systemd`,
	"/system.slice/_cpu.service":                                               "cpu.service cpu/ systemd",
	"/system.slice/\xff.service":                                               "\xff.service \xff/ systemd",
	sourcetest.UserManager + "/app.slice/sync.service":                         "1000/sync.service sync/ systemd",
	sourcetest.UserManager + "/init.scope":                                     "user@1000.service user/1000 systemd",
	"/wsl-user/distro-1/systemd/system.slice/cron.service":                     "cron.service cron/ systemd",
	"/system.slice/boot.mount":                                                 "",
	"/system.slice/.service":                                                   "",
	"/user.slice/user-1000.slice/session-3.scope":                              "",
	"/system.slice/docker-" + sourcetest.IDA + ".scope/init.service":           sourcetest.Short("docker"),
	"/docker/" + sourcetest.IDA + "/docker/" + sourcetest.IDB:                  sourcetest.Short("docker"),
	sourcetest.UserManager + "/user.slice/docker-" + sourcetest.IDA + ".scope": sourcetest.Short("docker"),
	"/docker/buildx": "",
	"/system.slice/docker-" + sourcetest.IDA[1:] + ".scope":          "",
	"/somewhere/" + sourcetest.IDA:                                   "",
	"/machine.slice/libpod-" + sourcetest.IDA + ".scope/container":   sourcetest.Short("podman"),
	"/libpod_parent/libpod-" + sourcetest.IDA:                        sourcetest.Short("podman"),
	"/system.slice/wiki.service/libpod-payload-" + sourcetest.IDA:    sourcetest.Short("podman"),
	"/machine.slice/libpod-conmon-" + sourcetest.IDA + ".scope":      "",
	"/machine.slice/machine-libpod_pod_" + sourcetest.IDA + ".slice": "",
	"/system.slice/nerdctl-" + sourcetest.IDA + ".scope":             sourcetest.Short("containerd"),
	"/default/redis":               "",
	"/eru/my_app_web_EAXPcM":       "my_app_web_EAXPcM my_app/web ERU",
	"/eru/odd_name":                "odd_name odd_name/ ERU",
	"/other/eru/my_app_web_EAXPcM": "",
	sourcetest.PodSlice + "/cri-containerd-" + sourcetest.IDA + ".scope":  sourcetest.Short("kubernetes"),
	sourcetest.PodSlice + "/crio-" + sourcetest.IDA + ".scope/container":  sourcetest.Short("kubernetes"),
	sourcetest.PodSlice + "/docker-" + sourcetest.IDA + ".scope":          sourcetest.Short("kubernetes"),
	sourcetest.PodSlice + "/crio-conmon-" + sourcetest.IDA + ".scope":     "",
	"/kubepods/besteffort/pod1/crio-" + sourcetest.IDA:                    sourcetest.Short("kubernetes"),
	"/kubelet.slice/kubelet-kubepods.slice/p.slice/" + sourcetest.IDA:     sourcetest.Short("kubernetes"),
	"/c.service/kubepods-pod1.slice:cri-containerd:" + sourcetest.IDA:     sourcetest.Short("kubernetes"),
	`/machine.slice/machine-qemu\x2d3\x2dmy\x2ddb.scope/libvirt/emulator`: "qemu-my-db my-db/ libvirt",
	`/machine.slice/machine-qemu\x2d3.scope`:                              "qemu-3 3/ libvirt",
	"/machine/qemu-3-db.libvirt-qemu":                                     "qemu-db db/ libvirt",
	`/machine.slice/machine-lxc\x2d812\x2dold.scope`:                      "lxc-old old/ libvirt",
	"/qemu.slice/100.scope":                                               "pve-100 100/ proxmox",
	"/lxc/101/ns/system.slice/cron.service":                               "pve-101 101/ proxmox",
	"/lxc.monitor/101":                                                    "",
	"/lxc.payload.web/system.slice/cron.service":                          "lxc-web web/ lxc",
	"/lxc.monitor.web": "",
	"/lxc/101-1/ns":    "pve-101 101/ proxmox",
	"/lxc/web/payload/system.slice/cron.service":                 "lxc-web web/ lxc",
	"/lxc.payload/web":                                           "lxc-web web/ lxc",
	"/lxc.payload.web-1":                                         "lxc-web-1 web-1/ lxc",
	"/machine.slice/web.scope/payload/system.slice/cron.service": "machine-web web/ nspawn",
	"/machine.slice/machine-web-0123456789abcdef.scope":          "machine-web-0123456789abcdef web/ nspawn",
	"/machine.slice/systemd-nspawn@my-box.service/payload":       "machine-my-box my-box/ nspawn",
	`/machine.slice/machine-qemu\x2dtools.scope/payload`:         "machine-qemu-tools qemu-tools/ nspawn",
	"/nomad.slice/share.slice/" + alloc + ".web.v2.scope":        alloc + ".web.v2 web.v2/ nomad",
	"/nomad.slice/" + alloc + ".web.scope":                       alloc + ".web web/ nomad",
	"/system.slice/" + alloc + ".web.scope":                      "",
}

func TestShapes(t *testing.T) {
	for cgroup, want := range shapes {
		n := sourcetest.NewNode(t)
		n.Mkdir(cgroup)
		sourcetest.Equal(t, cgroup, strings.Join(n.Step().Names(), ", "), want)
	}
}

func FuzzCgroupPath(f *testing.F) {
	for cgroup := range shapes {
		f.Add(cgroup)
	}
	n := sourcetest.NewNode(f, func(c *adapter.Config) { c.Cgroups = []string{"jobs/*"} })
	f.Fuzz(func(t *testing.T, cgroupPath string) {
		targets, panicked := n.Identify(strings.FieldsFunc(path.Clean("/"+cgroupPath), func(char rune) bool { return char == '/' }))
		sourcetest.Must(t, panicked)
		for cgroup, target := range targets {
			if target.ID == "" || target.Appname == "" || target.Kind == "" || target.Cgroup != cgroup {
				t.Fatalf("%q gives %+v", cgroup, target)
			}
		}
	})
}
