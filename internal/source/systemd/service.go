package systemd

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A service is what a session knows of one unit.
type service struct {
	// target has no cgroup.
	target workload.Target
	record record
	// unloaded says that systemd has let go of it, and would load it again if it were asked about it by name.
	unloaded bool

	settings settings
	// fileState is as `systemctl is-enabled` has it. It and the settings are asked for once, when they first matter.
	fileState                   string
	hasSettings, knowsFileState bool

	// run is the latest, and nil if it has had none. refused says that systemd has failed to start it since.
	run     *run
	refused bool
	// refusedTrigger is the last trigger of a timer that has ended so.
	refusedTrigger usec
	// These wait for the next report.
	unreported []*run
	calledOff  []runs.Report
}

func (s *service) cgroup() string {
	return cgroupOf(s.settings.slice, s.target.ID)
}

func (s *service) isRunning() bool {
	return s.run != nil && s.run.final == nil
}

func (s *service) queueReport() {
	if !s.run.queued {
		s.run.queued, s.unreported = true, append(s.unreported, s.run)
	}
}

// enter takes the service to its next state. inode gives that of its cgroup, or zero if it has none.
func (s *service) enter(now *record, inode func() uint64) {
	was := s.record
	s.record = *now
	// Just before a change of state, systemd sends the old state with the next run's id, result and processes.
	halfway := now.since == was.since || now.isDown() && now.mainPID+now.controlPID != 0
	if halfway || len(now.invocation) == 0 {
		return
	}
	if s.run == nil || !bytes.Equal(now.invocation, s.run.invocation) {
		s.begin(inode())
	}
	r := s.run
	if r.final != nil {
		return
	}
	r.latest = now.since.time()
	switch {
	case now.subState == "exited" && inode() != 0:
		// A script with RemainAfterExit= has left a daemon behind, whose end only its cgroup will tell.
	case now.isDown():
		if !r.stopping && now.main.exited != 0 {
			r.stop = runs.StopRuledOut // A stop that finds a process takes a state of its own.
		}
		// Nor is the stop of such a script any news, if it finds nothing left to stop.
		r.final, r.ended = now, now.since
		if r.stopping || was.subState != "exited" {
			s.queueReport()
		}
	case now.activeState == "deactivating":
		s.beginToStop(&was)
	}
	// Until its conditions are met, it may turn out to be no run.
	if !r.reported && now.subState != "condition" && now.result != "exec-condition" {
		s.queueReport()
	}
}

func (s *service) begin(inode uint64) {
	now, r := &s.record, newRun(s.record.invocation)
	r.startJob, r.inode, r.inherited = now.job.ID, inode, s.run != nil && inode != 0 && inode == s.run.inode
	r.started = now.started()
	if now.isStarting() || now.subState == "running" && now.restarts > 0 {
		r.started = now.since
	}
	s.run, s.refused = r, false
}

// beginToStop notes whether somebody has asked for the stop. Only then does a service that has not failed begin to stop
// while it has a job: another one than its start, or one that takes a living main process.
func (s *service) beginToStop(was *record) {
	now, r := &s.record, s.run
	if r.stopping {
		return
	}
	r.stopping, r.stop, r.failedFirst = true, runs.StopRuledOut, now.failedByStatus() && now.main.code == 0
	otherJob := now.job.ID != r.startJob && was.activeState != "reloading"
	if now.result == "success" && now.job.ID != 0 && (otherJob || now.main.code == 0) {
		r.stop = runs.StopAsked
	}
}

// refuse notes a start that has failed before it had an invocation.
func (s *service) refuse(report runs.Report) {
	report.Over, report.Result, report.Stop = true, runs.NotStarted, runs.StopRuledOut
	s.refused, s.calledOff = true, append(s.calledOff, report)
}

// questions has all that the next reports and the service's state still need.
func (s *service) questions() (all []question) {
	if s.unloaded {
		return nil
	}
	path := pathOf(s.target.ID)
	// A script that was found to have exited has nothing more to tell.
	if s.record.subState == "exited" && s.record.main.started == 0 {
		return nil
	}
	if !s.hasSettings && (s.run != nil || len(s.calledOff) > 0) {
		all, s.hasSettings = append(all, about(path, serviceInterface, s.settings.properties()...)), true
	}
	if !s.knowsFileState && s.isIdle() && s.settings.kind != "oneshot" {
		all, s.knowsFileState = append(all, about(path, unitInterface, property{"UnitFileState", &s.fileState})), true
	}
	if r := s.run; r != nil && r.queued && r.final != nil {
		all = append(all, about(pathOfRun(r.invocation), serviceInterface, r.remainingProperties()...))
	}
	return all
}

// takeReports returns those that are due, without names.
func (s *service) takeReports() []runs.Report {
	reports := s.calledOff
	for _, r := range s.unreported {
		reports = append(reports, r.report(&s.settings))
		r.queued, r.reported, r.startCommands, r.stopCommands = false, true, [4][]command{}, nil
	}
	s.unreported, s.calledOff = nil, nil
	return reports
}

// state returns what a service that does not run is listed as. Empty: it is not. A stopped one is listed only if it
// is expected to run, which a generated unit, such as a Quadlet, is like an enabled one.
func (s *service) state() runs.State {
	switch {
	case s.unloaded || s.isRunning():
	case s.record.isRestarting():
		return runs.RestartingState
	case s.record.activeState == "failed" || s.refused:
		return runs.FailedState
	case s.isIdle() && cmp.Or(s.settings.kind, "oneshot") != "oneshot" && (strings.HasPrefix(s.fileState, "enabled") || s.fileState == "generated"):
		return runs.StoppedState
	}
	return ""
}

// isIdle reports whether it has run in this boot and is now inactive.
func (s *service) isIdle() bool {
	return s.run != nil && s.run.final != nil && s.record.activeState == "inactive" && s.record.result != "exec-condition"
}
