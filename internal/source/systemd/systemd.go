// Package systemd finds the services of the system's and the users' systemd, and follows the system's over D-Bus.
//
// names.go names a service by its cgroup, which needs no bus. bus.go talks to systemd and signals.go reads what it
// announces. session.go follows the services, adopt.go takes them as a new connection finds them, and service.go tracks
// one. record.go reads what systemd keeps of a run, and run.go reports it. refusals.go has the starts that fail
// before there is a run, and timers.go the timers. All reaches the steps through ledger.go. stops.go tells other runtimes
// that their daemon is being stopped.
package systemd

import (
	"errors"
	"io/fs"
	"os"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/workload"
)

const orchestrator = "systemd"

// Socket is the system bus.
var Socket = &adapter.Setting{
	Flag: "systemd.socket", Help: "The system bus, on which systemd tells why services end.", Default: "/run/dbus/system_bus_socket",
	Kind: adapter.Socket,
}

// Runtime claims NAME.service and NAME@INSTANCE.service.
var Runtime = adapter.Runtime{Name: orchestrator, Orchestrators: []string{orchestrator}, Settings: []*adapter.Setting{Socket}, New: newAdapter}

type systemd struct {
	env *adapter.Env
	// daemon is nil if the bus is not used.
	daemon *daemon.Daemon
	ledger *ledger
	stops  stops
	// unannounced tells the session of a new cgroup that systemd has said nothing about.
	unannounced chan struct{}
}

func newAdapter(e *adapter.Env) adapter.Adapter {
	s := &systemd{env: e, ledger: newLedger(e), stops: stopsOf(e), unannounced: make(chan struct{}, 1)}
	s.daemon = daemon.New(e, orchestrator, e.Settings.Get(Socket), s.runSession)
	return adapter.Adapter{
		Match: s.match, Clients: s.daemon.Clients(), Facts: s.ledger.takeFacts, Inactive: s.ledger.listInactive, Status: s.status,
		Timers: s.ledger.listTimers, NamesByCgroup: true,
	}
}

func (s *systemd) match(c *cgrouptree.Cgroup) *adapter.Claim {
	target, ok := targetOf(unitOf(c.Name))
	if !ok {
		return nil
	}
	claim := &adapter.Claim{Nesting: adapter.YieldsToAny, Target: target}
	if uid := c.ManagerUID(); uid != "" {
		claim.Target.ID = uid + "/" + target.ID
	} else if s.daemon != nil {
		claim.Name = func(t *workload.Target) { t.Restarts = s.ledger.restartsAt(c.Path) }
		claim.Target.Source = orchestrator
		if s.daemon.IsUp() && !s.ledger.restartsAt(c.Path).OK && s.inodeAt(c.Path) != 0 {
			select {
			case s.unannounced <- struct{}{}:
			default:
			}
		}
	}
	return claim
}

// managesNode reports whether systemd is the node's init.
func (s *systemd) managesNode() bool {
	_, err := os.Lstat(s.env.Paths.Cgroup + "/init.scope")
	return err == nil
}

func (s *systemd) status() workload.SourceStatus {
	const loss = "Until then, services have no exit codes, causes or failed state."
	status := s.daemon.Status(false)
	if s.daemon == nil || status.State == workload.SourceUp {
		return status
	}
	switch err := s.daemon.Err(); {
	case status.State == workload.SourceAbsent:
		if s.managesNode() {
			status.Cure = "In a container, mount /run/dbus. Elsewhere, start dbus or set --systemd.socket. " + loss
		}
	case errors.Is(err, errRefused), errors.Is(err, fs.ErrPermission):
		status.Cure = "Run the exporter as a user that the node's /etc/passwd has, and let no security policy keep it from the bus " +
			"(docs/reference/runtimes.md#in-a-container). " + loss
	default:
		status.Cure = "Check that `systemctl status` answers. The exporter keeps trying. " + loss
	}
	return status
}
