// Package survey counts what can take too long for a step: the workloads' descriptors (descriptors.go) and their TCP
// sockets (tcp.go). A step starts a pass over all workloads, and takes the results of the last one that has ended.
package survey

import (
	"context"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/poll"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
)

const (
	// restFactor keeps a survey to a tenth of the time: after a pass it rests for nine times as long.
	restFactor = 9
	// maxResultAge is how long the last results still count while a pass runs.
	maxResultAge = 2 * time.Minute
)

var tooSlow = &gaps.Cause{
	Reason: "Counting descriptors or sockets has taken over two minutes",
	Cure:   "Leave out the workload that has the most with --workload.exclude, or give the exporter more CPU",
	Level:  gaps.Warning, Once: gaps.PerNode,
}

// A Workload is what a pass needs to know of one.
type Workload struct {
	Key
	// OldestPID is zero if it is unknown.
	OldestPID int
	// NamespacePID is a process in the namespace of Key.
	NamespacePID int
}

// A Key keeps a workload from inheriting the results of an earlier one at the same path.
type Key struct {
	Cgroup string
	Inode  uint64
	// Namespace is the network namespace that the workload reports whole, or zero.
	Namespace uint64
}

// A result never changes once its pass has ended. The error explains what the value lacks.
type result[V any] struct {
	value *V
	err   error
}

type results[V any] map[Key]result[V]

type pass[V any] struct {
	results[V]
	took time.Duration
}

// A Survey repeats one kind of pass. Its methods serve one goroutine.
type Survey[V any] struct {
	// fs belongs to the pass that is running.
	fs       *procfs.FS
	count    func(context.Context, *procfs.FS, []Workload) (results[V], error)
	question poll.Question[pass[V]]
	cancel   context.CancelFunc
	current  poll.Answer[pass[V]]
}

// Step takes the results of the last pass, and starts the next if that is due.
func (s *Survey[V]) Step(workloads []Workload) {
	elapsed, running := s.question.Running()
	s.current = s.question.Latest()
	if elapsed > maxResultAge {
		s.current = poll.Answer[pass[V]]{Err: tooSlow}
	}
	if running || time.Since(s.current.Time) < restFactor*s.current.Value.took {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.question.Ask(func() (pass[V], error) {
		defer cancel()
		began := time.Now()
		found, err := s.count(ctx, s.fs, workloads)
		return pass[V]{found, time.Since(began)}, err
	})
}

// Of returns a workload's result as of the last Step, or nil. The error explains what is missing.
func (s *Survey[V]) Of(key Key) (*V, error) {
	if s.current.Err != nil {
		return nil, s.current.Err
	}
	r := s.current.Value.results[key]
	return r.value, r.err
}

// Stop ends a pass that is running, without waiting for it.
func (s *Survey[V]) Stop() {
	if s.cancel != nil {
		s.cancel()
	}
}
