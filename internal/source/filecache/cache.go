// Package filecache reads runtimes' state files without letting them hold up a step. read.go reads one file or directory,
// and stamp.go tells when it has changed. file.go parses a file only then, files.go merges many, and cache.go runs that
// beside the step.
package filecache

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/poll"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// hungAfter is when a read that has not returned counts as a fault.
const hungAfter = 2 * time.Second

// A Reader has what a runtime's files say. They are read beside the step, since FUSE and NFS can hang: a step waits a
// moment for fresh contents, then goes on with the last. A Reader that nobody consults reads nothing.
type Reader[V any] struct {
	env *adapter.Env
	// source and dir are for messages.
	source, dir string
	read        func() (V, error)

	reads poll.Question[V]
	// last stays the same throughout a step.
	last      poll.Answer[V]
	late      bool
	consulted procfs.Maybe[uint64] // The latest step that did. The start is step 0.
}

// NewReader returns the Reader of what read finds in dir. read runs in a goroutine of its own, one at a time. Nothing
// may change a value that it has returned.
func NewReader[V any](e *adapter.Env, source, dir string, read func() (V, error)) *Reader[V] {
	return &Reader[V]{env: e, source: source, dir: dir, read: read}
}

// A Cache is a Reader of entries by key.
type Cache[T any] struct {
	*Reader[map[string]T]
}

// New is NewReader for a Cache.
func New[T any](e *adapter.Env, source, dir string, read func() (map[string]T, error)) *Cache[T] {
	return &Cache[T]{NewReader(e, source, dir, read)}
}

// Get returns one of the Latest entries.
func (c *Cache[T]) Get(key string) (T, bool) {
	value, ok := c.Latest()[key]
	return value, ok
}

// Latest returns the contents, as fresh as the step can wait for.
func (r *Reader[V]) Latest() V {
	r.Refresh()
	return r.last.Value
}

// Refresh reads the files, once a step at most.
func (r *Reader[V]) Refresh() {
	if r.Needed() {
		return
	}
	r.consulted = procfs.Some(r.env.Step)
	began := time.Now()
	if answered := r.reads.Ask(r.containedRead); answered != nil {
		timeout := time.NewTimer(r.env.FileWaitLeft)
		defer timeout.Stop()
		select {
		case <-answered:
		case <-timeout.C:
		}
		r.env.FileWaitLeft -= time.Since(began)
	}
	r.last = r.reads.Latest()
	r.late = r.last.Time.Before(began)
	if elapsed, _ := r.reads.Running(); elapsed > hungAfter {
		r.last.Err = fmt.Errorf("a read in %s hangs", r.dir)
	}
}

// containedRead keeps the entries that it had if read panics.
func (r *Reader[V]) containedRead() (V, error) {
	entries := r.reads.Latest().Value
	err := r.env.Contain(r.source, func() (err error) {
		entries, err = r.read()
		return err
	})
	return entries, err
}

// Needed reports whether a workload has consulted the files in this step.
func (r *Reader[V]) Needed() bool {
	return r.consulted == procfs.Some(r.env.Step)
}

// IdleSteps is how many steps have begun since the files were consulted.
func (r *Reader[V]) IdleSteps() uint64 {
	return r.env.Step - r.consulted.Value
}

// Late reports whether the step has gone on without fresh contents.
func (r *Reader[V]) Late() bool {
	return r.late
}

// Reading reports whether a read has yet to return.
func (r *Reader[V]) Reading() bool {
	_, running := r.reads.Running()
	return running
}

// Err is the error of the latest read.
func (r *Reader[V]) Err() error {
	return r.last.Err
}

// Status describes the files as a source of names.
func (r *Reader[V]) Status() workload.SourceStatus {
	switch err := r.last.Err; {
	case err == nil && !r.last.Time.IsZero():
		return adapter.Up
	case !r.Needed():
		return adapter.Absent("no workload needs its files")
	case err == nil:
		return adapter.Absent("its files are being read")
	case errors.Is(err, fs.ErrNotExist):
		return adapter.Down(err, "In a container, mount "+r.dir+" read-only, or set --path.rootfs.")
	case errors.Is(err, fs.ErrPermission):
		return adapter.Forbidden(err, r.dir, "let the exporter's user read "+r.dir+", or grant it CAP_DAC_READ_SEARCH.")
	default:
		return adapter.Down(err, "Check "+r.dir+" and the file system that holds it.")
	}
}
