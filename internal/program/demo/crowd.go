package demo

import (
	"fmt"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
)

const (
	leastCPUs = 8
	// One tenant in busyEvery does any work. The files of the others stand still, which keeps a large demo cheap.
	busyEvery     = 10
	tenantsPerCPU = 100
	tenantLimit   = 128 * mib
)

// addCrowd adds tenants until so many workloads always run, and gives the node room for them.
func (m *machine) addCrowd(workloads int) {
	for i := range m.roles {
		if m.roles[i].schedule.length == 0 {
			workloads--
		}
	}
	tenants := max(workloads, 0)
	for number := 1; number <= tenants; number++ {
		m.roles = append(m.roles, tenant(number))
	}
	m.cpus, m.memoryBytes = leastCPUs+tenants/tenantsPerCPU, simnode.MemoryBytes+uint64(tenants)*tenantLimit
}

func tenant(number int) role {
	name := fmt.Sprint("tenant-", number)
	return role{
		target:    container(name, name, "", "registry.example.com/hosting/site:3.2.0"),
		schedule:  schedule{elapsed: day + float64(number%hour)},
		memoryMax: tenantLimit, tasks: 3, network: name,
		load: func(now, _ float64) load {
			l := load{heap: float64(20+number*37%70) * mib, cache: 8 * mib}
			if number%busyEvery == 0 {
				busy := wave(now, float64(20+number%47), 0.8)
				l.cores, l.received, l.sent = 0.04*busy, 12*kib*busy, 90*kib*busy
			}
			return l
		},
	}
}
