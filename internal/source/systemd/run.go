package systemd

import (
	"encoding/hex"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A run is what a session has seen of one invocation of a service.
type run struct {
	invocation []byte
	// latest is a time at which it was the service's latest run.
	latest         time.Time
	started, ended usec
	// startJob is the job that started it, as opposed to one that stops it.
	startJob uint32
	// inode is its cgroup's. inherited says that the run before had the same cgroup, and so a share in its peak.
	inode     uint64
	inherited bool

	stopping bool
	// stop is unstated unless the session saw it begin to stop.
	stop runs.Stop
	// failedFirst says that it had failed while its main process lived, whose end is then not the reason.
	failedFirst bool
	// final is its record once it is over.
	final *record
	// queued says that a report on it is due, and reported that there has been one.
	queued, reported bool

	// systemd tells the rest only when asked, and only until the next start. It has the peak since version 255.
	cpu, peak     uint64
	startCommands [4][]command
	stopCommands  []command
}

func newRun(invocation []byte) *run {
	return &run{invocation: invocation, cpu: infinity, peak: infinity}
}

// remainingProperties are what there is to ask about a run that is over.
func (r *run) remainingProperties() []property {
	wanted := []property{{"CPUUsageNSec", &r.cpu}, {"MemoryPeak", &r.peak}}
	if r.final.failedByStatus() && !r.final.wasActive() {
		for i, name := range []string{"ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost"} {
			wanted = append(wanted, property{name, &r.startCommands[i]})
		}
	}
	if r.stop == runs.StopUnstated && r.final.wasActive() {
		wanted = append(wanted, property{"ExecStop", &r.stopCommands})
	}
	return wanted
}

func (r *record) failedByStatus() bool {
	return r.result == "exit-code" || r.result == "signal" || r.result == "core-dump"
}

// report has all that is known of the run, but not whose it is.
func (r *run) report(config *settings) runs.Report {
	report := runs.Report{Run: hex.EncodeToString(r.invocation), At: r.latest, Started: r.started.time()}
	if r.final == nil {
		return report
	}
	report.Over, report.Ended, report.Stop = true, r.ended.time(), r.stop
	if report.Stop == runs.StopUnstated {
		report.Stop = r.final.stop(config, r.stopCommands)
	}
	decisive := r.decisiveProcess(report.Stop)
	report.ExitCode, report.Signal = decisive.exit()
	report.Result, report.Reason = r.final.resultWith(decisive, config)

	// The figures of a unit that makes its own cgroups may be those of other workloads.
	if config.slice != "" && !config.delegates {
		if r.cpu != infinity {
			report.CPUTime = procfs.Some(time.Duration(r.cpu))
		}
		if r.peak != infinity && !r.inherited {
			report.MemoryPeak = procfs.Some(r.peak)
		}
	}
	return report
}

// decisiveProcess returns the one whose status is the run's, which is the main one unless another command has failed.
func (r *run) decisiveProcess(stop runs.Stop) process {
	main, result := r.final.main, r.final.result
	switch last := latestOf(r.startCommands[:]...); {
	case result == "protocol" || result == "resources":
	case !r.final.failedByStatus() || stop == runs.StopAsked:
		return main
	case last.started != main.started && last.explains(result):
		return last
	case main.explains(result) && !r.failedFirst:
		return main
	}
	return process{}
}

func (r *record) resultWith(decisive process, config *settings) (result runs.Result, reason string) {
	switch r.result {
	case "success", "start-limit-hit": // That limit takes the place only of a success.
		if config.excuses(decisive) {
			return runs.Expected, ""
		}
		return runs.Succeeded, ""
	case "exec-condition":
		return runs.Skipped, ""
	case "oom-kill":
		return runs.OutOfMemory, ""
	case "timeout":
		return runs.TimedOut, ""
	case "watchdog":
		return runs.TimedOut, "It missed its watchdog."
	case "protocol":
		return runs.Failed, "It did not signal its start as its Type= demands."
	case "resources":
		if r.main.started == 0 {
			return runs.NotStarted, "systemd could not prepare its start, as when an environment file is missing."
		}
		return runs.Failed, ""
	case "exit-code", "signal", "core-dump":
		if decisive != r.main || decisive.code == 0 {
			reason = "A command other than its main process failed."
		}
		if step := decisive.failedSetUp(); step != "" && (decisive == r.main || r.main.started == 0) {
			return runs.NotStarted, "systemd could not " + step + "."
		}
		// That holds whichever command it was, which systemd tells only when asked in time.
		if r.main.started == 0 && !r.wasActive() {
			return runs.NotStarted, "A command failed before it had a main process."
		}
		return runs.Failed, reason
	}
	return "", ""
}
