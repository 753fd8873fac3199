// Package phasetest lets a phase be tested on a simulated node, without a Sampler.
package phasetest

import (
	"reflect"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

// Interval is the time between steps.
const Interval = 10 * time.Second

// Node returns a simulated node, and a reader of it whose clock moves an Interval with each step.
func Node(t *testing.T, on need.Collectors) (*simnode.Node, *read.Reader) {
	t.Helper()
	node := simnode.New(t.TempDir(), func(err error) { t.Fatal(err) })
	r := &read.Reader{FS: procfs.New(node.Paths(), 0), On: on, Interval: Interval}
	uptime := func() time.Duration { return time.Duration(r.Step.Number) * Interval }
	r.Clock = &clock.Clock{Uptime: uptime, Wall: func() time.Time { return time.Unix(simnode.BootTime, 0).Add(uptime()) }}
	return node, r
}

// Step begins the next step, and reads the node.
func Step(r *read.Reader) {
	r.BeginStep()
	r.ReadNode()
}

// Open opens a cgroup until the end of the test.
func Open(t *testing.T, r *read.Reader, cgroup string) *procfs.Cgroup {
	t.Helper()
	c, err := r.FS.Cgroup(cgroup)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// Equal fails the test unless got is want.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}
