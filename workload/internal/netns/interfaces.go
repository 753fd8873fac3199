package netns

import (
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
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

func (f *Finder) readNICs(w *Workload) {
	a := w.attachment
	var interfaces []procfs.Interface
	var err error
	switch {
	case w.location.pid == 0:
		interfaces, w.At, err = f.readHostInterfaces(a.Interfaces)
	case w.location.namespace == f.reader.Node.HostNamespace.Value:
		interfaces, w.At, err = f.HostInterfaces()
	case w.ahead.step == f.reader.Step.Number && w.ahead.of == w.location.process:
		interfaces, w.At = w.ahead.interfaces, w.ahead.at
	default:
		var dev procfs.NetDev
		dev, w.At, err = f.readNetDev(w.location.process)
		interfaces = dev.Interfaces
	}
	w.missing.Add(gaps.Network, err)

	if len(a.Interfaces) > 0 {
		interfaces = narrow(interfaces, a.Interfaces)
		if err == nil && len(interfaces) < len(a.Interfaces) {
			w.missing.Add(gaps.Network, noInterface)
		}
	}
	w.Time = f.reader.Clock.Date(f.reader.Step, w.At)
	for _, in := range interfaces {
		if a.Mirrored && !slices.Contains(a.Macvtaps, in.Name) {
			in.Received, in.Sent = in.Sent, in.Received
		}
		w.Interfaces = append(w.Interfaces, in)
	}
}

// A netDevRead is a process's net/dev as one step has read it.
type netDevRead struct {
	step       uint64
	of         process
	at         procfs.Maybe[time.Duration]
	interfaces []procfs.Interface
}

// readAhead reads the interfaces of a workload that reported those of its own process at the last step, and reports
// whether that process is unchanged. The file names its namespace, and looking it up is most of its cost.
func (f *Finder) readAhead(w *Workload) bool {
	own := w.presence.own
	if !f.reader.On.Any(need.NICs) || w.Owner != Own || !w.location.shareable || w.location.process != own {
		return false
	}
	dev, at, err := f.readNetDev(own)
	if err != nil {
		return false
	}
	if !dev.Start.OK {
		dev.Start, _ = f.reader.FS.ProcessStart(own.pid)
	}
	if dev.Start != own.started {
		return false
	}
	w.ahead = netDevRead{step: f.reader.Step.Number, of: own, at: at, interfaces: append(w.ahead.interfaces[:0], dev.Interfaces...)}
	return true
}

func (f *Finder) readNetDev(p process) (procfs.NetDev, procfs.Maybe[time.Duration], error) {
	var dev procfs.NetDev
	var err error
	at := f.reader.Timed(func() { dev, err = f.reader.FS.NetDev(p.pid, maxNICs, f.buf) })
	if gaps.Absent(err) || dev.Namespace != p.namespace && dev.Namespace != 0 {
		return procfs.NetDev{}, at, processMissed
	}
	f.buf = dev.Interfaces
	return dev, at, err
}

// HostInterfaces returns those of the host's namespace, which the next step overwrites, and when they were read.
func (f *Finder) HostInterfaces() ([]procfs.Interface, procfs.Maybe[time.Duration], error) {
	host := &f.host
	if !f.reader.Node.HostNamespace.OK {
		return nil, host.at, read.ProcessesHidden
	}
	if host.readAt != f.reader.Step.Number {
		var dev procfs.NetDev
		host.at = f.reader.Timed(func() { dev, host.err = f.reader.FS.NetDev(1, maxHostNICs, host.interfaces) })
		host.readAt, host.interfaces = f.reader.Step.Number, dev.Interfaces
	}
	return host.interfaces, host.at, host.err
}

// readHostInterfaces tries sysfs, and PID 1's net/dev if any of them is not there.
func (f *Finder) readHostInterfaces(names []string) ([]procfs.Interface, procfs.Maybe[time.Duration], error) {
	var firstErr error
	at := f.reader.Timed(func() {
		f.buf, firstErr = f.buf[:0], nil
		for _, name := range names {
			if in, err := f.reader.FS.HostInterface(name); err == nil {
				f.buf = append(f.buf, in)
			} else if firstErr == nil {
				firstErr = err
			}
		}
	})
	if gaps.Absent(firstErr) {
		if interfaces, at, err := f.HostInterfaces(); len(interfaces) > 0 || len(f.buf) == 0 {
			return interfaces, at, err
		}
	}
	slices.SortFunc(f.buf, byName)
	return f.buf, at, firstErr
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
