package space

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// maxMountPoints bounds the node's file systems that are measured.
const maxMountPoints = 1024

var errNotTheHosts = errors.New("the folder that the exporter can reach there is not the host's")

// listMountPoints returns one for each block device that is mounted.
func (m *Meter) listMountPoints(context.Context, struct{}) (points []string, _ error) {
	seen := map[string]bool{}
	err := procfs.New(m.env.Paths, 0).Mounts(func(mount procfs.Mount) {
		if mount.IsOfBlockDevice() && !seen[mount.Source] && len(points) < maxMountPoints {
			seen[mount.Source], points = true, append(points, mount.Point)
		}
	})
	return points, err
}

// statFileSystem measures the file system that holds a folder of the host.
func (m *Meter) statFileSystem(_ context.Context, hostDir string) (found workload.FileSystem, _ error) {
	var stat unix.Stat_t
	dir, closed, err := m.reach(filepath.Join("/", hostDir), &stat)
	if err != nil {
		return found, err
	}
	var usage unix.Statfs_t
	if err := unix.Statfs(dir, &usage); err != nil {
		return found, err
	}
	mount, err := m.mountOf(filepath.Join(dir, closed))
	if err != nil {
		return found, err
	}
	// Btrfs gives each subvolume a number of its own.
	same := mount.Device == procfs.DeviceNumber{Major: unix.Major(stat.Dev), Minor: unix.Minor(stat.Dev)}
	if !same && (mount.Type != "btrfs" || uint32(usage.Type) != unix.BTRFS_SUPER_MAGIC) {
		return found, errNotTheHosts
	}

	block := uint64(usage.Frsize)
	found = workload.FileSystem{Device: mount.Source, Size: usage.Blocks * block, Free: usage.Bfree * block, Available: usage.Bavail * block}
	if usage.Files > 0 {
		found.Inodes, found.FreeInodes = procfs.Some(usage.Files), procfs.Some(usage.Ffree)
	}
	return found, nil
}

// reach follows a path of the host for as far as the exporter may, and returns the rest as closed. containerd lets only
// root into its folder, but the mount table tells whether the rest is on the same file system.
func (m *Meter) reach(hostDir string, stat *unix.Stat_t) (dir, closed string, err error) {
	dir, err = m.env.Confine(m.env.HostPath(hostDir))
	if err == nil {
		err = unix.Stat(dir, stat)
	}
	if errors.Is(err, fs.ErrPermission) && hostDir != "/" {
		dir, closed, err = m.reach(filepath.Dir(hostDir), stat)
		closed = filepath.Join(closed, filepath.Base(hostDir))
	}
	return dir, closed, err
}

// mountOf returns the node's mount that holds a folder below --path.rootfs. A later one covers those before it.
func (m *Meter) mountOf(dir string) (found procfs.Mount, _ error) {
	rootFS, err := filepath.Abs(m.env.RootFS)
	if err != nil {
		return found, err
	}
	hostDir := filepath.Join("/", strings.TrimPrefix(dir, rootFS)) + "/"
	err = procfs.New(m.env.Paths, 0).Mounts(func(mount procfs.Mount) {
		if strings.HasPrefix(hostDir, strings.TrimSuffix(mount.Point, "/")+"/") && len(mount.Point) >= len(found.Point) {
			found = mount
		}
	})
	return found, err
}
