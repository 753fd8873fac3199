package systemd

import (
	"fmt"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// This file is about starts that fail before they have an InvocationID. The unit's own record says nothing of most.

const dependencyFailed = "A unit that it requires failed to start."

var refusalReasons = map[string]string{
	"dependency": dependencyFailed,
	"assert":     "An assertion in its unit file does not hold.",
	"timeout":    "Its start waited too long for other units.",
}

func (s *session) endJob(n *notice) {
	if n.unit == shutdownTarget && n.jobResult != "done" {
		s.heard.ShuttingDown = false
	}
	reason := refusalReasons[n.jobResult]
	if reason == "" {
		return
	}
	svc := s.serviceNamed(n.unit)
	if svc == nil || svc.isRunning() {
		return
	}
	// The signal has no time, and may have waited for long. It came after all that is known to have happened.
	report := runs.Report{Run: s.refusalName(svc, n.jobID), At: s.ledger.heardUntil(s.heard.Until).Add(time.Microsecond), Reason: reason}
	if time.Since(report.At) < 2*announcementDelay {
		report.Ended = report.At
	}
	svc.refuse(report)
	s.changed[svc] = true
}

// refusalName leaves the job out of a name that a later session may have to give from the records alone: that of a
// timer's start, and the first of the boot.
func (s *session) refusalName(svc *service, job uint32) string {
	if trigger, _ := s.lastTriggerOf(svc); trigger > svc.refusedTrigger && svc.record.isUnanswered(trigger) {
		svc.refusedTrigger = trigger
		return fmt.Sprint("triggered-", trigger)
	}
	if svc.run == nil && !svc.refused {
		return fmt.Sprint("refused-", s.boot)
	}
	return fmt.Sprint("refused-", s.boot, "-", job)
}

// checkStartLimit is for a service that keeps ending well. After a failure, systemd keeps that run's result.
func (s *session) checkStartLimit(svc *service) {
	if r := &svc.record; r.result == "start-limit-hit" && r.activeState == "failed" && !svc.refused {
		svc.refuse(runs.Report{Run: fmt.Sprintf("%x-limit", r.invocation), At: r.since.time(), Ended: r.since.time(), Reason: "It was started too often."})
	}
}

// findFailedDependencies tells of starts that failed before the session, as at boot: an enabled service that nothing has
// tried to start, and that requires a unit which has failed.
func (s *session) findFailedDependencies() error {
	failed, _, err := s.bus.list([]string{"failed"}, []string{})
	for _, unit := range failed {
		var dependents []string
		var failedAt usec
		s.bus.ask(about(unit.Path, unitInterface, property{"RequiredBy", &dependents}, property{"InactiveEnterTimestamp", &failedAt}))
		if failedAt.time().After(s.heard.Listed) {
			continue // A signal tells of it.
		}
		for _, name := range dependents {
			svc := s.services[name]
			if svc == nil || svc.run != nil || svc.refused || svc.record.activeState != "inactive" || svc.record.job.ID != 0 {
				continue
			}
			s.bus.ask(about(pathOf(name), unitInterface, property{"UnitFileState", &svc.fileState}, property{"ConditionTimestamp", &svc.record.conditionsChecked}))
			if svc.record.conditionsChecked == 0 && strings.HasPrefix(svc.fileState, "enabled") {
				svc.refuse(runs.Report{Run: s.refusalName(svc, 0), At: failedAt.time(), Reason: dependencyFailed})
			}
		}
	}
	return err
}
