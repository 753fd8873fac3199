// Package exporter wires the sampler to its source and its outputs.
package exporter

import (
	"context"
	"errors"
	"os"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/output/history"
	"github.com/workloadexporter/workload_exporter/internal/output/postmortem"
	"github.com/workloadexporter/workload_exporter/internal/output/processes"
	"github.com/workloadexporter/workload_exporter/internal/program/config"
	"github.com/workloadexporter/workload_exporter/internal/program/demo"
	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A Node is a sampler over this machine's workloads, or over the demo's.
type Node struct {
	*workload.Sampler
	processes   processes.Config
	history     *history.Store
	postmortems *postmortem.Store
	closeSource func()
}

// OpenNode starts the source of names and builds the sampler. It takes no step, opens no port, sends no metric and
// leaves the state file alone. Without onStep, it keeps no past either.
func OpenNode(ctx context.Context, c *config.Config, onStep func(*workload.Snapshot), logger log.Logger) (*Node, error) {
	sampling := c.Sampler
	sampling.OnStep, sampling.Logger = onStep, logger
	node := &Node{}
	if c.RecordFacts != "" {
		sampling.Recording = appendTo(c.RecordFacts)
	}
	if c.Demo {
		simulated, err := demo.New(c.DemoWorkloads, logger)
		if err != nil {
			return nil, err
		}
		// The demo's files move only at a step, so there is nothing to read in between.
		sampling.Paths, sampling.Source, sampling.WatermarkInterval = simulated.Paths(), simulated.Source(), 0
		sampling.FilesWritten = simulated.Written
		node.closeSource, node.processes.Refresh = simulated.Close, simulated.RefreshProcesses
	} else {
		finding := c.Source
		finding.Logger = logger
		finder := source.New(adapter.NewEnv(finding), source.Runtimes()...)
		finder.Start(ctx)
		sampling.Source, node.closeSource = finder, finder.Close
	}
	node.processes.Paths = sampling.Paths
	node.history = history.New(c.History)
	node.postmortems = postmortem.New(node.history, node.processes)
	if onStep != nil {
		sampling.BeforePublish = node.recordPast
	}
	var err error
	if node.Sampler, err = workload.NewSampler(sampling); err != nil {
		node.closeSource()
		return nil, err
	}
	node.processes.Latest = node.Snapshot
	return node, nil
}

func (n *Node) recordPast(snapshot *workload.Snapshot) workload.Records {
	n.history.Record(snapshot)
	return n.postmortems.Record(snapshot)
}

func (n *Node) restore(records workload.Records, save func(workload.Records)) error {
	n.postmortems.Restore(records)
	return n.Restore(records, save)
}

// Close releases the sampler and its source.
func (n *Node) Close() {
	n.Sampler.Close()
	n.closeSource()
}

// appendTo is a file that is opened for each write, so that it can be moved away at any time.
type appendTo string

func (name appendTo) Write(line []byte) (int, error) {
	file, err := os.OpenFile(string(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	written, err := file.Write(line)
	return written, errors.Join(err, file.Close())
}
