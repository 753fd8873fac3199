package workload

import (
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// maxNICs bounds what a workload can cost by making interfaces.
	maxNICs = 256
	// maxHostNICs is for the host's namespace, which has one for each container and VM.
	maxHostNICs = 32768
)

// hostNICs is PID 1's net/dev, read at most once a step.
type hostNICs struct {
	readAt     uint64
	at         procfs.Maybe[time.Duration]
	interfaces []procfs.Interface
	err        error
}

// readNetwork sets the start time, network and interfaces of every running workload.
func (s *Sampler) readNetwork() {
	if s.needs.has(needStartTime|needNamespace) && s.node.hostNamespace.OK {
		s.findProcesses()
	}
	owners := map[uint64]*track{}
	for _, t := range s.running {
		if p := &t.presence; s.needs.has(needStartTime) {
			if !p.startTime.OK {
				p.startTime = s.startDate(p.started)
			}
			t.workload.StartTime = p.startTime
		}
		if !s.needs.has(needNamespace) {
			continue
		}
		if s.locate(t); t.network.shareable {
			if rival := owners[t.network.namespace]; rival == nil || ownsBefore(t, rival) {
				owners[t.network.namespace] = t
			}
		}
	}
	for _, t := range s.running {
		if owner := owners[t.network.namespace]; t.network.shareable && owner != t {
			t.workload.Network = owner.target.ID
			t.problems.add(NetworkSubject, sharedNamespace)
		} else if t.workload.Network == OwnNetwork && s.needs.has(needNICs) {
			s.readNICs(t)
		}
	}
}

// A location is where a workload's counters are in this step. With no pid they are the host's.
type location struct {
	process
	// shareable says that it is a whole namespace, which only one workload may report.
	shareable bool
}

// locate sets t.network, and the workload's Network as it is unless another owns the namespace.
func (s *Sampler) locate(t *track) {
	a := &t.target.Attachment
	narrowed := len(a.Interfaces) > 0
	t.network = location{}
	switch {
	case a.Unbooted:
		t.problems.add(NetworkSubject, notBooted)
		return
	case a.PID == 0 && narrowed:
		t.workload.Network = OwnNetwork
		return
	case !s.node.hostNamespace.OK:
		t.problems.add(NetworkSubject, processesHidden)
		return
	case a.PID != 0:
		if t.network.process = s.givenProcess(t); t.network.pid == 0 {
			t.problems.add(NetworkSubject, givenProcessGone)
			return
		}
	default:
		// At the first miss the workload is most likely just starting or ending.
		if t.network.process = t.presence.own; t.network.pid == 0 && t.presence.misses > 1 {
			t.problems.add(NetworkSubject, noProcess)
			return
		} else if t.network.pid == 0 {
			t.problems.add(NetworkSubject, processMissed)
			return
		}
	}
	t.current.network.namespace = t.network.namespace
	if !narrowed && t.network.namespace == s.node.hostNamespace.Value {
		t.workload.Network = HostNetwork
		t.problems.add(NetworkSubject, hostNamespace)
		return
	}
	t.workload.Network, t.network.shareable = OwnNetwork, !narrowed
}

// ownsBefore prefers a pod's sandbox, then the oldest. Between equals the one already chosen stays.
func ownsBefore(t, rival *track) bool {
	if t.target.Sandbox != rival.target.Sandbox {
		return t.target.Sandbox
	}
	return earlier(t.presence.started, rival.presence.started)
}

func (s *Sampler) readNICs(t *track) {
	a := &t.target.Attachment
	var interfaces []procfs.Interface
	var err error
	switch {
	case t.network.pid == 0:
		interfaces, t.current.network.at, err = s.readHostInterfaces(a.Interfaces)
	case t.network.namespace == s.node.hostNamespace.Value:
		interfaces, t.current.network.at, err = s.readHostNetDev()
	default:
		interfaces, t.current.network.at, err = s.readNetDev(t.network.process)
	}
	t.problems.add(NetworkSubject, err)

	if len(a.Interfaces) > 0 {
		if interfaces = narrow(interfaces, a.Interfaces); err == nil && len(interfaces) < len(a.Interfaces) {
			t.problems.add(NetworkSubject, noInterface)
		}
	}
	t.workload.NICReadTime = s.wallTime(t.current.network.at)
	t.workload.NICs = make([]NIC, len(interfaces))
	for i, in := range interfaces {
		if a.Mirrored {
			in.Received, in.Sent = in.Sent, in.Received
		}
		t.workload.NICs[i] = NIC{Name: in.Name, Total: in.Traffic}
	}
}

func (s *Sampler) readNetDev(p process) ([]procfs.Interface, procfs.Maybe[time.Duration], error) {
	var dev procfs.NetDev
	var err error
	at := s.clock.timed(s.config.Step, func() { dev, err = s.fs.NetDev(p.pid, maxNICs, s.nicBuf) })
	if absent(err) || dev.Namespace != p.namespace && dev.Namespace != 0 {
		return nil, at, processMissed
	}
	s.nicBuf = dev.Interfaces
	return dev.Interfaces, at, err
}

func (s *Sampler) readHostNetDev() ([]procfs.Interface, procfs.Maybe[time.Duration], error) {
	host := &s.hostNICs
	if !s.node.hostNamespace.OK {
		return nil, host.at, processesHidden
	}
	if host.readAt != s.step {
		var dev procfs.NetDev
		host.at = s.clock.timed(s.config.Step, func() { dev, host.err = s.fs.NetDev(1, maxHostNICs, host.interfaces) })
		host.readAt, host.interfaces = s.step, dev.Interfaces
	}
	return host.interfaces, host.at, host.err
}

// readHostInterfaces tries sysfs, and PID 1's net/dev if any of them is not there.
func (s *Sampler) readHostInterfaces(names []string) ([]procfs.Interface, procfs.Maybe[time.Duration], error) {
	var firstErr error
	at := s.clock.timed(s.config.Step, func() {
		s.nicBuf, firstErr = s.nicBuf[:0], nil
		for _, name := range names {
			if in, err := s.fs.HostInterface(name); err == nil {
				s.nicBuf = append(s.nicBuf, in)
			} else if firstErr == nil {
				firstErr = err
			}
		}
	})
	if absent(firstErr) {
		if interfaces, at, err := s.readHostNetDev(); len(interfaces) > 0 || len(s.nicBuf) == 0 {
			return interfaces, at, err
		}
	}
	slices.SortFunc(s.nicBuf, byName)
	return s.nicBuf, at, firstErr
}

// narrow picks some interfaces out of many, keeping the order of their names.
func narrow(interfaces []procfs.Interface, names []string) []procfs.Interface {
	var picked []procfs.Interface
	for _, name := range names {
		if i, found := slices.BinarySearchFunc(interfaces, procfs.Interface{Name: name}, byName); found {
			picked = append(picked, interfaces[i])
		}
	}
	slices.SortFunc(picked, byName)
	return slices.Compact(picked)
}

func byName(a, b procfs.Interface) int {
	return strings.Compare(a.Name, b.Name)
}
