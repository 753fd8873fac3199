// Package filecache reads runtimes' state files without letting them hold up a step. read.go reads one file or directory,
// files.go merges many files and parses only those that changed, and cache.go runs that beside the step.
package filecache

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/poll"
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

	reads poll.Question[map[string]T]
	// last stays the same throughout a step.
	last      poll.Answer[map[string]T]
	consulted uint64 // The latest step that did.
}

// New returns the cache of what read finds in dir. read runs in a goroutine of its own, one at a time. Nothing may
// change a map that it has returned.
func New[T any](e *adapter.Env, source, dir string, read func() (map[string]T, error)) *Cache[T] {
	return &Cache[T]{env: e, source: source, dir: dir, read: read}
}

// Get returns an entry, as fresh as the step has the patience for.
func (c *Cache[T]) Get(key string) (T, bool) {
	c.Refresh()
	value, ok := c.last.Value[key]
	return value, ok
}

// Refresh reads the files, once a step at most.
func (c *Cache[T]) Refresh() {
	if c.consulted == c.env.Step {
		return
	}
	c.consulted = c.env.Step
	began := time.Now()
	if answered := c.reads.Ask(c.containedRead); answered != nil {
		patience := time.NewTimer(c.env.PatienceLeft)
		defer patience.Stop()
		select {
		case <-answered:
		case <-patience.C:
		}
		c.env.PatienceLeft -= time.Since(began)
	}
	c.last = c.reads.Latest()
	if elapsed, _ := c.reads.Running(); elapsed > hungAfter {
		c.last.Err = fmt.Errorf("a read in %s hangs", c.dir)
	}
}

// containedRead keeps the entries that it had if read panics.
func (c *Cache[T]) containedRead() (map[string]T, error) {
	entries := c.reads.Latest().Value
	err := c.env.Contain(c.source, func() (err error) {
		entries, err = c.read()
		return err
	})
	return entries, err
}

// Needed reports whether a workload has consulted the cache in this step.
func (c *Cache[T]) Needed() bool {
	return c.consulted == c.env.Step
}

// Reading reports whether a read has yet to return.
func (c *Cache[T]) Reading() bool {
	_, running := c.reads.Running()
	return running
}

// Err is the error of the latest read.
func (c *Cache[T]) Err() error {
	return c.last.Err
}

// Status describes the files as a source of names.
func (c *Cache[T]) Status() workload.SourceStatus {
	switch err := c.last.Err; {
	case err == nil && !c.last.Time.IsZero():
		return adapter.Up
	case !c.Needed():
		return adapter.Absent("no workload needs its files")
	case err == nil:
		return adapter.Absent("its files are being read")
	case errors.Is(err, fs.ErrNotExist):
		return adapter.Down(err, "In a container, mount "+c.dir+" read-only, or set --path.rootfs.")
	case errors.Is(err, fs.ErrPermission):
		return adapter.Forbidden(err, c.dir, "let the exporter's user read "+c.dir+", or grant it CAP_DAC_READ_SEARCH.")
	default:
		return adapter.Down(err, "Check "+c.dir+" and the file system that holds it.")
	}
}
