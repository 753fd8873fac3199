package demo

import (
	"fmt"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A job is a unit that a timer starts once a day, so its last start lies before the demo's.
type job struct {
	name      string
	ago, took time.Duration
	// result is empty while it runs.
	result runs.Result
	peak   uint64
}

const reindexAge = 40 * time.Minute

var jobs = []job{
	{"db-dump", 7 * time.Hour, 11 * time.Minute, runs.Succeeded, 288 * mib},
	{"fstrim", 15 * time.Hour, 0, runs.Skipped, 0},
	{"offsite-copy", 3 * time.Hour, 42 * time.Second, runs.Failed, 61 * mib},
	{"reindex", reindexAge, 0, "", 0},
}

// reindex is the job that still runs. It wants more workers than its limit allows.
func reindex() role {
	return role{
		target:   unit(systemSlice, "reindex"),
		schedule: schedule{elapsed: reindexAge.Seconds()},
		tasks:    8, tasksMax: 8, network: simnode.HostNamespace,
		devices: []device{disk}, ioMax: fmt.Sprintf("%d:%d rbps=%d wbps=max riops=500 wiops=max\n", disk.major, disk.minor, 20*mib),
		load: func(now, _ float64) load {
			return load{cores: 0.1 * wave(now, 23, 0.2), heap: 90 * mib, cache: 30 * mib, read: 2 * mib, forksRefused: 0.5}
		},
	}
}

func (j job) target() *workload.Target {
	t := unit(systemSlice, j.name)(0)
	t.Orchestrator = Orchestrator
	return &t
}

func (m *machine) listTimers() (timers []workload.Timer) {
	for _, j := range jobs {
		timer := workload.Timer{Target: j.target(), Timer: j.name + ".timer", LastTrigger: m.began.Add(-j.ago), Running: j.result == ""}
		if !timer.Running {
			timer.NextTrigger = timer.LastTrigger.Add(day * time.Second)
		}
		timers = append(timers, timer)
	}
	return timers
}

// pastJobs has a success of each job the day before, and its last start.
func (m *machine) pastJobs() (reports []adapter.Report) {
	add := func(j job) {
		started := m.began.Add(-j.ago)
		r := runs.Report{
			Who: j.target().Who(), Source: sourceName, Run: j.ago.String(), At: started, Started: started, Ended: started.Add(j.took),
			Result: j.result, Stop: runs.StopRuledOut, ExitCode: procfs.Some(0), MemoryPeak: procfs.Some(j.peak),
		}
		if j.result == runs.Failed {
			r.ExitCode = procfs.Some(23)
		}
		reports = append(reports, adapter.Report{Report: r})
	}
	for _, j := range jobs {
		add(job{j.name, j.ago + day*time.Second, 9 * time.Minute, runs.Succeeded, 120 * mib})
		if j.result != "" {
			add(j)
		}
	}
	return reports
}
