package filecache

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Targets are what files say of workloads, by the key that their runtime looks them up with. They never change.
type Targets = map[string]*workload.Target

// TargetCache is the Cache of most runtimes.
type TargetCache = Cache[*workload.Target]

// Files merges the entries of many files, and reads again only those that changed.
type Files struct {
	parser Parser[Targets]
	parsed map[string]*Parsed[Targets]
	merged Targets
}

// NewFiles returns a Files that parses no file larger than maxBytes.
func NewFiles(e *adapter.Env, source string, maxBytes int64, parse func(File) (Targets, error)) *Files {
	return &Files{parser: Parser[Targets]{Env: e, Source: source, MaxBytes: maxBytes, Parse: func(file File) (Targets, error) {
		entries, err := parse(file)
		return entries, cmp.Or(err, checkNames(entries))
	}}}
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
	parsed, changed := make(map[string]*Parsed[Targets], len(f.parsed)), false
	for _, path := range paths {
		file := f.parser.Reload(path, f.parsed[path])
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
			maps.Copy(f.merged, parsed[path].Value)
		}
	}
	f.parsed = parsed
	return f.merged, denied
}

func checkNames(entries Targets) error {
	for key, t := range entries {
		if !limits.NamesFit(t, key) {
			return limits.ErrNamesTooLong
		}
	}
	return nil
}
