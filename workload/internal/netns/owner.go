package netns

import (
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

var (
	notBooted        = &gaps.Cause{Reason: "The VM has not booted", Level: gaps.Hint}
	givenProcessGone = &gaps.Cause{Reason: "The process named for the network namespace has ended", Level: gaps.Warning}
	noInterface      = &gaps.Cause{Reason: "A named network interface is not there", Level: gaps.Warning}
	noProcess        = &gaps.Cause{Reason: "No process of the workload can be found", Level: gaps.Warning}
	processMissed    = &gaps.Cause{Reason: "The workload's process was starting or ending"}
	hostNamespace    = &gaps.Cause{Reason: "It shares the host's network, whose traffic is not its own"}
	sharedNamespace  = &gaps.Cause{Reason: "It shares another workload's network, which is reported there"}
)

// Read sets the Network of every running workload.
func (f *Finder) Read(running []*Workload) {
	if f.reader.On.Any(need.StartTime|need.Namespace) && f.reader.Node.HostNamespace.OK {
		f.findProcesses(running)
	}
	owners := map[uint64]*Workload{}
	for _, w := range running {
		w.Network = Network{Interfaces: w.Interfaces[:0]}
		if p := &w.presence; f.reader.On.Any(need.StartTime) {
			if !p.startTime.OK {
				p.startTime = f.startDate(p.started)
			}
			w.StartTime = p.startTime
		}
		if !f.reader.On.Any(need.Namespace) {
			continue
		}
		f.locate(w)
		if w.location.shareable {
			if rival := owners[w.location.namespace]; rival == nil || ownsBefore(w, rival) {
				owners[w.location.namespace] = w
			}
		}
	}
	for _, w := range running {
		if owner := owners[w.location.namespace]; w.location.shareable && owner != w {
			w.Owner = owner.id
			w.missing.Add(gaps.Network, sharedNamespace)
		} else if w.Owner == Own && f.reader.On.Any(need.NICs) {
			f.readNICs(w)
		}
	}
}

// A location is where a workload's counters are in this step. With no pid they are the host's.
type location struct {
	process
	// shareable says that it is a whole namespace, which only one workload may report.
	shareable bool
}

// locate sets w.location, and w.Owner as it is unless another owns the namespace.
func (f *Finder) locate(w *Workload) {
	a := w.attachment
	narrowed := len(a.Interfaces) > 0
	w.location = location{}
	switch {
	case a.Unbooted:
		w.missing.Add(gaps.Network, notBooted)
		return
	case a.PID == 0 && narrowed:
		w.Owner = Own
		return
	case !f.reader.Node.HostNamespace.OK:
		w.missing.Add(gaps.Network, read.ProcessesHidden)
		return
	case a.PID != 0:
		w.location.process = f.givenProcess(w)
		if w.location.pid == 0 {
			w.missing.Add(gaps.Network, givenProcessGone)
			return
		}
	default:
		// At the first miss the workload is most likely just starting or ending.
		w.location.process = w.presence.own
		if w.location.pid == 0 && w.presence.misses > 1 {
			w.missing.Add(gaps.Network, noProcess)
			return
		} else if w.location.pid == 0 {
			w.missing.Add(gaps.Network, processMissed)
			return
		}
	}
	w.Namespace = w.location.namespace
	if !narrowed && w.location.namespace == f.reader.Node.HostNamespace.Value {
		w.Owner = Host
		w.missing.Add(gaps.Network, hostNamespace)
		return
	}
	w.Owner, w.location.shareable = Own, !narrowed
}

// ownsBefore prefers a pod's sandbox, then the oldest. Between equals the one already chosen stays.
func ownsBefore(w, rival *Workload) bool {
	if w.attachment.Sandbox != rival.attachment.Sandbox {
		return w.attachment.Sandbox
	}
	return earlier(w.presence.started, rival.presence.started)
}
