package systemd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// longestBurst is how many notices may pass before the steps hear of the services' states.
const longestBurst = 512

var errTooManyServices = fmt.Errorf("%w: more than %d services", limits.ErrTooLarge, limits.MaxContainers)

// A session follows the services for as long as one connection lasts. It asks systemd only about what has changed.
type session struct {
	*systemd
	bus *bus
	// reloading is set while systemd drops all its units in order to load them again.
	reloading bool
	// changed are the services that the ledger has not heard of yet. One that is gone is nil.
	changed map[string]*service
}

func (s *systemd) runSession(ctx context.Context) error {
	socket, err := s.daemon.Dial(ctx)
	if err != nil {
		return err
	}
	b, err := connect(ctx, s.env, socket)
	if errors.Is(err, errNoSystemd) && !s.managesNode() {
		return daemon.WrongDaemonError(err.Error())
	} else if err != nil {
		return err
	}
	defer s.ledger.forgetServices()
	return (&session{systemd: s, bus: b, changed: map[string]*service{}}).follow()
}

func (s *session) follow() error {
	units, listedAt, err := s.bus.listServices()
	if err != nil {
		return err
	}
	if s.adoptAll(units); !s.publish() {
		return context.Cause(s.bus.ctx)
	}
	s.daemon.SetUp()
	for burst := 1; ; burst++ {
		select {
		case <-s.bus.ctx.Done():
			return context.Cause(s.bus.ctx)
		case <-s.unannounced:
			err = s.bus.ping() // A hung bus is as silent as a quiet node.
		case n := <-s.bus.notices:
			if n.sequence > listedAt {
				err = s.handle(n)
			}
		}
		if err != nil {
			return err
		}
		// A service that restarts is failed or dead for an instant, which no step should see.
		if len(s.bus.notices) == 0 || burst >= longestBurst {
			s.publish()
			burst = 0
		}
	}
}

// publish returns false if the connection has ended, and answers may be missing.
func (s *session) publish() bool {
	for _, svc := range s.changed {
		if svc != nil && svc.isIdle() && !svc.expected.OK {
			svc.expected = procfs.Some(s.isExpected(svc))
		}
	}
	if s.bus.ctx.Err() != nil {
		return false
	}
	s.ledger.update(s.changed)
	clear(s.changed)
	return true
}

// isExpected asks about the latest run and not by name, which would make systemd load a unit that it has let go.
func (s *session) isExpected(svc *service) bool {
	var kind, fileState string
	path := pathOfRun(svc.run.invocation)
	if s.bus.ask(path, serviceInterface, property{"Type", &kind}); kind != "" && kind != "oneshot" {
		s.bus.ask(path, unitInterface, property{"UnitFileState", &fileState})
	}
	return strings.HasPrefix(fileState, "enabled")
}

func (s *session) adoptAll(units []listedUnit) {
	services := make(map[string]*service, len(units))
	for _, unit := range units {
		if target, ok := targetOf(unit.Name); ok && len(unit.Name) <= maxUnitName && s.bus.ctx.Err() == nil {
			svc := &service{target: target}
			s.adopt(svc, unit)
			services[unit.Name], s.changed[unit.Name] = svc, svc
		}
	}
	if s.bus.ctx.Err() == nil {
		s.services = services
	}
}

// adopt takes a service as the list has it. A run that has ended unwatched is no event: its cgroup has told of that.
func (s *session) adopt(svc *service, unit listedUnit) {
	svc.phase = phase{activeState: unit.ActiveState, subState: unit.SubState}
	svc.running = !svc.phase.isDown()
	switch {
	case svc.running:
		s.bus.ask(unit.Path, serviceInterface, property{"Slice", &svc.slice}, property{"NRestarts", &svc.outcome.restarts})
		svc.run = run{startJob: unit.JobID, inode: s.inodeOf(svc), stopping: unit.ActiveState == "deactivating"}
		svc.run.askedToStop = svc.run.stopping && (unit.JobType == "stop" || unit.JobType == "restart")
		return
	case unit.ActiveState == "active":
		return
	}
	s.bus.ask(unit.Path, unitInterface, property{"InvocationID", &svc.run.invocation})
	if len(svc.run.invocation) == 0 && unit.ActiveState == "inactive" {
		return
	}
	s.bus.ask(unit.Path, unitInterface, property{"StateChangeTimestamp", &svc.phase.since})
	s.bus.ask(unit.Path, serviceInterface, append(svc.outcome.properties(), property{"Slice", &svc.slice})...)
	// What an earlier session saw is better than the record.
	if old := s.services[unit.Name]; old != nil && !old.running && old.cause != "" && bytes.Equal(old.run.invocation, svc.run.invocation) {
		svc.run, svc.cause, svc.ended = old.run, old.cause, old.ended
		return
	}
	svc.run.askedToStop = svc.outcome.looksStopped()
	svc.cause, svc.ended = svc.outcome.cause(svc.run.askedToStop), svc.phase.time()
}

