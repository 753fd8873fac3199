package systemd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// longestBurst is how many notices may pass before the steps hear of them.
const longestBurst = 512

var errTooManyUnits = fmt.Errorf("%w: more than %d units", limits.ErrTooLarge, limits.MaxContainers)

// A session follows the services for as long as one connection lasts. It asks systemd only about what has changed, and
// only once it has read what is queued, so that the more it is behind, the less it asks.
type session struct {
	*systemd
	bus      *bus
	services map[string]*service
	// changed are those that the ledger has not heard of yet.
	changed map[*service]bool
	timers  map[string]*timer
	// timerList is nil after a change.
	timerList []workload.Timer
	heard     runs.Heard
	// listedAt is the place of the first list among the connection's messages.
	listedAt dbus.Sequence
	// boot is when systemd started.
	boot usec
	// reloading is set while systemd drops all its units in order to load them again.
	reloading bool
}

func (s *systemd) runSession(ctx context.Context) error {
	socket, err := s.daemon.Dial(ctx)
	if err != nil {
		return err
	}
	b, err := connect(ctx, s.env, socket, s.stops)
	if errors.Is(err, errNoSystemd) && !s.managesNode() {
		return daemon.WrongDaemonError(err.Error())
	} else if err != nil {
		return err
	}
	defer s.ledger.disconnect()
	return (&session{systemd: s, bus: b, services: map[string]*service{}, changed: map[*service]bool{}}).follow()
}

func (s *session) follow() error {
	now := time.Now()
	s.heard = runs.Heard{Source: orchestrator, Since: now, Until: now, Listed: now}
	listedAt, err := s.adoptAll()
	if err != nil {
		return err
	}
	s.listedAt = listedAt
	defer s.finish()
	for handled := 0; err == nil; {
		// A service that restarts is failed or dead for an instant, which no step should see.
		if len(s.bus.notices) == 0 || handled >= longestBurst {
			if !s.publish() {
				return context.Cause(s.bus.ctx)
			}
			s.daemon.SetUp()
			s.bus.unfinished.Add(int64(-handled))
			handled = 0
		}
		select {
		case <-s.bus.ctx.Done():
			err = context.Cause(s.bus.ctx)
		case <-s.unannounced:
			err = s.bus.ping() // A hung bus is as silent as a quiet node.
		case n := <-s.bus.notices:
			handled++
			err = s.handle(n)
		}
	}
	return err
}

// finish states what has been read from a connection that has failed, with no more answers.
func (s *session) finish() {
	for range len(s.bus.notices) {
		_ = s.handle(<-s.bus.notices) // The session's own failure is the one to report.
	}
	if s.daemon.IsUp() {
		s.ledger.update(s.bus, s.changed, nil, s.heard)
	}
}

// publish returns false if the connection has ended, and answers may be missing.
func (s *session) publish() bool {
	for svc := range s.changed {
		s.bus.ask(svc.questions()...)
	}
	for _, t := range s.timers {
		s.bus.ask(t.questions()...)
		if s.changed[s.services[t.unit]] {
			s.timerList = nil
		}
	}
	if s.timerList == nil {
		s.timerList = s.listTimers()
	}
	if s.bus.ctx.Err() != nil {
		return false
	}
	timers := s.timerList
	if s.heard.ShuttingDown {
		timers = nil // They are being stopped, but will be back.
	}
	s.ledger.update(s.bus, s.changed, timers, s.heard)
	clear(s.changed)
	return true
}

func (s *session) handle(n *notice) error {
	if n.sequence <= s.listedAt {
		return nil
	}
	switch n.kind {
	case unitChanged:
		// systemd announces changes in the order in which they happen.
		if at := n.since.time(); at.After(s.heard.Until) && at.Before(time.Now()) {
			s.heard.Until = at
		}
		return s.change(n)
	case jobRemoved:
		s.endJob(n)
	case shutdownQueued:
		s.heard.ShuttingDown = true
	case unitRemoved:
		s.remove(n.unit)
	case reloadBegan:
		s.reloading = true
	case reloadEnded, unitFilesChanged:
		s.reloading = false
		for _, svc := range s.services {
			if svc.knowsFileState {
				s.changed[svc] = true
			}
			svc.hasSettings, svc.knowsFileState = false, false
		}
		// A reload brings timers and moves their times without any change of state.
		return s.readTimers()
	}
	return nil
}

func (s *session) remove(unit string) {
	if s.reloading {
		return
	}
	if svc := s.services[unit]; svc != nil {
		svc.unloaded, s.changed[svc] = true, true
	}
	delete(s.services, unit)
	if s.timers[unit] != nil {
		delete(s.timers, unit)
		s.timerList = nil
	}
}

// serviceNamed returns nil for a unit that is no workload.
func (s *session) serviceNamed(unit string) *service {
	if s.services[unit] == nil && len(unit) <= maxUnitName {
		if target, ok := targetOf(unit); ok {
			s.services[unit] = &service{target: target}
		}
	}
	return s.services[unit]
}

func (s *session) change(n *notice) error {
	if t := s.timerNamed(n.unit); t != nil {
		t.phase, t.schedule, s.timerList = n.phase, n.schedule, nil
	}
	svc := s.serviceNamed(n.unit)
	if len(s.services)+len(s.timers) > limits.MaxContainers {
		return errTooManyUnits
	}
	if svc == nil {
		return nil
	}
	was := svc.record
	svc.enter(&n.record, func() uint64 { return s.inodeAt(svc.cgroup()) })
	// A reload has systemd repeat the record of every unit.
	if n.since != was.since || n.restarts != was.restarts || n.subState != was.subState {
		s.changed[svc] = true
		s.checkStartLimit(svc)
	}
	if n.conditionsChecked != was.conditionsChecked {
		s.checkConditions(svc)
	}
	return nil
}

// inodeAt returns zero where there is no cgroup.
func (s *systemd) inodeAt(cgroup string) uint64 {
	var st unix.Stat_t
	if unix.Lstat(s.env.Paths.Cgroup+cgroup, &st) != nil {
		return 0
	}
	return st.Ino
}
