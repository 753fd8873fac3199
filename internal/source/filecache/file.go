package filecache

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/go-kit/log/level"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

// A File is one file of a runtime's.
type File struct {
	Path     string
	Data     []byte
	Modified time.Time
}

// A Parser reads one kind of file. It stays inside --path.rootfs, and logs a broken file once.
type Parser[V any] struct {
	Env *adapter.Env
	// Source is for messages.
	Source   string
	MaxBytes int64
	Parse    func(File) (V, error)
}

// Parsed is one version of a file.
type Parsed[V any] struct {
	// Value is zero if the file is broken or forbidden.
	Value V

	stamp Stamp
	err   error
	// settled says that the file need not be read again while it has the same stamp.
	settled bool
}

// Reload returns old while the file is unchanged, and nil if there is no file. old may be nil.
func (p Parser[V]) Reload(path string, old *Parsed[V]) *Parsed[V] {
	file := &Parsed[V]{}
	confined, err := p.Env.Confine(path)
	if err == nil {
		file.stamp, err = StampOf(confined)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		if filepath.Base(confined) == filepath.Base(path) {
			return nil
		}
		err = fmt.Errorf("it is a link to %s, which is not there", confined)
	}
	if old != nil && old.settled && old.stamp == file.stamp {
		return old
	}
	fresh := !file.stamp.Settled()

	var data []byte
	if err == nil {
		data, err = ReadRegular(confined, p.MaxBytes)
	}
	if err == nil {
		file.settled = !fresh
		file.Value, err = p.Parse(File{Path: path, Data: data, Modified: time.Unix(file.stamp.modified.Unix())})
		if err != nil && fresh && old != nil && old.err == nil {
			file.Value = old.Value // Caught in the middle of a rewrite.
			return file
		}
	}
	if err != nil {
		var none V
		file.Value, file.err = none, err
		if old == nil || old.err == nil {
			p.reportBroken(path, err)
		}
	}
	return file
}

func (p Parser[V]) reportBroken(path string, err error) {
	if errors.Is(err, limits.ErrTooLarge) {
		p.Env.Refuse(limits.FileSize, path)
	}
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
		level.Warn(p.Env.Logger).Log("msg", "Skipping a broken file", "source", p.Source, "path", path, "err", err)
	}
}
