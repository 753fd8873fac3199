// Package trouble has the thresholds from which a workload counts as in trouble, for the metrics and the live page.
package trouble

const (
	// NearMemoryLimit is the working set's share of the effective memory limit.
	NearMemoryLimit = 0.9
	// Throttled is the share of quota periods in which the workload was throttled.
	Throttled = 0.25
	// Stalled is the share of the time in which some task waited for a resource.
	Stalled = 0.1
)
