package collector

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// cadvisorRows have cAdvisor's names and meanings, for dashboards and rules that were written for it. Each subject
// has a file cadvisor_SUBJECT.go.
func cadvisorRows() []row {
	return slices.Concat(
		cadvisorMachineRows(), cadvisorCPURows(), cadvisorMemoryRows(), cadvisorPressureRows(), cadvisorIORows(),
		cadvisorDiskRows(), cadvisorSpaceRows(), cadvisorNetworkRows(), cadvisorProcessRows(), cadvisorLimitRows(), cadvisorLifeRows())
}

// cadvisorCgroups feeds a row with all that cAdvisor would call a container.
func cadvisorCgroups(emit func(*emitter, *workload.Workload)) []feed {
	return slices.Concat(cadvisorWorkloads.each(emit), cadvisorParents.each(emit))
}

// limitOrZero says "no limit" as cAdvisor does.
func (e *emitter) limitOrZero(m procfs.Maybe[uint64]) {
	if m.Value == procfs.Unlimited {
		m.Value = 0
	}
	e.count(m)
}
