package limits_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const (
	metaDir = "run/eru/workloads/"
	mib     = 1 << 20
)

var containerID = strings.Repeat("a1", 32)

// meta describes the greedy unit as a process pod.
func meta(fields string) string {
	return `{"id": "pod", "kind": "process", "cgroup": "/sys/fs/cgroup/` + greedy + `", ` + fields + `}`
}

func TestLabelsOfAMetaFile(t *testing.T) {
	t.Parallel()
	n := newGreedyNode(t)
	n.Write(metaDir+"pod.json", meta(`"labels": {`+repeat(`"%x":""`, ",", 90_000)+`}`))
	checkLabelsCut(t, startCapped(t, n, usualMiB).refusing(t, "label_bytes"), "pod")
}

func checkLabelsCut(t *testing.T, s harness.Samples, workload string) {
	t.Helper()
	info, err := s.Find("workload_info", id, workload)
	check(t, err, harness.Between("bytes of labels", float64(len(info.Labels["labels"])), 1000, 1024))
}

func TestMetaFiles(t *testing.T) {
	t.Parallel()
	for name, fill := range map[string]func(*testing.T, harness.Node){
		"size": func(t *testing.T, n harness.Node) { writeSparse(t, n, metaDir+"pod.json") },
		"names": func(_ *testing.T, n harness.Node) {
			n.Write(metaDir+"pod.json", meta(`"appname": "`+strings.Repeat("x", mib-200)+`"`))
		},
		"count": func(t *testing.T, n harness.Node) {
			n.Write(metaDir+"pod.json", meta(`"appname": "billing"`))
			for i := range 70_000 {
				// A file may have only so many links.
				if i%1000 == 0 {
					n.Write(fmt.Sprint("file", i/1000), "{}")
				}
				harness.Must(t, os.Link(n.Path(fmt.Sprint("file", i/1000)), n.Path(fmt.Sprint(metaDir, i, ".json"))))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newGreedyNode(t)
			fill(t, n)
			check(t, measured(startCapped(t, n, usualMiB).refusing(t, "state_file_size")))
		})
	}
}

// Any user can write this file, and make a cgroup that has the exporter read it.
func TestStorageOfRootlessPodman(t *testing.T) {
	t.Parallel()
	const file = "home/dev/.local/share/containers/storage/overlay-containers/containers.json"
	entry := func(name string) string { return `{"id": "` + containerID + `", "names": [` + name + `]}` }
	for name, text := range map[string]func() string{
		"size":         func() string { return "[" + strings.Repeat(" ", 33*mib) + entry(`"web"`) + "]" },
		"entries":      func() string { return "[" + strings.Repeat("{},", 10*mib) + entry(`"web"`) + "]" },
		"a long name":  func() string { return "[" + entry(`"`+strings.Repeat("x", 3*mib)+`"`) + "]" },
		"a huge entry": func() string { return "[" + entry(strings.Repeat(`"",`, 10*mib)+`""`) + "]" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t)
			n.AddCgroup("user.slice/user-1000.slice/user@1000.service/libpod-"+containerID+".scope", 7, 10)
			n.Write("etc/passwd", "dev:x:1000:1000::/home/dev:/bin/sh\n")
			n.Write(file, text())
			check(t, unnamed(startCapped(t, n, 256).refusing(t, "state_file_size")))
		})
	}
}

func unnamed(s harness.Samples) error {
	return s.Equal(7<<20, "mem_usage", id, containerID, "appname", containerID[:12])
}

func TestFilesOfVMs(t *testing.T) {
	t.Parallel()
	const libvirt, proxmox = "run/libvirt/qemu/db.xml", "etc/pve/qemu-server/100.conf"
	domain := func(name, devices string) string {
		return "<domstatus><domain id='3'><name>" + name + "</name><devices>" + devices + "</devices></domain></domstatus>"
	}
	for name, file := range map[string]struct{ path, text string }{
		"libvirt's name": {libvirt, domain(strings.Repeat("x", mib-200), "")},
		"libvirt's taps": {libvirt, domain("db", repeat("<interface><target dev='t%d'/></interface>", "", 20_000))},
		"Proxmox's name": {proxmox, "name: " + strings.Repeat("x", mib-200)},
		"Proxmox's taps": {proxmox, repeat("net%d:", "\n", 90_000)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t)
			n.AddCgroup(`machine.slice/machine-qemu\x2d3\x2ddb.scope`, 7, 10)
			n.AddCgroup("qemu.slice/100.scope", 7, 10)
			n.Write(file.path, file.text)
			s := startCapped(t, n, usualMiB).refusing(t, "state_file_size")
			check(t, s.Equal(7<<20, "mem_usage", id, "qemu-db", "appname", "db"), s.Equal(7<<20, "mem_usage", id, "pve-100", "appname", "100"))
		})
	}
}

func TestFilesOfTheOperator(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	writeSparse(t, n, "huge")
	for flag, want := range map[string]string{"--config.file": "larger than 1048576 bytes", "--web.jwt.key-file": "at most 65536 bytes"} {
		if err := runCapped(t, n, flag+"="+n.Path("huge")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %.500v, want an error with %q", flag, err, want)
		}
	}
	if log := startCapped(t, n, usualMiB, "--state.file="+n.Path("huge")).Log(); !strings.Contains(log, "at most 256 MiB") {
		t.Errorf("the log does not name the state file's limit:\n%s", log)
	}
}
