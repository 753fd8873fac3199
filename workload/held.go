package workload

import "github.com/workloadexporter/workload_exporter/internal/budget"

// heldFileAllowance lowers Config.HeldFiles to what the process's limits on descriptors and memory allow.
func heldFileAllowance(config Config) int {
	if config.HeldFiles <= 0 {
		return 0
	}
	return budget.Own(config.Paths).HeldFiles(config.HeldFiles)
}
