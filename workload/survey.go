package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
	"github.com/workloadexporter/workload_exporter/workload/internal/survey"
)

// Descriptors is what a workload's processes have open. It is counted beside the step, and so is a step old or more.
type Descriptors struct {
	// Processes leaves out threads and zombies.
	Processes uint64
	// Open is the sum over them, and Sockets the part of it that is sockets. Limit is the soft limit of the oldest,
	// and may be procfs.Unlimited. Sockets and Limit take CAdvisorSignal.
	Open, Sockets, Limit procfs.Maybe[uint64]
	// Ratio is the highest share of its own soft limit that any one of them uses.
	Ratio procfs.Maybe[float64]
}

// TCP describes the network namespace that a workload reports. It is read beside the step.
type TCP struct {
	ReadTime time.Time
	Sockets  procfs.Maybe[procfs.TCPSockets]
	// Retransmits counts segments that were sent again, and ListenDrops connections that a listener dropped.
	Retransmits, ListenDrops procfs.Maybe[uint64]
}

type surveys struct {
	reader      *read.Reader
	descriptors *survey.Survey[survey.Descriptors]
	tcp         *survey.Survey[survey.TCP]
}

func newSurveys(reader *read.Reader, paths procfs.Paths) surveys {
	return surveys{reader, survey.NewDescriptors(paths, reader.On.Any(need.CAdvisor)), survey.NewTCP(paths)}
}

// on is false too where processes are hidden: those that the exporter can still see would make a wrong sum.
func (s surveys) on(collectors need.Collectors) bool {
	return s.reader.On.Any(collectors) && s.reader.Node.HostNamespace.OK
}

// step comes after the network's phase, which finds the processes.
func (s surveys) step(running []*track) {
	if !s.on(need.Descriptors | need.TCP) {
		return
	}
	workloads := make([]survey.Workload, len(running))
	for i, t := range running {
		workloads[i] = t.surveyed()
	}
	if s.on(need.Descriptors) {
		s.descriptors.Step(workloads)
	}
	if s.on(need.TCP) {
		s.tcp.Step(workloads)
	}
}

func (s surveys) descriptorsOf(t *track) *Descriptors {
	if !s.on(need.Descriptors) {
		return nil
	}
	descriptors, err := s.descriptors.Of(t.surveyed().Key)
	t.missing.Add(gaps.PIDs, err)
	return (*Descriptors)(descriptors)
}

func (s surveys) tcpOf(t *track) *TCP {
	if !s.on(need.TCP) {
		return nil
	}
	tcp, err := s.tcp.Of(t.surveyed().Key)
	t.missing.Add(gaps.Network, err)
	return (*TCP)(tcp)
}

func (s surveys) stop() {
	s.descriptors.Stop()
	s.tcp.Stop()
}

func (t *track) surveyed() survey.Workload {
	namespace, pid := t.network.WholeNamespace()
	return survey.Workload{Key: survey.Key{Cgroup: t.target.Cgroup, Inode: t.inode, Namespace: namespace}, OldestPID: t.network.OldestPID(), NamespacePID: pid}
}
