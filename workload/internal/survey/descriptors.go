package survey

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
)

var (
	descriptorsHidden = &gaps.Cause{
		Reason: "The descriptors of another user's processes cannot be counted",
		Cure:   "It takes Linux 6.2, or else CAP_DAC_READ_SEARCH",
		Level:  gaps.Hint, Once: gaps.PerNode,
	}
	socketsHidden = &gaps.Cause{
		Reason: "Which descriptors of another user's processes are sockets cannot be seen, so there is no container_sockets",
		Cure:   "It takes CAP_DAC_READ_SEARCH and CAP_SYS_PTRACE",
		Level:  gaps.Hint, Once: gaps.PerNode,
	}
)

// Descriptors has the fields of the public type of that name, which says what they mean.
type Descriptors struct {
	Processes            uint64
	Open, Sockets, Limit procfs.Maybe[uint64]
	Ratio                procfs.Maybe[float64]
}

// NewDescriptors returns a Survey of the workloads' processes. Telling sockets apart costs a call for each descriptor.
func NewDescriptors(paths procfs.Paths, sockets bool) *Survey[Descriptors] {
	count := func(ctx context.Context, files *procfs.FS, workloads []Workload) (results[Descriptors], error) {
		cgroups := make([]string, len(workloads))
		for i, w := range workloads {
			cgroups[i] = w.Cgroup
		}
		// Unlike cgroup.procs, this also works from inside a pid namespace.
		pids, err := files.ScanProcesses(cgroups)
		if err != nil {
			return nil, err
		}
		found := make(results[Descriptors], len(workloads))
		for _, w := range workloads {
			t := tally{files: files, withSockets: sockets}
			for _, pid := range pids[w.Cgroup] {
				if err := ctx.Err(); err != nil {
					return nil, err
				}
				t.add(pid, pid == w.OldestPID)
			}
			found[w.Key] = t.result()
		}
		return found, nil
	}
	return &Survey[Descriptors]{fs: procfs.New(paths, 0), count: count}
}

// A tally adds up the processes of one workload. A sum that lacks one of them is unknown, and has an error.
type tally struct {
	files       *procfs.FS
	withSockets bool

	processes, open, sockets      uint64
	ratio                         procfs.Maybe[float64]
	oldestLimit                   procfs.Maybe[uint64]
	openErr, limitErr, socketsErr error
}

func (t *tally) add(pid int, oldest bool) {
	open, openErr := t.files.OpenFiles(pid)
	limit, limitErr := t.files.OpenFilesLimit(pid)
	if gaps.Absent(openErr) || gaps.Absent(limitErr) || open.Value == 0 && t.ended(pid) {
		return
	}
	t.processes, t.open = t.processes+1, t.open+open.Value
	t.openErr, t.limitErr = cmp.Or(t.openErr, openErr), cmp.Or(t.limitErr, limitErr)
	if oldest {
		t.oldestLimit = limit
	}
	// A sandbox, such as sshd's, sets the limit below what the process has open. That is no shortage.
	if limit.Value > 0 && open.Value <= limit.Value {
		t.ratio = procfs.Some(max(t.ratio.Value, float64(open.Value)/float64(limit.Value)))
	}
	if t.withSockets && t.socketsErr == nil {
		sockets, err := t.files.OpenSockets(pid)
		t.sockets += sockets.Value
		if !gaps.Absent(err) {
			t.socketsErr = err
		}
	}
}

// ended is true for a zombie too, which stays in its cgroup but has no namespace.
func (t *tally) ended(pid int) bool {
	_, err := t.files.Namespace(pid)
	return gaps.Absent(err)
}

func (t *tally) result() result[Descriptors] {
	if t.processes == 0 {
		return result[Descriptors]{} // It has ended since the step.
	}
	d := &Descriptors{Processes: t.processes, Limit: t.oldestLimit}
	if t.openErr == nil {
		d.Open = procfs.Some(t.open)
	}
	if t.openErr == nil && t.limitErr == nil {
		d.Ratio = t.ratio
	}
	if t.withSockets && t.socketsErr == nil {
		d.Sockets = procfs.Some(t.sockets)
	}
	return result[Descriptors]{d, cmp.Or(ifDenied(t.openErr, descriptorsHidden), t.limitErr, ifDenied(t.socketsErr, socketsHidden))}
}

func ifDenied(err error, cause *gaps.Cause) error {
	if errors.Is(err, fs.ErrPermission) {
		return cause
	}
	return err
}
