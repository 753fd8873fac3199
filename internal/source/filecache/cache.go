// Package filecache reads runtimes' state files without letting them hold up a step. read.go reads one file or directory,
// files.go merges many files and parses only those that changed, and cache.go runs that beside the step.
package filecache

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

// hungAfter is when a read that has not returned counts as a fault.
const hungAfter = 2 * time.Second

// A Cache is what a runtime's files say, by key. They are read beside the step, since FUSE and NFS can hang:
// a step waits a moment for fresh contents, then goes on with the last. A cache that nobody consults reads nothing.
type Cache[T any] struct {
	env *adapter.Env
	// source and dir are for messages.
	source, dir string
	read        func() (map[string]T, error)

	last      reading[T]
	consulted uint64 // The latest step that did.
	inFlight  chan reading[T]
	began     time.Time
}

type reading[T any] struct {
	entries map[string]T
	err     error
	done    bool
}

// New returns the cache of what read finds in dir. read runs in a goroutine of its own, one at a time. Nothing may
// change a map that it has returned.
func New[T any](e *adapter.Env, source, dir string, read func() (map[string]T, error)) *Cache[T] {
	return &Cache[T]{env: e, source: source, dir: dir, read: read}
}

// Get returns an entry, as fresh as the step has the patience for.
func (x *Cache[T]) Get(key string) (T, bool) {
	x.Refresh()
	value, ok := x.last.entries[key]
	return value, ok
}

// Refresh reads the files, once a step at most.
func (x *Cache[T]) Refresh() {
	if x.consulted == x.env.Step {
		return
	}
	x.consulted = x.env.Step
	if x.inFlight != nil {
		select {
		case x.last = <-x.inFlight:
		default:
			if time.Since(x.began) > hungAfter {
				x.last.err = fmt.Errorf("a read in %s hangs", x.dir)
			}
			return
		}
	}

	result, previous := make(chan reading[T], 1), x.last.entries
	x.inFlight, x.began = result, time.Now()
	go func() {
		r := reading[T]{entries: previous, done: true}
		r.err = x.env.Contain(x.source, func() (err error) {
			r.entries, err = x.read()
			return err
		})
		result <- r
	}()
	patience := time.NewTimer(x.env.PatienceLeft)
	defer patience.Stop()
	select {
	case x.last = <-result:
		x.inFlight = nil
	case <-patience.C:
	}
	x.env.PatienceLeft -= time.Since(x.began)
}

// Needed reports whether a workload has consulted the cache in this step.
func (x *Cache[T]) Needed() bool {
	return x.consulted == x.env.Step
}

// Reading reports whether a read has yet to return.
func (x *Cache[T]) Reading() bool {
	return x.inFlight != nil
}

// Err is the error of the latest read.
func (x *Cache[T]) Err() error {
	return x.last.err
}

// Status describes the files as a source of names.
func (x *Cache[T]) Status() workload.SourceStatus {
	switch err := x.last.err; {
	case err == nil && x.last.done:
		return adapter.Up
	case !x.Needed():
		return adapter.Absent("no workload needs its files")
	case err == nil:
		return adapter.Absent("its files are being read")
	case errors.Is(err, fs.ErrNotExist):
		return adapter.Down(err, "In a container, mount "+x.dir+" read-only, or set --path.rootfs.")
	case errors.Is(err, fs.ErrPermission):
		return adapter.Down(err, "Let the exporter's user read "+x.dir+", or grant it CAP_DAC_READ_SEARCH.")
	default:
		return adapter.Down(err, "Check "+x.dir+" and the file system that holds it.")
	}
}
