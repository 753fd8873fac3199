// Package statsd sends the Eru gauges of every snapshot over UDP, under the Eru agent's keys.
package statsd

import (
	"context"
	"net"
	"sync"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/output/push"
	"github.com/workloadexporter/workload_exporter/workload"
)

// sink gives each endpoint a goroutine and its own pass over the snapshot, so that none can hold up another
// and no more than a datagram is ever buffered.
type sink []*endpoint

// New returns a sink that shards workloads over transfers, each a host:port. c must have workload.EruSignal on.
func New(transfers []string, c *collector.Collector, logger log.Logger) (push.Sink, error) {
	return newSink(transfers, c, net.DefaultResolver.LookupNetIP, logger)
}

func newSink(transfers []string, c *collector.Collector, lookup lookupFunc, logger log.Logger) (sink, error) {
	var s sink
	for i, transfer := range transfers {
		logger := log.With(logger, "sink", s.Name(), "endpoint", transfer)
		address, err := newAddress(transfer, lookup, logger)
		if err != nil {
			return nil, err
		}
		s = append(s, newEndpoint(address, &encoder{collector: c, shard: i, shards: len(transfers)}, logger))
	}
	return s, nil
}

func (s sink) Name() string { return "statsd" }

func (s sink) Offer(snapshot *workload.Snapshot) {
	for _, e := range s {
		e.offer(snapshot)
	}
}

func (s sink) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, e := range s {
		running.Go(func() { e.address.follow(ctx) })
		running.Go(func() { e.run(ctx) })
	}
	running.Wait()
}

func (s sink) Counts() (sent, lost uint64) {
	for _, e := range s {
		sent += e.sent.Load()
		lost += e.lost.Load()
	}
	return sent, lost
}
