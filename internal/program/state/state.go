// Package state keeps a sampler's state in a file.
package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	saveEvery = time.Minute
	// maxBytes is some twenty times what 10,000 workloads take.
	maxBytes = 256 << 20
)

// errUnread marks a file that may be perfectly good, and so must stay as it is.
var errUnread = errors.New("cannot read it")

// File is where a sampler's state is saved. Nothing that goes wrong with it stops the exporter.
type File struct {
	path    string
	sampler *workload.Sampler
	logger  log.Logger

	// counters are those of the latest step, and changed says that they differ from the step's before.
	counters []workload.Lifecycle
	changed  chan struct{}

	mu sync.Mutex
	// untouchable says that saving would destroy what has not been read.
	untouchable bool
	saving      logging.Outage
}

// Open restores the sampler from the file at path, if there is one.
func Open(path string, sampler *workload.Sampler, logger log.Logger) *File {
	// Saving replaces the file, which would cut a link to it.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	f := &File{path: path, sampler: sampler, logger: log.With(logger, "file", path), changed: make(chan struct{}, 1)}
	f.saving = logging.Outage{Logger: f.logger, Began: "Cannot save the state; trying again every minute", Ended: "The state is saved again"}
	data, err := read(path)
	if err == nil {
		err = sampler.RestoreState(data)
	}
	switch {
	case err == nil || errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, errUnread) || errors.Is(err, workload.ErrNewerState):
		f.leaveAlone(err)
	default:
		f.moveAside(err)
	}
	return f
}

func read(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnread, err)
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes {
		return nil, fmt.Errorf("%w: not a regular file of at most %d MiB", errUnread, maxBytes>>20)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxBytes))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnread, err)
	}
	return data, nil
}

func (f *File) leaveAlone(cause error) {
	f.untouchable = true
	level.Warn(f.logger).Log("msg", "The state file is left untouched: nothing is restored from it or saved to it", "err", cause)
}

func (f *File) moveAside(cause error) {
	aside := f.path + ".damaged"
	for n := 2; exists(aside); n++ {
		aside = fmt.Sprintf("%s.damaged.%d", f.path, n)
	}
	if err := os.Rename(f.path, aside); err != nil {
		f.leaveAlone(errors.Join(cause, err))
		return
	}
	level.Warn(f.logger).Log("msg", "The state file is damaged and has been moved aside", "moved_to", aside, "err", cause)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Offer takes each step's snapshot, and never waits. A lifecycle counter that has been served is saved at once: if
// it fell back after a crash, Prometheus would take that for a reset, and count all of its kills again.
func (f *File) Offer(snapshot *workload.Snapshot) {
	if !slices.Equal(f.counters, snapshot.Apps) {
		select {
		case f.changed <- struct{}{}:
		default:
		}
	}
	f.counters = snapshot.Apps
}

// Run saves once a minute, and when Offer asks for it, until ctx ends.
func (f *File) Run(ctx context.Context) {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			f.Save()
		case <-f.changed:
			f.Save()
		}
	}
}

// Save writes the file. A run of failures is logged once.
func (f *File) Save() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.untouchable {
		return
	}
	data, err := f.sampler.MarshalState()
	if err == nil {
		err = replace(f.path, append(data, '\n'))
	}
	f.saving.Note(err)
}

// replace leaves the old content at path or the new, whenever the process or the machine dies. The temporary
// name is always the same, so that deaths leave no litter.
func replace(path string, data []byte) error {
	temporary := path + ".tmp"
	_ = os.Remove(temporary) // If it stays, the next line says why.
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}