func (s *session) handle(n *notice) error {
	switch n.kind {
	case serviceChanged, unitChanged:
		return s.change(n)
	case unitRemoved:
		if !s.reloading && s.services[n.unit] != nil {
			delete(s.services, n.unit)
			s.changed[n.unit] = nil
		}
	case reloadBegan:
		s.reloading = true
	case reloadEnded, unitFilesChanged:
		s.reloading = false
		for name, svc := range s.services {
			if svc.expected.OK {
				svc.expected, s.changed[name] = procfs.Maybe[bool]{}, svc
			}
		}
	}
	return nil
}

func (s *session) change(n *notice) error {
	svc := s.services[n.unit]
	if svc == nil {
		target, ok := targetOf(n.unit)
		if !ok {
			return nil
		}
		if len(s.services) >= limits.MaxContainers {
			return errTooManyServices
		}
		svc = &service{target: target}
		s.services[n.unit] = svc
	}
	if n.kind == serviceChanged {
		svc.outcome = n.outcome
		return nil
	}
	s.changed[n.unit] = svc
	if svc.begins(n.phase) {
		s.begin(svc, n.phase)
	}
	if svc.enter(n.phase); svc.running && n.phase.isDown() {
		s.end(svc)
	}
	return nil
}

func (s *session) begin(svc *service, p phase) {
	var slice string
	if s.bus.ask(pathOf(svc.target.ID), serviceInterface, property{"Slice", &slice}); slice != "" {
		svc.slice = slice
	}
	inode := s.inodeOf(svc)
	svc.running, svc.expected = true, procfs.Maybe[bool]{}
	svc.run = run{invocation: p.invocation, startJob: p.job.ID, inode: inode, inherited: inode != 0 && inode == svc.run.inode}
	started := workload.Event{Kind: workload.Started}
	if p.isUp() {
		svc.run.began, started.Time = p.sinceMonotonic, p.time()
	}
	s.announce(svc, started)
	// Steps learn of it at once, so that its exit waits for a cause even if the notices queue up.
	s.ledger.update(map[string]*service{svc.target.ID: svc})
}

func (s *session) end(svc *service) {
	svc.running, svc.run.invocation = false, svc.phase.invocation
	svc.cause, svc.ended = svc.outcome.cause(svc.run.askedToStop), svc.phase.time()
	// A script with RemainAfterExit= may leave a daemon behind. systemd will not see that end, but its cgroup will.
	if svc.phase.subState == "exited" && svc.run.inode != 0 && s.inodeOf(svc) == svc.run.inode {
		return
	}
	exited := workload.Event{Kind: workload.Exited, Time: svc.ended, Cause: svc.cause, Ran: svc.ran()}
	exited.ExitCode, exited.Signal = svc.outcome.exit()

	// systemd has these for as long as the unit stays loaded and does not start again, the peak since version 255.
	const unknown = math.MaxUint64
	var cpu, peak uint64 = unknown, unknown
	delegates := true
	s.bus.ask(pathOfRun(svc.run.invocation), serviceInterface,
		property{"Delegate", &delegates}, property{"CPUUsageNSec", &cpu}, property{"MemoryPeak", &peak})
	// The figures of a unit that makes its own cgroups may be those of other workloads.
	if !delegates && cpu != unknown {
		exited.CPUTime = procfs.Some(time.Duration(cpu))
	}
	if !delegates && peak != unknown && !svc.run.inherited {
		exited.MemoryPeak = procfs.Some(peak)
	}
	s.announce(svc, exited)
}

func (s *session) announce(svc *service, e workload.Event) {
	place := svc.cgroup()
	if svc.slice != "" {
		e.Cgroup = place
	}
	s.ledger.announce(adapter.Event{Event: e, Places: []string{place}})
}

// inodeOf returns zero for a service that has no cgroup.
func (s *session) inodeOf(svc *service) uint64 {
	var st unix.Stat_t
	if unix.Lstat(s.env.Paths.Cgroup+svc.cgroup(), &st) != nil {
		return 0
	}
	return st.Ino
}
