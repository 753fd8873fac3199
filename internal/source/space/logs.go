package space

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// logBytes adds up a container's log and its rotated files. It is unknown where the exporter may not look.
func (m *Meter) logBytes(layer adapter.Layer) (sum procfs.Maybe[uint64]) {
	if !filepath.IsAbs(layer.LogFile) {
		return sum
	}
	file, err := m.env.Confine(m.env.HostPath(filepath.Clean(layer.LogFile)))
	if err == nil {
		// The kubelet's is a link, which Confine leaves alone where the root is the host's own.
		file, err = filepath.EvalSymlinks(file)
	}
	if err != nil {
		return sum
	}
	dir, present := filepath.Split(file)
	names, _ := filecache.ListNames(m.env, dir)
	for _, name := range names {
		if name != present && !strings.HasPrefix(name, present+".") {
			continue
		}
		info, err := os.Lstat(dir + name)
		switch {
		case errors.Is(err, fs.ErrNotExist): // It has just been rotated.
		case err != nil:
			return procfs.Maybe[uint64]{}
		case info.Mode().IsRegular() && (!layer.LogOwner.OK || ownerOf(info) == layer.LogOwner):
			sum = procfs.Some(sum.Value + uint64(info.Size()))
		}
	}
	return sum
}

func ownerOf(info fs.FileInfo) (uid procfs.Maybe[uint32]) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		uid = procfs.Some(stat.Uid)
	}
	return uid
}
