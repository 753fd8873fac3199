package exporter

import (
	"context"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus"
	buildinfo "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/common/version"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/budget"
	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/output/push"
	"github.com/workloadexporter/workload_exporter/internal/output/self"
	"github.com/workloadexporter/workload_exporter/internal/output/web"
	"github.com/workloadexporter/workload_exporter/internal/program/config"
	"github.com/workloadexporter/workload_exporter/internal/program/state"
	"github.com/workloadexporter/workload_exporter/workload"
)

// stopTimeout is above what the server and the sinks allow themselves. It is for a read or a write that hangs.
const stopTimeout = 4500 * time.Millisecond

// Serve samples, serves and pushes until ctx ends or the server fails.
func Serve(ctx context.Context, c *config.Config, logger *logging.Logger) error {
	if err := c.Web.Validate(); err != nil {
		return err
	}
	c.Web.Limits = budget.Own(c.Sampler.Paths)
	tuneRuntime(c.Web.Limits.RuntimeBytes(c.Sampler.HeldFiles))
	logStart(c, logger)
	var sinks []push.Sink // It is set before the first step.
	node, err := OpenNode(ctx, c, func(snapshot *workload.Snapshot) {
		for _, sink := range sinks {
			sink.Offer(snapshot)
		}
	}, logger)
	if err != nil {
		return err
	}
	sinks, server, err := newOutputs(c, node, logger)
	if err != nil {
		node.Close()
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var jobs sync.WaitGroup
	jobs.Go(func() {
		defer node.Close()
		if c.StateFile != "" {
			defer state.Open(c.StateFile, node.restore, logger).Close()
			defer node.SaveForStop()
		}
		node.Run(ctx)
	})
	for _, sink := range sinks {
		jobs.Go(func() { sink.Run(ctx) })
	}
	served := make(chan error, 1)
	if server != nil {
		jobs.Go(func() { served <- server.Run(ctx) })
	}
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	level.Info(logger).Log("msg", "Stopping")
	stop()
	awaitStop(&jobs, logger)
	return err
}

func logStart(c *config.Config, logger log.Logger) {
	level.Info(logger).Log("msg", "Starting "+config.Program, "version", version.Version, "revision", version.GetRevision(), "step", c.Sampler.Step)
	switch {
	case c.Demo:
		level.Info(logger).Log("msg", "Serving a simulated node: none of these workloads is real")
	case c.HostnameIsContainerID:
		level.Warn(logger).Log("msg", "The hostname is a container's id, so the hostname label will change with the container",
			"hostname", c.Sampler.Hostname, "cure", "name the node with --node.hostname, or run the container with --uts=host")
	}
	for _, warning := range c.Warnings {
		level.Warn(logger).Log("msg", "Cannot use an OpenTelemetry variable", "err", warning)
	}
	if !c.Web.Enabled() {
		level.Info(logger).Log("msg", "No HTTP server, since there is no listen address")
	}
}

// newOutputs returns no server where there is no address.
func newOutputs(c *config.Config, node *Node, logger *logging.Logger) ([]push.Sink, *web.Server, error) {
	metrics := collector.New(node.Snapshot, collector.Options{Signals: c.Sampler.Signals, CounterTimestamps: c.CounterTimestamps})
	process := &self.Meter{}
	sinks, err := newSinks(c, node, metrics, process, logger)
	if err != nil || !c.Web.Enabled() {
		return sinks, nil, err
	}
	server, err := web.New(c.Web, web.Content{
		Latest: node.Snapshot, Scraped: node.Scraped, Step: c.Sampler.Step, Demo: c.Demo, Process: process, History: node.history,
		Collector: metrics, Signals: c.Collectors, Processes: node.processes, Postmortems: node.postmortems,
		Own: []prometheus.Collector{buildinfo.NewCollector(config.Program), logger.Messages, sinkCollector(sinks)},
	}, logger)
	return sinks, server, err
}

func awaitStop(jobs *sync.WaitGroup, logger log.Logger) {
	stopped := make(chan struct{})
	go func() {
		jobs.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(stopTimeout):
		level.Warn(logger).Log("msg", "Gave up waiting for a read or a write that hangs")
	}
}
