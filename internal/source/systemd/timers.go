package systemd

import (
	"fmt"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A schedule is what systemd tells of a timer at every change. While the timer's job runs, it has no next time.
type schedule struct {
	last, next usec
	// These are on the monotonic clock. lastMonotonic is zero for a trigger of an earlier boot.
	lastMonotonic, nextMonotonic, sinceMonotonic uint64
}

func (s *schedule) timerProperties() []property {
	return []property{
		{"LastTriggerUSec", &s.last}, {"LastTriggerUSecMonotonic", &s.lastMonotonic},
		{"NextElapseUSecRealtime", &s.next}, {"NextElapseUSecMonotonic", &s.nextMonotonic},
	}
}

func (s *schedule) clockProperty() property {
	return property{"StateChangeTimestampMonotonic", &s.sinceMonotonic}
}

// A timer is what a session knows of one.
type timer struct {
	name string
	phase
	schedule
	// unit is the one that it starts.
	unit, fileState         string
	hasUnit, knowsFileState bool
}

// nextTrigger takes the earlier of the two clocks' times. The timer's last change of state has a time on both, and
// systemd makes one whenever the date is set.
func (t *timer) nextTrigger() time.Time {
	next := t.next.time()
	if t.subState != "waiting" {
		return time.Time{}
	}
	if t.nextMonotonic != 0 && t.nextMonotonic != infinity && t.since != 0 {
		if other := (t.since + usec(t.nextMonotonic-t.sinceMonotonic)).time(); next.IsZero() || other.Before(next) {
			return other
		}
	}
	return next
}

// isStopped leaves out a timer whose own condition has kept it from starting.
func (t *timer) isStopped() bool {
	return t.isDown() && t.job.ID == 0 && strings.HasPrefix(t.fileState, "enabled") && (t.conditionsMet || t.conditionsChecked == 0)
}

func (t *timer) questions() (all []question) {
	if !t.hasUnit {
		all, t.hasUnit = append(all, about(pathOf(t.name), timerInterface, property{"Unit", &t.unit})), true
	}
	if !t.knowsFileState && t.isDown() {
		all, t.knowsFileState = append(all, about(pathOf(t.name), unitInterface, property{"UnitFileState", &t.fileState})), true
	}
	return all
}

// timerNamed returns nil for a unit that is no timer, and for those of Podman's health checks.
func (s *session) timerNamed(name string) *timer {
	if stem, ok := strings.CutSuffix(name, ".timer"); ok && s.timers[name] == nil && len(name) <= maxUnitName && !podmanHealthCheck.MatchString(stem) {
		s.timers[name] = &timer{name: name, unit: stem + ".service"}
	}
	return s.timers[name]
}

// lastTriggerOf returns when a timer last asked for a service in this boot, and whether it has a timer at all.
func (s *session) lastTriggerOf(svc *service) (last usec, hasTimer bool) {
	for _, t := range s.timers {
		if t.unit == svc.target.ID {
			hasTimer = true
			if t.lastMonotonic != 0 {
				last = max(last, t.last)
			}
		}
	}
	return last, hasTimer
}

// isUnanswered reports whether a trigger has led neither to a start nor to a check of conditions.
func (r *record) isUnanswered(trigger usec) bool {
	return trigger > max(r.since, r.conditionsChecked) && (r.activeState == "inactive" || r.activeState == "failed")
}

// checkConditions notes that a Condition line has called off the start of a timer's job, which leaves no invocation.
func (s *session) checkConditions(svc *service) {
	r := &svc.record
	if r.conditionsMet || r.conditionsChecked <= r.since {
		return
	}
	if _, hasTimer := s.lastTriggerOf(svc); hasTimer {
		at := r.conditionsChecked.time()
		svc.calledOff = append(svc.calledOff, runs.Report{Run: fmt.Sprint("skipped-", r.conditionsChecked), At: at, Ended: at, Over: true, Result: runs.Skipped})
		svc.refused, s.changed[svc] = false, true
	}
}

func (s *session) readTimers() error {
	units, _, err := s.bus.list([]string{}, []string{"*.timer"})
	s.timers, s.timerList = map[string]*timer{}, nil
	for _, unit := range units {
		if t := s.timerNamed(unit.Name); t != nil && s.bus.ctx.Err() == nil {
			s.bus.ask(append(t.questions(), about(unit.Path, timerInterface, t.timerProperties()...), about(unit.Path, unitInterface,
				property{"ActiveState", &t.activeState}, property{"SubState", &t.subState}, property{"StateChangeTimestamp", &t.since}, t.clockProperty(),
				property{"Job", &t.job}, property{"ConditionTimestamp", &t.conditionsChecked}, property{"ConditionResult", &t.conditionsMet}))...)
		}
	}
	return err
}

// checkLastTrigger finds what became of a trigger before the session, if that was no run.
func (s *session) checkLastTrigger(t *timer) {
	svc := s.services[t.unit]
	if svc == nil || svc.isRunning() || t.lastMonotonic == 0 || t.last.time().After(s.heard.Listed) {
		return
	}
	// A start that a dependency has failed leaves no other sign than a trigger that nothing has followed.
	r := &svc.record
	s.bus.ask(about(pathOf(t.unit), unitInterface, property{"ConditionTimestamp", &r.conditionsChecked}, property{"ConditionResult", &r.conditionsMet}))
	if r.job.ID == 0 && t.subState != "running" && r.isUnanswered(t.last) {
		svc.refuse(runs.Report{Run: s.refusalName(svc, 0), At: t.last.time(), Reason: "Its timer asked for a start that never came, as when a unit that it requires fails."})
	} else {
		s.checkConditions(svc)
	}
}

// listTimers returns those that are started or should be, if they start a workload.
func (s *session) listTimers() []workload.Timer {
	list := make([]workload.Timer, 0, len(s.timers))
	for _, t := range s.timers {
		target, ok := targetOf(t.unit)
		if !ok || t.activeState != "active" && t.job.ID == 0 && !t.isStopped() {
			continue
		}
		one := workload.Timer{Target: &target, Timer: t.name, LastTrigger: t.last.time(), NextTrigger: t.nextTrigger(), Stopped: t.isStopped()}
		target.Cgroup = cgroupOf("", t.unit)
		if svc := s.services[t.unit]; svc != nil {
			target.Cgroup, one.Running = svc.cgroup(), svc.isRunning() && svc.record.subState != "exited" || t.subState == "running" && svc.record.job.ID != 0
		}
		list = append(list, one)
	}
	return list
}
