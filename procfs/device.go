package procfs

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// deviceCacheLife is finite because the kernel gives the number of a removed device to the next one.
const deviceCacheLife = 5 * time.Minute

const loopMajor = 7

// Device describes a block device.
type Device struct {
	// Name is the path of its node, such as /dev/sda, or "major:minor" when nothing names it.
	Name string
	// Stacked is true for a device that sits on others, as those of dm and md do, and a loop device with its file on a disk.
	Stacked bool
}

type deviceCache struct {
	since time.Time
	known map[DeviceNumber]Device
	// nodes is nil until /dev has been searched.
	nodes map[DeviceNumber]string
}

// String returns "major:minor".
func (n DeviceNumber) String() string {
	return fmt.Sprintf("%d:%d", n.Major, n.Minor)
}

// Device describes the block device with that number, as known at the given time.
func (f *FS) Device(number DeviceNumber, now time.Time) Device {
	if f.devices.known == nil || now.Sub(f.devices.since) > deviceCacheLife {
		f.devices = deviceCache{since: now, known: map[DeviceNumber]Device{}}
	}
	device, cached := f.devices.known[number]
	if !cached {
		device = f.describeDevice(number)
		f.devices.known[number] = device
	}
	return device
}

func (f *FS) describeDevice(number DeviceNumber) Device {
	dir := filepath.Join(f.paths.Sys, "dev/block", number.String())
	// Without a uevent file the search of /dev, or the number, names the device.
	name, _ := parseFile(f, dir+"/uevent", smallFile, parseDevName)
	if name == "" || blockNumber(filepath.Join(f.paths.Dev, name)) != Some(number) {
		if f.devices.nodes == nil {
			f.devices.nodes = blockNodes(f.paths.Dev)
		}
		if node, found := f.devices.nodes[number]; found {
			name = node
		}
	}
	if name == "" {
		return Device{Name: number.String()}
	}
	below, err := os.ReadDir(dir + "/slaves")
	stacked := len(below) > 0
	if err != nil {
		stacked = strings.HasPrefix(name, "dm-") || strings.HasPrefix(name, "md") || strings.HasPrefix(name, "mapper/")
	}
	if number.Major == loopMajor {
		stacked = !f.loopsOffDisk(dir)
	}
	return Device{Name: "/dev/" + name, Stacked: stacked}
}

// loopsOffDisk reports whether a loop device's file is known to be where io is not counted again, as in memory or on NFS.
func (f *FS) loopsOffDisk(dir string) bool {
	file, _ := parseFile(f, dir+"/loop/backing_file", smallFile, func(text []byte) (string, error) { return string(text), nil })
	var holder Mount
	err := f.Mounts(func(m Mount) {
		if len(m.Point) >= len(holder.Point) && strings.HasPrefix(file, strings.TrimSuffix(m.Point, "/")+"/") {
			holder = m
		}
	})
	// Btrfs and overlayfs have no device number of their own either, but write to a disk.
	return err == nil && holder.Point != "" && holder.Device.Major == 0 && !strings.HasPrefix(holder.Source, "/dev/") && holder.Type != "overlay"
}

func parseDevName(text []byte) (string, error) {
	for len(text) > 0 {
		var line []byte
		line, text = nextLine(text)
		if name, found := bytes.CutPrefix(line, []byte("DEVNAME=")); found {
			return string(name), nil
		}
	}
	return "", nil
}

// blockNodes finds the block nodes in dev and its direct subdirectories, by their relative paths.
func blockNodes(dev string) map[DeviceNumber]string {
	nodes := map[DeviceNumber]string{}
	// What cannot be listed just has no nodes.
	_ = fs.WalkDir(os.DirFS(dev), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.IsDir() && (strings.Contains(name, "/") || name == "shm" || name == "mqueue"): // Anyone can fill those two.
			return fs.SkipDir
		case entry.Type() == fs.ModeDevice:
			number := blockNumber(filepath.Join(dev, name))
			if number.OK && (nodes[number.Value] == "" || len(name) < len(nodes[number.Value])) {
				nodes[number.Value] = name
			}
		}
		return nil
	})
	return nodes
}

func blockNumber(path string) Maybe[DeviceNumber] {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFBLK {
		return Maybe[DeviceNumber]{}
	}
	rdev := uint64(st.Rdev) //nolint:unconvert // The type depends on the architecture.
	return Some(DeviceNumber{Major: unix.Major(rdev), Minor: unix.Minor(rdev)})
}
