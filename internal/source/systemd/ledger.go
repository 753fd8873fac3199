package systemd

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// announcementDelay is how long systemd and the bus are given to pass on a change.
const announcementDelay = time.Second

// A ledger is what the session writes and the steps read.
type ledger struct {
	env *adapter.Env

	mu      sync.Mutex
	reports []adapter.Report
	// bus is nil between sessions. heard is of the present session, and unstated has those that have ended.
	bus      *bus
	heard    runs.Heard
	unstated []runs.Heard
	// listStated is the connection whose list a step has last heard of.
	listStated *bus
	// cgroups are by unit, and restarts by cgroup. Both have the services that run or have run.
	cgroups  map[string]string
	restarts map[string]uint64
	inactive map[string]*workload.Inactive
	// listed has the values of inactive, and is nil after a change.
	listed []*workload.Inactive
	timers []workload.Timer
}

func newLedger(e *adapter.Env) *ledger {
	return &ledger{env: e, cgroups: map[string]string{}, restarts: map[string]uint64{}, inactive: map[string]*workload.Inactive{}}
}

func (l *ledger) takeFacts() adapter.Facts {
	l.mu.Lock()
	defer l.mu.Unlock()
	facts := adapter.Facts{Reports: l.reports, Heard: l.unstated}
	l.reports, l.unstated = nil, nil
	if l.bus != nil {
		now := time.Now()
		if until := now.Add(-announcementDelay); until.After(l.heard.Until) && l.bus.isCaughtUp() {
			l.heard.Until = until
		}
		heard := l.heard
		// Once the date has been set back, neither the start nor the list of this session may seem to lie ahead.
		if heard.Since.Round(0).After(now) {
			heard.Since = now.Add(heard.Since.Sub(now))
		}
		if l.listStated == l.bus {
			heard.Listed = time.Time{}
		}
		facts.Heard, l.listStated = append(facts.Heard, heard), l.bus
	}
	return facts
}

// heardUntil returns the later of a session's own time and that up to which a step has found nothing unread.
func (l *ledger) heardUntil(own time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.heard.Until.After(own) {
		return l.heard.Until
	}
	return own
}

// update takes the reports and the present state of some services.
func (l *ledger) update(b *bus, services map[*service]bool, timers []workload.Timer, heard runs.Heard) {
	heard.Until = l.heardUntil(heard.Until)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bus, l.heard = b, heard
	l.setTimers(timers)
	// A unit that systemd has let go may be back under the same name.
	for _, unloaded := range []bool{true, false} {
		for svc := range services {
			if svc.unloaded == unloaded {
				l.takeReports(svc)
				l.setState(svc)
			}
		}
	}
}

func (l *ledger) takeReports(svc *service) {
	place := svc.cgroup()
	for _, report := range svc.takeReports() {
		report.Who, report.Source = svc.target.Who(), orchestrator
		if svc.settings.slice != "" {
			report.Cgroup = place
		}
		if len(l.reports) < limits.MaxContainers {
			l.reports = append(l.reports, adapter.Report{Report: report, Places: []string{place}})
		} else {
			l.env.Refuse(limits.Events, systemdName)
		}
	}
}

func (l *ledger) setState(svc *service) {
	unit, target := svc.target.ID, svc.target
	target.Cgroup, target.Restarts = svc.cgroup(), procfs.Some(uint64(svc.record.restarts))
	delete(l.restarts, l.cgroups[unit])
	delete(l.cgroups, unit)
	if svc.settings.slice != "" && !svc.unloaded {
		l.cgroups[unit], l.restarts[target.Cgroup] = target.Cgroup, target.Restarts.Value
	}
	l.setInactive(target, svc.state())
}

func (l *ledger) setTimers(timers []workload.Timer) {
	stopped := map[string]bool{}
	for _, t := range timers {
		if t.Stopped {
			target := *t.Target
			target.ID, stopped[t.Timer] = t.Timer, true
			l.setInactive(target, runs.StoppedState)
		}
	}
	for _, t := range l.timers {
		if t.Stopped && !stopped[t.Timer] {
			l.setInactive(workload.Target{ID: t.Timer}, "")
		}
	}
	l.timers = timers
}

func (l *ledger) listTimers() []workload.Timer {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.timers
}

func (l *ledger) setInactive(target workload.Target, state runs.State) {
	unit := target.ID
	switch was := l.inactive[unit]; {
	case was == nil && state == "":
	case state == "":
		delete(l.inactive, unit)
		l.listed = nil
	case was == nil || was.State != state || was.Restarts != target.Restarts:
		l.inactive[unit], l.listed = &workload.Inactive{Target: &target, State: state}, nil
	}
}

// disconnect is for the end of a session, after which any state may be stale.
func (l *ledger) disconnect() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bus != nil {
		l.bus, l.unstated = nil, append(l.unstated, l.heard)
	}
	l.timers = nil
	clear(l.cgroups)
	clear(l.restarts)
	clear(l.inactive)
	l.listed = nil
}

func (l *ledger) restartsAt(cgroup string) procfs.Maybe[uint64] {
	l.mu.Lock()
	defer l.mu.Unlock()
	count, ok := l.restarts[cgroup]
	return procfs.Maybe[uint64]{Value: count, OK: ok}
}

func (l *ledger) listInactive() []*workload.Inactive {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listed == nil && len(l.inactive) > 0 {
		l.listed = slices.Collect(maps.Values(l.inactive))
	}
	return l.listed
}
