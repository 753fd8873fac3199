// Package check tells an operator what the exporter can measure with some settings, and how to cure what it cannot.
//
// check.go takes the steps, gaps.go and logged.go find what is missing, and report.go words it. service.go runs a
// check as the systemd service, whose process identity.go copies.
package check

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/program/config"
	"github.com/workloadexporter/workload_exporter/internal/program/exporter"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	// pause is the time between steps. The second has rates, and the names that came late.
	pause = time.Second
	// maxPauses is how long a busy daemon has for its first answer.
	maxPauses = 30
)

// findings are what a check has seen.
type findings struct {
	config   *config.Config
	snapshot *workload.Snapshot
	// webErr is the first fault in the web config, its certificates or the key file.
	webErr error
	// subtree says that the cgroup root is not the kernel's own, but some cgroup below it.
	subtree bool
	// besideService says that the service runs on this node, and that this check is not made as it.
	besideService bool
	fileGaps      []gap
	// heldBack are the label keys that --workload.label-include does not allow.
	heldBack []string
}

// Run writes a report to out, and returns an error if workloads cannot be measured. It opens no port, sends no
// metric and leaves the state file alone.
func Run(ctx context.Context, c *config.Config, out io.Writer) error {
	var logged gapLog
	var heldBack labelKeys
	c.Source.Labels.OnHeldBack = heldBack.add
	c.Source.Checking = true
	node, err := exporter.OpenNode(ctx, c, nil, &logged)
	if err != nil {
		return err
	}
	defer node.Close()
	snapshot, err := observe(ctx, node.Step)
	if err != nil {
		return err
	}

	f := findings{config: c, snapshot: snapshot, webErr: c.Web.Validate(), subtree: !c.Demo && isSubtree(c.Sampler.Paths.Cgroup)}
	f.fileGaps, f.besideService = logged.all(), !c.Demo && isBesideService(c.Sampler.Paths.Cgroup)
	f.heldBack = heldBack.sorted()
	if err := f.write(out); err != nil {
		return err
	}
	return f.verdict()
}

// observe takes two steps, and more while a daemon has neither answered nor failed.
func observe(ctx context.Context, step func() *workload.Snapshot) (*workload.Snapshot, error) {
	snapshot := step()
	for range maxPauses {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, errors.New("interrupted")
		}
		snapshot = step()
		if !slices.ContainsFunc(snapshot.Sources, adapter.IsUnanswered) {
			break
		}
	}
	return snapshot, nil
}

// isSubtree goes by cgroup.type, which every cgroup has but the kernel's root.
func isSubtree(root string) bool {
	_, err := os.Stat(filepath.Join(root, "cgroup.type"))
	return err == nil
}

// confined reports that the exporter sees only its own container. A subtree with workloads in it is a nested node.
func (f findings) confined() bool {
	return f.subtree && len(f.snapshot.Workloads) == 0
}

// verdict is nil for a node that has no workload yet, since those that start will be measured.
func (f findings) verdict() error {
	workloads := f.snapshot.Workloads
	switch {
	case !f.snapshot.Node.CgroupV2:
		return errors.New("workloads cannot be measured without cgroup v2")
	case f.confined():
		return errors.New("workloads cannot be measured without the host's cgroups")
	case len(workloads) > 0 && !slices.ContainsFunc(workloads, isReadable):
		return errors.New("workloads cannot be measured: the cpu and memory of none can be read")
	case f.webErr != nil:
		return errors.New("the exporter would not start with these settings")
	}
	return nil
}

// isReadable takes values that are unknown with no gap to be those of collectors that are off.
func isReadable(w workload.Workload) bool {
	return w.CPU.Usage.OK || w.Memory.Current.OK || !slices.ContainsFunc(w.Gaps, func(g workload.Gap) bool {
		return g.Subject == workload.CgroupSubject || g.Subject == workload.CPUSubject || g.Subject == workload.MemorySubject
	})
}
