package demo

import (
	"path"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// An ending is how one run of a role ends. Its cause is the one that the sampler should find.
type ending struct {
	cause workload.Cause
	code  int
	// state is what the runtime lists the workload as until its next run. Empty: it is not listed.
	state workload.State
}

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
			{workload.ErrorCause, 1, workload.FailedState}, {workload.StoppedCause, terminated, workload.StoppedState},
			{workload.UnknownCause, terminated, workload.StoppedState}, {workload.OOMNodeCause, killed, workload.FailedState},
		},
	}, {
		target:   unit(batchSlice, "report"),
		schedule: schedule{elapsed: 12, length: 36, pause: 24}, load: idle, tasks: 2, network: simnode.HostNamespace,
		endings: []ending{
			{workload.OOMParentLimitCause, killed, workload.FailedState}, {workload.TimeoutCause, terminated, workload.FailedState},
			{workload.SignalCause, segfault, workload.RestartingState}, {workload.OOMDaemonCause, killed, workload.FailedState},
			{workload.OOMCause, killed, workload.FailedState},
		},
	}, {
		target:   container("shop-db-copy", "shop-db-copy", "", "postgres:17"),
		schedule: schedule{elapsed: 2 * day}, tasks: 7, network: "copy", paused: true,
		load: func(_, _ float64) load { return load{heap: 150 * mib, cache: 20 * mib} },
	}}
}

// leftovers are containers that do not run while the demo does.
func leftovers(began time.Time) []*workload.Inactive {
	target := func(name, entrypoint string) *workload.Target {
		t := container(name, "shop", entrypoint, "registry.example.com/shop/web:4.12.1", shopLabels...)(0)
		t.Orchestrator = Orchestrator
		return &t
	}
	return []*workload.Inactive{
		{Target: target("shop-migrate-1", "migrate"), State: workload.StoppedState, Cause: workload.CompletedCause, Ended: began.Add(-5 * time.Hour)},
		{Target: target("shop-admin-1", "admin"), State: workload.CreatedState},
	}
}

// end does what the kernel and the runtime would, and returns what the runtime then lists, if anything.
func (m *machine) end(in *instance) *workload.Inactive {
	for _, pid := range in.pids() {
		m.files.RemoveProcess(pid)
	}
	m.files.RemoveCgroup(in.target.Cgroup)
	m.endedCPU[path.Dir(in.target.Cgroup)] += in.totals.cpu
	how := ending{cause: workload.CompletedCause}
	if endings := in.role.endings; len(endings) > 0 {
		how = endings[in.run%len(endings)]
	}
	exit := m.event(in, workload.Exited)
	exit.ExitCode, exit.Cause = procfs.Some(how.code), how.cause
	exit.Ran, exit.CPUTime, exit.MemoryPeak = procfs.Some(duration(m.now-in.born)), procfs.Some(duration(in.totals.cpu)), procfs.Some(uint64(in.peak))
	if how.code > 128 {
		exit.Signal = procfs.Some(how.code - 128)
	}
	if how.cause == workload.OOMOwnLimitCause || how.cause == workload.OOMParentLimitCause || how.cause == workload.OOMNodeCause {
		m.countKill(path.Dir(in.target.Cgroup), how.cause)
		exit.Cause = workload.OOMCause
	}
	m.events = append(m.events, exit)
	if how.state == "" {
		return nil
	}
	return &workload.Inactive{Target: new(in.target), State: how.state, Cause: exit.Cause, Ended: exit.Time}
}

// countKill leaves a kill in the victim's slice alone, since its own cgroup is gone before the next step.
func (m *machine) countKill(parent string, cause workload.Cause) {
	slice := m.slices[parent]
	slice.OOMKills, slice.OOMKillsBelow = slice.OOMKills+1, slice.OOMKillsBelow+1
	if cause != workload.OOMNodeCause {
		slice.OOMs++
	}
	if cause == workload.OOMOwnLimitCause {
		slice.OOMsBelow++
	}
	m.slices[parent] = slice
}

func (m *machine) event(in *instance, kind workload.EventKind) adapter.Event {
	t := &in.target
	return adapter.Event{Event: workload.Event{
		Kind: kind, Time: m.began.Add(duration(m.now)), ID: t.ID, App: t.App, Name: t.Name, Image: t.Image, Cgroup: t.Cgroup,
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
