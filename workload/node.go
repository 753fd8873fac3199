package workload

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// nodeReading is what one step has read of the node, once for all workloads.
type nodeReading struct {
	cgroupV2    bool
	controllers []string
	psi         bool
	stat        procfs.Stat
	statAt      procfs.Maybe[time.Duration]
	// hostNamespace is unknown where the node's processes cannot be seen.
	hostNamespace procfs.Maybe[uint64]
	problems      problems
}

func (n *nodeReading) has(controller string) bool {
	return slices.Contains(n.controllers, controller)
}

func (s *Sampler) readControllers() {
	n := &s.node
	n.problems.reset()
	switch controllers, err := s.fs.Controllers(); {
	case err == nil:
		n.cgroupV2, n.controllers = true, controllers
	case errors.Is(err, fs.ErrNotExist):
		n.cgroupV2, n.controllers = false, nil
		n.problems.add(NodeSubject, noCgroupV2)
	default:
		n.problems.add(NodeSubject, err)
	}
}

// readNode follows readControllers.
func (s *Sampler) readNode() Node {
	n := &s.node
	node := Node{Hostname: s.config.Hostname}
	if n.cgroupV2 && s.step == 1 {
		n.psi = s.fs.PressureOffered() // It is settled at boot.
	}
	if s.needs.has(needNodeStat) {
		var err error
		n.statAt = s.clock.timed(s.config.Step, func() { n.stat, err = s.fs.Stat() })
		n.problems.add(NodeSubject, err)
	}
	if s.needs.has(needNodeMemory) {
		node.MemoryBytes = note(&n.problems, NodeSubject, s.fs.MemoryTotal)
	}
	if n.cgroupV2 {
		namespace, err := s.fs.HostNamespace()
		n.hostNamespace = procfs.Maybe[uint64]{Value: namespace, OK: err == nil}
		if err != nil && s.needs.has(needNamespace|needStartTime) {
			n.problems.add(NetworkSubject, processesHidden)
		}
	}

	node.CgroupV2, node.Controllers, node.PSI = n.cgroupV2, n.controllers, n.psi
	node.CPUs, node.ProcessesVisible = n.stat.CPUs, n.hostNamespace.OK
	node.Gaps = s.problems.settle(&n.problems, nil, n)
	return node
}
