// Package push defines the outputs that send snapshots somewhere instead of waiting for a scrape.
package push

import (
	"context"

	"github.com/workloadexporter/workload_exporter/workload"
)

// A Sink sends snapshots on. Its methods may be called from different goroutines.
type Sink interface {
	// Name is the sink's label in the exporter's own metrics.
	Name() string
	// Offer hands over a new snapshot. It never waits for the network.
	Offer(*workload.Snapshot)
	// Run sends until ctx ends, and then flushes for two seconds at most.
	Run(ctx context.Context)
	// Counts are totals since the start: of samples for statsd, of exports for OTLP.
	Counts() (sent, lost uint64)
}
