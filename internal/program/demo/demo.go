// Package demo keeps a simulated node moving in a temporary directory, for the real readers to read.
package demo

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Orchestrator marks every simulated workload.
const Orchestrator = "demo"

// Node is a simulated node.
//
// It has no goroutine. Its files are brought up to date when the sampler asks for the workloads, so a reader
// never meets a half-written one. They stand still between steps: leave Config.WatermarkInterval at zero.
type Node struct {
	root    string
	machine *machine
	finder  *source.Finder
	logger  log.Logger
	// failure is the first write that failed. The ones after it are not logged.
	failure error

	// mu lets a step and RefreshProcesses take turns at the machine.
	mu     sync.Mutex
	closed bool
}

// New makes a node in a new temporary directory, on which at least so many workloads run. Close removes it.
func New(workloads int, logger log.Logger) (*Node, error) {
	root, err := os.MkdirTemp("", "workload_exporter-demo-")
	if err != nil {
		return nil, fmt.Errorf("the demo needs a writable temporary directory (set TMPDIR): %w", err)
	}
	n := &Node{root: root, logger: log.NewNopLogger()}
	n.machine = newMachine(simnode.New(root, n.fail), workloads, time.Now())
	if n.failure != nil {
		n.Close()
		return nil, fmt.Errorf("writing the demo's files: %w", n.failure)
	}
	n.logger = logger
	n.finder = source.New(adapter.NewEnv(adapter.Config{Paths: n.Paths(), Logger: logger}), n.machine.runtime())
	return n, nil
}

// Paths returns the roots of the node's kernel files.
func (n *Node) Paths() procfs.Paths {
	return n.machine.files.Paths()
}

// Source returns the node's workloads. Asking it is what moves the node on.
func (n *Node) Source() workload.Source {
	return n
}

// Discover moves the node on to the present, and finds its workloads as those of a real node are found.
func (n *Node) Discover() workload.Discovery {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.machine.catchUp()
	found := n.finder.Discover()
	found.Refusals = nil // No limit applies to the demo.
	return found
}

// Written returns the time of which the node's files tell.
func (n *Node) Written() time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.machine.began.Add(duration(n.machine.now))
}

// Close removes the node's files. Stop the sampler first.
func (n *Node) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	if err := os.RemoveAll(n.root); err != nil {
		level.Warn(n.logger).Log("msg", "Cannot remove the demo's files", "err", err)
	}
}

func (n *Node) fail(err error) {
	if n.failure == nil {
		n.failure = err
		level.Error(n.logger).Log("msg", "Cannot write the demo's files", "err", err)
	}
}
