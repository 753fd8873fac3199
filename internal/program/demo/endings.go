package demo

import (
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// An ending is how one run of a role ends. Its cause is the one that the sampler should find.
type ending struct {
	cause runs.Cause
	code  int
	// state is what the runtime lists the workload as until its next run. Empty: it is not listed.
	state runs.State
}

// sourceName is what the evidence calls the simulated runtime.
const sourceName = "The runtime"

const (
	segfault   = 128 + 11
	killed     = 128 + 9
	terminated = 128 + 15
)

// troubledRoles end in another way each time, so that the demo has every cause and every state.
func troubledRoles() []role {
	idle := func(_, _ float64) load { return load{cores: 0.02, heap: 40 * mib, cache: 8 * mib} }
	return []role{{
		target:   container("mailer", "mailer", "", "registry.example.com/shop/mailer:2.1.0", shopLabels...),
		schedule: schedule{elapsed: 34, length: 40, pause: 27}, load: idle, tasks: 4, network: "mailer",
		endings: []ending{
			{runs.ErrorCause, 1, runs.FailedState}, {runs.StoppedCause, terminated, runs.StoppedState},
			{runs.UnknownCause, terminated, runs.StoppedState}, {runs.OOMNodeCause, killed, runs.FailedState},
		},
	}, {
		target:   unit(batchSlice, "report"),
		schedule: schedule{elapsed: 12, length: 36, pause: 24}, load: idle, tasks: 2, network: simnode.HostNamespace,
		endings: []ending{
			{runs.OOMParentLimitCause, killed, runs.FailedState}, {runs.TimeoutCause, terminated, runs.FailedState},
			{runs.SignalCause, segfault, runs.RestartingState}, {runs.OOMDaemonCause, killed, runs.FailedState},
			{runs.OOMCause, killed, runs.FailedState},
		},
	}, {
		target:   container("shop-db-copy", "shop-db-copy", "", "postgres:17"),
		schedule: schedule{elapsed: 2 * day}, tasks: 7, network: "copy", paused: true,
		load: func(_, _ float64) load { return load{heap: 150 * mib, cache: 20 * mib} },
	}}
}

// leftovers are containers that do not run while the demo does.
func leftovers() []*workload.Inactive {
	target := func(name, entrypoint string) *workload.Target {
		t := container(name, "shop", entrypoint, "registry.example.com/shop/web:4.12.1", shopLabels...)(0)
		t.Orchestrator = Orchestrator
		return &t
	}
	return []*workload.Inactive{
		{Target: target("shop-migrate-1", "migrate"), State: runs.StoppedState},
		{Target: target("shop-admin-1", "admin"), State: runs.CreatedState},
	}
}

// end does what the kernel and the runtime would, and returns what the runtime then lists, if anything.
func (m *machine) end(in *instance) *workload.Inactive {
	for _, pid := range in.pids() {
		m.files.RemoveProcess(pid)
	}
	m.files.RemoveCgroup(in.target.Cgroup)
	m.endedCPU[path.Dir(in.target.Cgroup)] += in.totals.cpu
	how := ending{cause: runs.CompletedCause}
	if endings := in.role.endings; len(endings) > 0 {
		how = endings[in.run%len(endings)]
	}
	exit := m.report(in)
	exit.At = exit.At.Add(duration(max(0, in.processesAt-m.now))) // Its processes may have been read since the last step.
	exit.Ended, exit.CPUTime, exit.MemoryPeak = exit.At, procfs.Some(duration(in.totals.cpu)), procfs.Some(uint64(in.peak))
	how.describe(&exit.Report)
	if how.cause == runs.OOMOwnLimitCause || how.cause == runs.OOMParentLimitCause || how.cause == runs.OOMNodeCause {
		m.countKill(path.Dir(in.target.Cgroup), how.cause)
	}
	m.reports = append(m.reports, exit)
	if how.state == "" {
		return nil
	}
	return &workload.Inactive{Target: new(in.target), State: how.state}
}

// describe adds what a runtime says of such an end.
func (e ending) describe(r *runs.Report) {
	r.Over, r.Stop, r.ExitCode = true, runs.StopRuledOut, procfs.Some(e.code)
	switch e.cause {
	case runs.StoppedCause:
		r.Stop = runs.StopAsked
	case runs.UnhealthyCause:
		r.Stop = runs.StopForHealth
	case runs.EvictedCause:
		r.Stop, r.Reason = runs.StopForEviction, "The node was low on memory."
	case runs.SignalCause:
		r.Signal = procfs.Some(e.code - 128)
	case runs.TimeoutCause:
		r.Result = runs.TimedOut
	case runs.StartFailedCause:
		r.Result, r.Reason = runs.NotStarted, "A port is in use."
	case runs.NodeDownCause:
		r.Result, r.ExitCode = runs.LostToCrash, procfs.Maybe[int]{}
	case runs.OOMDaemonCause:
		r.Result = runs.KilledByOOMD
	case runs.OOMOwnLimitCause, runs.OOMParentLimitCause, runs.OOMNodeCause, runs.OOMCause:
		r.Result = runs.OutOfMemory
	}
}

// pastRuns are on the runtime's record when the demo begins.
func (m *machine) pastRuns() (reports []adapter.Report) {
	add := func(t *workload.Target, ago time.Duration, how ending) {
		ended := m.began.Add(-ago)
		r := runs.Report{Who: t.Who(), Source: sourceName, Run: ago.String(), At: ended, Started: ended.Add(-4 * time.Minute), Ended: ended}
		how.describe(&r)
		reports = append(reports, adapter.Report{Report: r})
	}
	add(m.leftovers[0].Target, 5*time.Hour, ending{cause: runs.CompletedCause})
	mailer := troubledRoles()[0].target(0)
	mailer.Orchestrator = Orchestrator
	add(&mailer, 50*time.Hour, ending{cause: runs.NodeDownCause})
	add(&mailer, 49*time.Hour, ending{cause: runs.StartFailedCause, code: 128})
	add(&mailer, 30*time.Hour, ending{cause: runs.UnhealthyCause, code: terminated})
	add(&mailer, 26*time.Hour, ending{cause: runs.EvictedCause, code: terminated})
	return reports
}

// countKill leaves a kill in the victim's slice alone, since its own cgroup is gone before the next step.
func (m *machine) countKill(parent string, cause runs.Cause) {
	slice := m.slices[parent]
	slice.OOMKills, slice.OOMKillsBelow = slice.OOMKills+1, slice.OOMKillsBelow+1
	if cause != runs.OOMNodeCause {
		slice.OOMs++
	}
	if cause == runs.OOMOwnLimitCause {
		slice.OOMsBelow++
	}
	m.slices[parent] = slice
}

// report is the runtime's record of a run that lasts.
func (m *machine) report(in *instance) adapter.Report {
	return adapter.Report{Report: runs.Report{
		Who: in.target.Who(), Source: sourceName, Run: strconv.Itoa(in.run), Cgroup: in.target.Cgroup,
		At: m.began.Add(duration(m.now)), Started: m.began.Add(duration(in.born)),
	}}
}

func (m *machine) listInactive() []*workload.Inactive {
	listed := slices.Clip(m.leftovers)
	for _, w := range m.inactive {
		if w != nil {
			listed = append(listed, w)
		}
	}
	return listed
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second))
}
