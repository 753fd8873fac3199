// Package need says which collectors are on, so that a phase can leave out what none of them needs.
package need

import "fmt"

// Collectors is a set of collectors.
type Collectors uint32

// The collectors.
const (
	Eru Collectors = 1 << iota
	Info
	CPU
	Memory
	Pressure
	PIDs
	Network
	IO
	Lifecycle
	Watermarks
	Node
	Histograms
	CAdvisor
	Exporter
	State
	Groups
	Rest
	Descriptors
	TCP
	Disk
	Timers
	// Parents is a part of CAdvisor that has a switch of its own, and no name.
	Parents
)

// ByName has every collector.
var ByName = map[string]Collectors{
	"eru": Eru, "info": Info, "cpu": CPU, "memory": Memory, "pressure": Pressure, "pids": PIDs, "network": Network, "io": IO,
	"lifecycle": Lifecycle, "watermarks": Watermarks, "node": Node, "histograms": Histograms, "cadvisor": CAdvisor, "exporter": Exporter,
	"state": State, "groups": Groups, "rest": Rest, "descriptors": Descriptors, "tcp": TCP, "disk": Disk, "timers": Timers,
}

// Who needs the things that more than one phase deals with.
const (
	AppCPU    = Lifecycle | Rest
	CPUQuota  = Eru | CPU | Node | CAdvisor
	StartTime = Info | CAdvisor
	NICs      = Eru | Network | CAdvisor
	Namespace = NICs | Info | TCP
)

// Parse returns the set of the named collectors.
func Parse[Name ~string](names []Name) (Collectors, error) {
	var on Collectors
	for _, name := range names {
		collector, known := ByName[string(name)]
		if !known {
			return 0, fmt.Errorf("unknown collector %q", name)
		}
		on |= collector
	}
	return on, nil
}

// Any reports whether any of some is in the set.
func (c Collectors) Any(some Collectors) bool {
	return c&some != 0
}
