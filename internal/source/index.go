package source

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
)

// hungAfter is when a read that has not returned counts as a fault.
const hungAfter = 2 * time.Second

// An index is what a runtime's files say, by key. They are read beside the step, since FUSE and NFS can hang:
// a step waits a moment for fresh contents, then goes on with the last. An index that nobody consults reads nothing.
type index[T any] struct {
	env *env
	// source and dir are for messages.
	source, dir string
	// read runs in a goroutine of its own, one at a time. Nothing may change a map that it has returned.
	read func() (map[string]T, error)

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

func (x *index[T]) get(key string) (T, bool) {
	x.refresh()
	value, ok := x.last.entries[key]
	return value, ok
}

// refresh reads the files, once a step at most.
func (x *index[T]) refresh() {
	if x.consulted == x.env.step {
		return
	}
	x.consulted = x.env.step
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
		r.err = x.env.contain(x.source, func() (err error) {
			r.entries, err = x.read()
			return err
		})
		result <- r
	}()
	patience := time.NewTimer(x.env.patienceLeft)
	defer patience.Stop()
	select {
	case x.last = <-result:
		x.inFlight = nil
	case <-patience.C:
	}
	x.env.patienceLeft -= time.Since(x.began)
}

// needed reports whether a workload has consulted the index in this step.
func (x *index[T]) needed() bool {
	return x.consulted == x.env.step
}

func (x *index[T]) status() workload.SourceStatus {
	switch err := x.last.err; {
	case err == nil && x.last.done:
		return up
	case !x.needed():
		return absent("no workload needs its files")
	case err == nil:
		return absent("its files are being read")
	case errors.Is(err, fs.ErrNotExist):
		return down(err, "In a container, mount "+x.dir+" read-only, or set --path.rootfs.")
	case errors.Is(err, fs.ErrPermission):
		return down(err, "Let the exporter's user read "+x.dir+", or grant it CAP_DAC_READ_SEARCH.")
	default:
		return down(err, "Check "+x.dir+" and the file system that holds it.")
	}
}
