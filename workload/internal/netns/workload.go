// Package netns finds each workload's processes, decides who owns a network namespace, and reads its interfaces.
package netns

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// A Finder does that for all workloads of a step together.
type Finder struct {
	reader *read.Reader
	host   hostNICs
	buf    []procfs.Interface
}

// NewFinder returns a Finder that reads through reader.
func NewFinder(reader *read.Reader) *Finder {
	return &Finder{reader: reader}
}

// Attachment has the fields of the public type of that name, which says what they mean.
type Attachment struct {
	PID        int
	PIDTime    time.Time
	Payload    string
	Interfaces []string
	Mirrored   bool
	Macvtaps   []string
	Sandbox    bool
	Unbooted   bool
}

// A Workload is what the Finder keeps of one between steps.
type Workload struct {
	Network
	id, cgroup string
	attachment *Attachment
	missing    *gaps.List

	presence presence
	location location
	ahead    netDevRead
}

// Network is what a step has found for a workload.
type Network struct {
	// StartTime is when the oldest process started, in seconds since 1970.
	StartTime procfs.Maybe[float64]
	// Owner is Own, Host, or the id of the workload that reports the namespace. Empty: unknown.
	Owner string
	// Namespace is zero when unknown.
	Namespace uint64
	// Interfaces are in the order of their names, and are overwritten by the next step.
	Interfaces []procfs.Interface
	// At is the uptime at which they were read, and Time the same as a date.
	At   procfs.Maybe[time.Duration]
	Time time.Time
}

// Values of Network.Owner that are no workload's id.
const (
	Own  = "own"
	Host = "host"
)

// Attach says who and where the workload is. It reports whether its counters are now others than before.
func (w *Workload) Attach(id, cgroup string, a *Attachment, missing *gaps.List) (moved bool) {
	moved = w.attachment != nil && !sameCounters(w.attachment, a)
	if moved {
		w.presence.own, w.presence.given = process{}, givenProcess{}
	}
	w.id, w.cgroup, w.attachment, w.missing = id, cgroup, a, missing
	return moved
}

func sameCounters(a, b *Attachment) bool {
	return a.PID == b.PID && a.Payload == b.Payload && a.Mirrored == b.Mirrored &&
		(len(a.Interfaces) == 0) == (len(b.Interfaces) == 0)
}

// Stopped forgets the workload's processes.
func (w *Workload) Stopped() {
	w.presence = presence{}
}

// Save writes its part of a saved workload.
func (w *Workload) Save(to *saved.Workload) {
	a := w.attachment
	to.Started, to.StartTime = saved.Pointer(w.presence.started), saved.Pointer(w.presence.startTime)
	to.Attachment = saved.Attachment{
		PID: a.PID, Payload: saved.Text(a.Payload), Mirrored: a.Mirrored,
		Interfaces: saved.Convert(a.Interfaces, func(name string) saved.Text { return saved.Text(name) }),
	}
}

// Restore takes over its part of a saved workload, and returns the attachment that it had.
func (w *Workload) Restore(from *saved.Workload, since saved.Downtime) Attachment {
	if since.SameBoot {
		w.presence.started, w.presence.startTime = saved.Maybe(from.Started), saved.Maybe(from.StartTime)
	}
	a := &from.Attachment
	return Attachment{
		PID: a.PID, Payload: string(a.Payload), Mirrored: a.Mirrored,
		Interfaces: saved.Convert(a.Interfaces, func(name saved.Text) string { return string(name) }),
	}
}
