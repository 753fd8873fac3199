package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/budget"
	"github.com/workloadexporter/workload_exporter/workload"
)

// What a reply holds while it is written. TestAReplyHoldsNoMoreThanItIsCharged keeps these true.
const (
	// pipelineBytes is for the compressor and the buffers around it.
	pipelineBytes = 3 << 19
	// rowBytes is for a workload or an app in a snapshot that later steps have replaced, and for its values in /state.
	rowBytes = 5 << 10
	// seriesBytes is for one series of the family that is being encoded, without the text of its labels.
	seriesBytes = 640
)

// replyBytes estimates the most memory that one reply about the snapshot, which may be nil, holds at a time.
func replyBytes(snapshot *workload.Snapshot) uint64 {
	total := pipelineBytes
	if snapshot == nil {
		return uint64(total)
	}
	for i := range snapshot.Workloads {
		w := &snapshot.Workloads[i]
		labels := len(snapshot.Node.Hostname) + len(w.ID) + len(w.Namespace) + len(w.Pod) + len(w.Appname) + len(w.Entrypoint) + len(w.Cgroup) + len(w.Name) + len(w.Image)
		for _, label := range w.Labels {
			labels += len(label.Key) + len(label.Value)
		}
		// The largest family has a series for each direction of an interface or a device, or for each resource.
		series := max(4, 2*len(w.NICs), 2*len(w.Devices))
		total += rowBytes + series*(seriesBytes+labels)
	}
	// An app that still has a workload is covered by it.
	return uint64(total + (max(0, len(snapshot.Apps)-len(snapshot.Workloads))+len(snapshot.Inactive))*rowBytes)
}

// admission bounds the replies with data that are in flight.
type admission struct {
	// memory has the replies' share of the memory limit.
	memory *queue
	// leastCost keeps the replies to half of the connections, however small they are.
	leastCost uint64
	// requests has an element for each reply, up to --web.max-requests.
	requests chan struct{}
}

func newAdmission(limits budget.Limits, maxRequests int) admission {
	return admission{
		// The last quarter of the connections is for the probes, and for turning requests away.
		memory:    &queue{capacity: limits.ReplyBytes(), room: limits.Connections() * 3 / 4},
		leastCost: limits.ReplyBytes() / uint64(limits.Connections()/2),
		requests:  make(chan struct{}, maxRequests),
	}
}

// admit serves a request for data if there is room for its reply, and refuses it if not.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
	a := &s.admission
	cost := max(a.leastCost, replyBytes(s.content.Latest()))
	if !a.memory.enter(r.Context(), cost) {
		s.meter.refusedRequests.Inc()
		refuseForNow(w, "as many replies are in flight as the exporter's limits on memory and descriptors allow")
		return
	}
	defer a.memory.leave(cost)
	select {
	case a.requests <- struct{}{}:
		defer func() { <-a.requests }()
	default:
		s.meter.refusedRequests.Inc()
		refuseForNow(w, fmt.Sprintf("%d requests are in flight, which is all that --web.max-requests allows", cap(a.requests)))
		return
	}
	serve(&stallGuard{ResponseWriter: w, client: socketOf(r), wanted: a.memory.contended}, r)
}

// A stallGuard breaks with a client that has stopped reading: after stallTimeout, or after yieldTimeout if
// another request wants its place.
type stallGuard struct {
	http.ResponseWriter
	client socket
	wanted func() bool
}

func (w *stallGuard) Write(p []byte) (int, error) {
	written := make(chan struct{})
	defer close(written)
	defer time.AfterFunc(yieldTimeout, func() { w.watchStall(written) }).Stop()
	return w.ResponseWriter.Write(p)
}

func (w *stallGuard) watchStall(written <-chan struct{}) {
	const interval = 100 * time.Millisecond
	for stalled := yieldTimeout; stalled < stallTimeout && !w.wanted(); stalled += interval {
		select {
		case <-written:
			return
		case <-time.After(interval):
		}
	}
	w.client.reset()
}

// Unwrap lets an http.ResponseController reach the connection.
func (w *stallGuard) Unwrap() http.ResponseWriter {
	return w.ResponseWriter
}
