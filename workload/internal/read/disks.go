package read

import (
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// mountsLife saves most steps a file that has several lines for each container.
	mountsLife = time.Minute
	maxDisks   = 1024
)

// Disk has the fields of the public type of that name, which says what they mean.
type Disk struct {
	Source string
	procfs.DiskStat
}

// blockMounts has one mount of each block device that has any.
type blockMounts struct {
	readAt procfs.Maybe[time.Duration]
	mounts []procfs.Mount
	err    error
}

// ReadDisks returns the block devices that hold a mounted file system, in the order of their sources.
func (r *Reader) ReadDisks() ([]Disk, error) {
	m := &r.mounts
	if now := r.Step.Began.Uptime; !m.readAt.OK || now-m.readAt.Value >= mountsLife {
		m.mounts, m.err = readBlockMounts(r.FS)
		m.readAt = procfs.Some(now)
	}
	if m.err != nil {
		return nil, m.err
	}
	var disks []Disk
	err := r.FS.DiskStats(func(stat procfs.DiskStat) {
		// Btrfs gives its mounts numbers that no device has.
		holds := func(mount procfs.Mount) bool {
			return mount.Device == stat.Device || strings.TrimPrefix(mount.Source, "/dev/") == stat.Name
		}
		if i := slices.IndexFunc(m.mounts, holds); i >= 0 {
			disks = append(disks, Disk{m.mounts[i].Source, stat})
		}
	})
	slices.SortStableFunc(disks, func(a, b Disk) int { return strings.Compare(a.Source, b.Source) })
	return slices.CompactFunc(disks, func(a, b Disk) bool { return a.Source == b.Source }), err
}

func readBlockMounts(files *procfs.FS) (mounts []procfs.Mount, err error) {
	seen := map[string]bool{}
	err = files.Mounts(func(mount procfs.Mount) {
		if mount.IsOfBlockDevice() && !seen[mount.Source] && len(mounts) <= maxDisks {
			seen[mount.Source], mounts = true, append(mounts, mount)
		}
	})
	if len(mounts) > maxDisks {
		return nil, &fs.PathError{Op: "read", Path: "mountinfo", Err: procfs.ErrTooLarge}
	}
	return mounts, err
}
