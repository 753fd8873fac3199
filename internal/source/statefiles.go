package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log/level"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/workload"
)

// settleTime is how long after a change a file may still be half written, or change again under the same timestamp.
const settleTime = time.Second

// A stateFile is one file of a runtime's.
type stateFile struct {
	path     string
	data     []byte
	modified time.Time
}

// fileEntries are what files say of workloads, by the key that their runtime looks them up with. They never change.
type (
	fileEntries = map[string]*workload.Target
	fileIndex   = index[*workload.Target]
)

// stateFiles merges the entries of many files, and reads again only those that changed.
type stateFiles struct {
	env      *env
	source   string
	maxBytes int64
	parse    func(stateFile) (fileEntries, error)

	parsed map[string]*parsedFile
	merged fileEntries
}

type parsedFile struct {
	stamp   fileStamp
	entries fileEntries
	err     error
	// settled says that the file need not be read again while it has the same stamp.
	settled bool
}

type fileStamp struct {
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

// newDirIndex returns the index of the files in dir whose names end in suffix.
func newDirIndex(e *env, source, dir, suffix string, parse func(stateFile) (fileEntries, error)) *fileIndex {
	files := &stateFiles{env: e, source: source, maxBytes: maxFileBytes, parse: parse}
	return &fileIndex{env: e, source: source, dir: dir, read: func() (fileEntries, error) {
		names, err := e.listNames(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return files.merged, err
		}
		paths := names[:0]
		for _, name := range names {
			if strings.HasSuffix(name, suffix) {
				paths = append(paths, dir+"/"+name)
			}
		}
		entries, denied := files.load(paths)
		return entries, cmp.Or(err, denied)
	}}
}

func (e *env) listNames(dir string) ([]string, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(maxFiles + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(names) > maxFiles {
		e.refuse(fileLimit, dir)
		return nil, fmt.Errorf("%s has more than %d entries", dir, maxFiles)
	}
	return names, nil
}

// load returns the entries of those paths that exist. A broken file is logged and skipped. A forbidden one is
// returned as an error beside the rest, as its cure is the same for all.
func (s *stateFiles) load(paths []string) (_ fileEntries, denied error) {
	parsed, changed := make(map[string]*parsedFile, len(s.parsed)), false
	for _, path := range paths {
		file := s.reload(path, s.parsed[path])
		changed = changed || file != s.parsed[path]
		if file == nil {
			continue
		}
		parsed[path] = file
		if errors.Is(file.err, fs.ErrPermission) {
			denied = file.err
		}
	}
	if changed || len(parsed) != len(s.parsed) {
		// Where two files have the same key, the one written last is right.
		files := slices.SortedFunc(maps.Keys(parsed), func(a, b string) int {
			return cmp.Or(cmp.Compare(parsed[a].stamp.modified.Nano(), parsed[b].stamp.modified.Nano()), cmp.Compare(a, b))
		})
		s.merged = make(fileEntries, len(files))
		for _, path := range files {
			maps.Copy(s.merged, parsed[path].entries)
		}
	}
	s.parsed = parsed
	return s.merged, denied
}

func (s *stateFiles) reload(path string, old *parsedFile) *parsedFile {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	stamp := fileStamp{inode: st.Ino, size: st.Size, modified: st.Mtim, changed: st.Ctim}
	if old != nil && old.settled && old.stamp == stamp {
		return old
	}
	file := &parsedFile{stamp: stamp}
	modified := time.Unix(st.Mtim.Unix())
	fresh := time.Since(modified).Abs() < settleTime

	var data []byte
	if err != nil {
		err = &fs.PathError{Op: "stat", Path: path, Err: err}
	} else if data, err = readRegular(path, s.maxBytes); err == nil {
		file.settled = !fresh
		file.entries, err = s.parse(stateFile{path: path, data: data, modified: modified})
		err = cmp.Or(err, checkNames(file.entries))
		if err != nil && fresh && old != nil && old.err == nil {
			file.entries = old.entries // Caught in the middle of a rewrite.
			return file
		}
	}
	if err != nil {
		file.entries, file.err = nil, err
		if old == nil || old.err == nil {
			s.complain(path, err)
		}
	}
	return file
}

func checkNames(entries fileEntries) error {
	for key, t := range entries {
		if !namesFit(t, key) {
			return errNamesTooLong
		}
	}
	return nil
}

func (s *stateFiles) complain(path string, err error) {
	if errors.Is(err, errTooLarge) {
		s.env.refuse(fileLimit, path)
	}
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
		level.Warn(s.env.Logger).Log("msg", "Skipping a broken file", "source", s.source, "path", path, "err", err)
	}
}

// readRegular reads a file without its byte order mark. It opens no FIFO or device, which could block or act.
func readRegular(path string, maxBytes int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > maxBytes:
		return nil, fmt.Errorf("%w: the limit is %d bytes", errTooLarge, maxBytes)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, maxBytes))
	return bytes.TrimPrefix(data.Bytes(), []byte("\uFEFF")), err
}
