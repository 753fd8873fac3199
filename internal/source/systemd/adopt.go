package systemd

import (
	"cmp"

	"github.com/godbus/dbus/v5"

	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// adoptAll takes the units as a new connection finds them, and returns the place of their list among its messages.
func (s *session) adoptAll() (dbus.Sequence, error) {
	var state string
	s.bus.ask(about(managerPath, managerInterface, property{"SystemState", &state}, property{"UserspaceTimestamp", &s.boot}))
	s.heard.ShuttingDown = state == "stopping"

	units, listedAt, err := s.bus.list([]string{}, []string{"*.service"})
	if err != nil {
		return 0, err
	}
	for _, unit := range units {
		if svc := s.serviceNamed(unit.Name); svc != nil && s.bus.ctx.Err() == nil {
			s.adopt(svc, unit)
			s.changed[svc] = true
		}
	}
	if err := s.readTimers(); err != nil {
		return 0, err
	}
	for _, t := range s.timers {
		s.checkLastTrigger(t)
	}
	return listedAt, s.findFailedDependencies()
}

func (s *session) adopt(svc *service, unit listedUnit) {
	r := &svc.record
	r.activeState, r.subState, r.job.ID = unit.ActiveState, unit.SubState, unit.JobID
	if unit.LoadState == "not-found" && unit.ActiveState == "inactive" || !s.readRecord(svc, unit) {
		return
	}
	run := newRun(r.invocation)
	run.latest, run.started, run.startJob, run.inode = s.heard.Listed, r.started(), unit.JobID, s.inodeAt(svc.cgroup())
	switch {
	case r.isDown() && (r.subState != "exited" || run.inode == 0):
		// A cgroup that has outlived this run may have been there before it.
		run.final, run.ended, run.inherited = new(*r), r.ended(), run.inode != 0
		// A start may have been refused since.
		run.latest = cmp.Or(run.ended, r.since).time()
	case r.activeState == "deactivating":
		run.stopping = true
		if unit.JobType == "stop" || unit.JobType == "restart" {
			run.stop = runs.StopAsked
		}
	}
	svc.run = run
	if r.subState != "condition" {
		svc.queueReport()
	}
	s.checkStartLimit(svc)
}

// readRecord returns false if the service has not run, or has changed since the list. Signals then tell the rest.
// A node has a hundred services, so it asks each only for what its state leaves open.
func (s *session) readRecord(svc *service, unit listedUnit) bool {
	r := svc.record
	s.bus.ask(about(unit.Path, unitInterface, property{"InvocationID", &r.invocation}))
	if len(r.invocation) == 0 {
		return false
	}
	path := pathOfRun(r.invocation)
	ofUnit := []property{{"StateChangeTimestamp", &r.since}, {"InactiveExitTimestamp", &r.inactiveExit}}
	if r.subState == "exited" {
		// Only a success gets here, and most are the scripts of the boot.
		s.bus.ask(about(path, unitInterface, ofUnit...), about(path, serviceInterface, property{"Slice", &svc.settings.slice}),
			about(path, unitInterface, property{"SubState", &r.subState}))
		if r.since == 0 || r.subState != unit.SubState {
			return false
		}
		r.result = "success"
		svc.record = r
		return true
	}
	ofService := []property{{"NRestarts", &r.restarts}, {"ExecMainStartTimestamp", &r.main.started}}
	if r.isDown() {
		ofService = r.outcomeProperties()
		ofUnit = append(ofUnit, property{"ActiveEnterTimestamp", &r.activeEnter}, property{"ActiveExitTimestamp", &r.activeExit},
			property{"InactiveEnterTimestamp", &r.inactiveEnter})
	}
	var sinceAtLast usec
	s.bus.ask(about(path, unitInterface, ofUnit...), about(path, serviceInterface, append(ofService, svc.settings.properties()...)...),
		about(path, unitInterface, property{"SubState", &r.subState}, property{"StateChangeTimestamp", &sinceAtLast}))
	if r.since == 0 || r.since != sinceAtLast || r.subState != unit.SubState {
		return false
	}
	svc.record, svc.hasSettings = r, true
	return true
}
