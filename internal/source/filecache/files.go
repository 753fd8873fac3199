package filecache

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log/level"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A File is one file of a runtime's.
type File struct {
	Path     string
	Data     []byte
	Modified time.Time
}

// Targets are what files say of workloads, by the key that their runtime looks them up with. They never change.
type Targets = map[string]*workload.Target

// TargetCache is the Cache of most runtimes.
type TargetCache = Cache[*workload.Target]

// Files merges the entries of many files, and reads again only those that changed.
type Files struct {
	env      *adapter.Env
	source   string
	maxBytes int64
	parse    func(File) (Targets, error)

	parsed map[string]*parsedFile
	merged Targets
}

type parsedFile struct {
	stamp   Stamp
	entries Targets
	err     error
	// settled says that the file need not be read again while it has the same stamp.
	settled bool
}

// NewFiles returns a Files that parses no file larger than maxBytes.
func NewFiles(e *adapter.Env, source string, maxBytes int64, parse func(File) (Targets, error)) *Files {
	return &Files{env: e, source: source, maxBytes: maxBytes, parse: parse}
}

// Missing reports whether none of the paths existed at the latest Load.
func (f *Files) Missing() bool {
	return len(f.parsed) == 0
}

// OfDir returns the cache of the files in dir whose names end in suffix.
func OfDir(e *adapter.Env, source, dir, suffix string, parse func(File) (Targets, error)) *TargetCache {
	files := NewFiles(e, source, limits.MaxFileBytes, parse)
	return New(e, source, dir, func() (Targets, error) {
		names, err := ListNames(e, dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return files.merged, err
		}
		paths := names[:0]
		for _, name := range names {
			if strings.HasSuffix(name, suffix) {
				paths = append(paths, dir+"/"+name)
			}
		}
		entries, denied := files.Load(paths)
		return entries, cmp.Or(err, denied)
	})
}

// Load returns the entries of those paths that exist. A broken file is logged and skipped. A forbidden one is
// returned as an error beside the rest, as its cure is the same for all.
func (f *Files) Load(paths []string) (_ Targets, denied error) {
	parsed, changed := make(map[string]*parsedFile, len(f.parsed)), false
	for _, path := range paths {
		file := f.reload(path, f.parsed[path])
		changed = changed || file != f.parsed[path]
		if file == nil {
			continue
		}
		parsed[path] = file
		if errors.Is(file.err, fs.ErrPermission) {
			denied = file.err
		}
	}
	if changed || len(parsed) != len(f.parsed) {
		// Where two files have the same key, the one written last is right.
		files := slices.SortedFunc(maps.Keys(parsed), func(a, b string) int {
			return cmp.Or(cmp.Compare(parsed[a].stamp.modified.Nano(), parsed[b].stamp.modified.Nano()), cmp.Compare(a, b))
		})
		f.merged = make(Targets, len(files))
		for _, path := range files {
			maps.Copy(f.merged, parsed[path].entries)
		}
	}
	f.parsed = parsed
	return f.merged, denied
}

func (f *Files) reload(path string, old *parsedFile) *parsedFile {
	stamp, err := StampOf(path)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	if old != nil && old.settled && old.stamp == stamp {
		return old
	}
	file := &parsedFile{stamp: stamp}
	fresh := !stamp.Settled()

	var data []byte
	if err == nil {
		data, err = ReadRegular(path, f.maxBytes)
	}
	if err == nil {
		file.settled = !fresh
		file.entries, err = f.parse(File{Path: path, Data: data, Modified: time.Unix(stamp.modified.Unix())})
		err = cmp.Or(err, checkNames(file.entries))
		if err != nil && fresh && old != nil && old.err == nil {
			file.entries = old.entries // Caught in the middle of a rewrite.
			return file
		}
	}
	if err != nil {
		file.entries, file.err = nil, err
		if old == nil || old.err == nil {
			f.reportBroken(path, err)
		}
	}
	return file
}

func checkNames(entries Targets) error {
	for key, t := range entries {
		if !limits.NamesFit(t, key) {
			return limits.ErrNamesTooLong
		}
	}
	return nil
}

func (f *Files) reportBroken(path string, err error) {
	if errors.Is(err, limits.ErrTooLarge) {
		f.env.Refuse(limits.FileSize, path)
	}
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
		level.Warn(f.env.Logger).Log("msg", "Skipping a broken file", "source", f.source, "path", path, "err", err)
	}
}
