package procfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestProcessesAreFoundBelowAnEmptyScope(t *testing.T) {
	var long strings.Builder
	for pid := range 5000 {
		fmt.Fprintln(&long, 100000+pid)
	}
	f, _ := tree(t, map[string]string{
		"cgroup/a/cgroup.procs":            "",
		"cgroup/a/threaded/cgroup.type":    "threaded\n",
		"cgroup/a/threaded/x/cgroup.procs": "9\n",
		"cgroup/a/init/cgroup.procs":       "0\n7\n",
		"cgroup/big/cgroup.procs":          long.String(),
	})
	equal(t, "pids", f.Processes("/a"), []int{7})
	pids := f.Processes("/big")
	equal(t, "the first of many", []int{len(pids), pids[0]}, []int{64, 100000})
}

// In a container cgroup.procs has the container's own pids, and the host's procfs gives relative paths.
func TestProcessesThroughTheHostsProcfs(t *testing.T) {
	f, root := tree(t, map[string]string{
		"cgroup/system.slice/docker-own.scope/cgroup.procs": fmt.Sprintln(os.Getpid()),
		"cgroup/system.slice/docker-a.scope/cgroup.procs":   "0\n",
		"cgroup/other.slice/docker-a.scope/cgroup.procs":    "0\n",
		"proc/9999999/cgroup":                               "0::/\n",
		"proc/10/cgroup":                                    "0::/../docker-a.scope\n",
		"proc/11/cgroup":                                    "1:name=systemd:/\n0::/../docker-a.scope/container\n",
		"proc/12/cgroup":                                    "0::/../../other.slice/docker-a.scope\n",
		"proc/13/stat":                                      "",
	})
	must(t, os.Symlink("9999999", root+"/proc/self"))
	const own, a, other = "/system.slice/docker-own.scope", "/system.slice/docker-a.scope", "/other.slice/docker-a.scope"
	equal(t, "pids of another pid namespace", f.Processes(own), nil)
	found, err := f.ScanProcesses([]string{own, a, other, "/none"})
	must(t, err)
	slices.Sort(found[a])
	equal(t, "pids", found, map[string][]int{own: {9999999}, a: {10, 11}, other: {12}, "/none": nil})
	yields(t, "own cgroup", f.OwnCgroup, own)
}

func TestHostInterface(t *testing.T) {
	files := map[string]string{}
	for i, name := range strings.Fields("rx_bytes rx_packets rx_errors rx_dropped tx_bytes tx_packets tx_errors tx_dropped") {
		files["sys/class/net/tap0/statistics/"+name] = fmt.Sprintln(i + 1)
	}
	f, _ := tree(t, files)
	yields(t, "tap0", func() (Interface, error) { return f.HostInterface("tap0") },
		Interface{"tap0", Traffic[uint64]{Flow[uint64]{1, 2, 3, 4}, Flow[uint64]{5, 6, 7, 8}}})
	if _, err := f.HostInterface("../net/tap0"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a path as a name gave %v", err)
	}
	f.view.Value.inHostNetwork = false
	if _, err := f.HostInterface("tap0"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the sysfs of another namespace gave %v", err)
	}
}

func TestDeviceNames(t *testing.T) {
	f, root := tree(t, map[string]string{
		"sys/dev/block/259:0/uevent":         "MAJOR=259\nDEVNAME=nvme0n1\n",
		"sys/dev/block/253:0/uevent":         "DEVNAME=dm-0\n",
		"sys/dev/block/253:0/slaves/nvme0n1": "",
		"dev/nvme0n1":                        "an ordinary file",
	})
	now := time.Unix(1, 0)
	equal(t, "a disk", f.Device(DeviceNumber{259, 0}, now), Device{Name: "/dev/nvme0n1"})
	equal(t, "dm", f.Device(DeviceNumber{253, 0}, now), Device{Name: "/dev/dm-0", Stacked: true})
	equal(t, "unknown", f.Device(DeviceNumber{8, 16}, now), Device{Name: "8:16"})

	write(t, root+"/sys/dev/block/259:0/uevent", "DEVNAME=nvme1n1\n")
	equal(t, "cached", f.Device(DeviceNumber{259, 0}, now).Name, "/dev/nvme0n1")
	equal(t, "number used again", f.Device(DeviceNumber{259, 0}, now.Add(time.Hour)).Name, "/dev/nvme1n1")
}

func TestLoopDeviceIsStackedUnlessItsFileIsOffDisk(t *testing.T) {
	const mounts = `1 0 254:1 / / rw - ext4 /dev/vda1 rw
2 1 0:20 / /run rw - tmpfs tmpfs rw
3 2 0:31 / /run/data rw - btrfs /dev/vdb rw
4 1 0:32 / /mnt/far\040away rw - nfs4 filer:/vol rw
`
	for file, stacked := range map[string]bool{
		"/var/lib/lxd/default.img\n": true, "/run/data/a.img\n": true, "/runs/a.img\n": true, "": true,
		"/run/a.img (deleted)\n": false, "/mnt/far away/a.img\n": false,
	} {
		f, _ := tree(t, map[string]string{
			"sys/dev/block/7:0/uevent": "DEVNAME=loop0\n", "sys/dev/block/7:0/loop/backing_file": file, "proc/1/mountinfo": mounts,
		})
		equal(t, file, f.Device(DeviceNumber{7, 0}, time.Unix(1, 0)), Device{Name: "/dev/loop0", Stacked: stacked})
	}
}
