package systemd

import (
	"maps"
	"slices"
	"sync"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A ledger is what the session writes and the steps read.
type ledger struct {
	env *adapter.Env

	mu     sync.Mutex
	events []adapter.Event
	// cgroups are by unit, and restarts by cgroup. Both have the services that run or have run.
	cgroups  map[string]string
	restarts map[string]uint64
	inactive map[string]*workload.Inactive
	// listed has the values of inactive, and is nil after a change.
	listed []*workload.Inactive
}

func newLedger(e *adapter.Env) *ledger {
	return &ledger{env: e, cgroups: map[string]string{}, restarts: map[string]uint64{}, inactive: map[string]*workload.Inactive{}}
}

func (l *ledger) announce(e adapter.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.events) < limits.MaxEvents {
		l.events = append(l.events, e)
	} else {
		l.env.Refuse(limits.Events, systemdName)
	}
}

func (l *ledger) takeEvents() (events []adapter.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	events, l.events = l.events, nil
	return events
}

// update takes the present state of some services, by unit. One that is gone is nil.
func (l *ledger) update(services map[string]*service) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for unit, svc := range services {
		delete(l.restarts, l.cgroups[unit])
		delete(l.cgroups, unit)
		var now *workload.Inactive
		if svc != nil {
			target := svc.target
			target.Cgroup, target.Restarts = svc.cgroup(), procfs.Some(uint64(svc.outcome.restarts))
			if svc.slice != "" {
				l.cgroups[unit], l.restarts[target.Cgroup] = target.Cgroup, target.Restarts.Value
			}
			if state := svc.state(); state != "" {
				now = &workload.Inactive{Target: &target, State: state, Cause: svc.cause, Ended: svc.ended}
			}
		}
		l.setInactive(unit, now)
	}
}

func (l *ledger) setInactive(unit string, now *workload.Inactive) {
	switch was := l.inactive[unit]; {
	case was == nil && now == nil:
	case now == nil:
		delete(l.inactive, unit)
		l.listed = nil
	case was == nil || was.State != now.State || was.Cause != now.Cause || !was.Ended.Equal(now.Ended) || was.Restarts != now.Restarts:
		l.inactive[unit], l.listed = now, nil
	}
}

// forgetServices is for the end of a session, after which any state may be stale.
func (l *ledger) forgetServices() {
	l.mu.Lock()
	defer l.mu.Unlock()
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
