// Package threshold has the figures from which a workload counts as in trouble. The sampler needs one of them too, and
// cannot import the rules, which import it.
package threshold

import "time"

const (
	// LowHeadroom is the headroom's share of the memory limit that binds it.
	LowHeadroom = 0.1
	// NearMemoryLimit is the working set's share of the effective memory limit, for the node's count of such workloads.
	NearMemoryLimit = 0.9
	// Throttled is the share of quota periods in which the workload was throttled.
	Throttled = 0.25
	// Stalled is the share of the time in which some task waited for a resource.
	Stalled = 0.1
	// RecentKill is how long an OOM kill counts.
	RecentKill = 15 * time.Minute
)
