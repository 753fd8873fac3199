// Package state keeps a sampler's records in a file. state.go decides what becomes of the file, and store.go is its format.
package state

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	bolt "go.etcd.io/bbolt"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	retryEvery = time.Minute
	// slowWrite is how long a step waits for the disk. After that, counters are served before they are safe.
	slowWrite = time.Second
	// maxBytes is some ten times what 10,000 workloads take.
	maxBytes = 256 << 20
)

// errUnread marks a file that may be perfectly good, and so must stay as it is.
var errUnread = errors.New("cannot read it")

// File is where a sampler's state is saved. Nothing that goes wrong with it stops the exporter.
type File struct {
	path   string
	logger log.Logger
	// wake starts a write, and stopped is closed after the last. Both are nil for a file that is left untouched.
	wake, stopped chan struct{}

	mu sync.Mutex
	// pending has yet to be written, and written is closed once that has been tried.
	pending workload.Records
	written chan struct{}
	writing bool

	// These belong to the goroutine that writes. isDatabase is false until the file has been made or migrated.
	db         *bolt.DB
	isDatabase bool
	saving     logging.Outage
}

// Open reads the file at path, if there is one, and hands its records to restore. That also gets the File's Save.
func Open(path string, restore func(records workload.Records, save func(workload.Records)) error, logger log.Logger) *File {
	// Migrating replaces the file, which would cut a link to it.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	f := &File{path: path, logger: log.With(logger, "file", path), pending: workload.Records{}, written: make(chan struct{})}
	f.saving = logging.Outage{Logger: f.logger, Began: "Cannot save the state; trying again every minute", Ended: "The state is saved again"}
	records, err := f.read()
	if err == nil {
		err = restore(records, f.Save)
	}
	switch {
	case err == nil:
		if !f.isDatabase {
			f.pending = records
		}
	case errors.Is(err, errUnread) || errors.Is(err, workload.ErrNewerState):
		return f.leaveAlone(err)
	default:
		if moveErr := f.moveAside(err); moveErr != nil {
			return f.leaveAlone(errors.Join(err, moveErr))
		}
		f.isDatabase = false
		_ = restore(nil, f.Save) // No records cannot be damaged.
	}
	f.wake, f.stopped = make(chan struct{}, 1), make(chan struct{})
	go f.run()
	return f
}

func (f *File) read() (workload.Records, error) {
	file, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return workload.Records{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnread, err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes {
		return nil, fmt.Errorf("%w: not a regular file of at most %d MiB", errUnread, maxBytes>>20)
	}
	// A database begins with the number of its first page, which is zero. Versions 1 and 2 were JSON.
	first := []byte{1}
	if _, err := file.ReadAt(first, 0); err == nil && bytes.Equal(first, []byte{0}) {
		f.isDatabase = true
		return readDatabase(f.path, info.Size())
	}
	document, err := io.ReadAll(io.LimitReader(file, maxBytes))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnread, err)
	}
	return workload.Migrate(document)
}

func (f *File) leaveAlone(cause error) *File {
	level.Warn(f.logger).Log("msg", "The state file is left untouched: nothing is restored from it or saved to it", "err", cause)
	return f
}

func (f *File) moveAside(cause error) error {
	aside := f.path + ".damaged"
	for n := 2; exists(aside); n++ {
		aside = fmt.Sprintf("%s.damaged.%d", f.path, n)
	}
	err := os.Rename(f.path, aside)
	if err == nil {
		level.Warn(f.logger).Log("msg", "The state file is damaged and has been moved aside", "moved_to", aside, "err", cause)
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Save writes some changes together. It waits for that, unless the disk is slow or busy with earlier ones.
func (f *File) Save(changes workload.Records) {
	if f.wake == nil {
		return
	}
	f.mu.Lock()
	maps.Copy(f.pending, changes)
	written, busy := f.written, f.writing
	f.mu.Unlock()
	select {
	case f.wake <- struct{}{}:
	default:
	}
	if !busy {
		select {
		case <-written:
		case <-time.After(slowWrite):
		}
	}
}

// Close writes what is pending. No Save may follow it.
func (f *File) Close() {
	if f.wake != nil {
		close(f.wake)
		<-f.stopped
	}
}

func (f *File) run() {
	defer close(f.stopped)
	var retry <-chan time.Time
	for open := true; open; {
		select {
		case _, open = <-f.wake:
		case <-retry:
		}
		retry = nil
		if !f.flush() {
			retry = time.After(retryEvery)
		}
	}
	if f.db != nil {
		_ = f.db.Close() // Each commit has been synced.
	}
}

// flush keeps what it cannot write for the next time. A run of failures is logged once.
func (f *File) flush() (ok bool) {
	f.mu.Lock()
	changes, written := f.pending, f.written
	f.pending, f.written, f.writing = workload.Records{}, make(chan struct{}), true
	f.mu.Unlock()
	defer close(written)

	var err error
	if len(changes) > 0 {
		err = f.write(changes)
		f.saving.Note(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writing = false
	if err != nil {
		maps.Copy(changes, f.pending)
		f.pending = changes
	}
	return err == nil
}

func (f *File) write(changes workload.Records) (err error) {
	switch {
	case !f.isDatabase:
		f.db, err = create(f.path, changes)
		f.isDatabase = err == nil
		return err
	case f.db == nil:
		err = contain(func() (err error) {
			f.db, err = openDatabase(f.path, false)
			return err
		})
	}
	if err != nil {
		return err
	}
	return commit(f.db, changes)
}
