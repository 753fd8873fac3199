package systemd

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/godbus/dbus/v5"

	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

const maxUnitName = 255

var errRestarted = errors.New("systemd has restarted")

type noticeKind int

const (
	// At every change of a service, systemd sends serviceChanged and then unitChanged. Each has all of its properties
	// that can change, so no state is missed, however short.
	serviceChanged noticeKind = iota
	unitChanged
	unitRemoved
	unitFilesChanged
	reloadBegan
	reloadEnded
)

// A notice is what is kept of a signal.
type notice struct {
	kind     noticeKind
	sequence dbus.Sequence
	unit     string
	outcome  outcome
	phase    phase
}

// An outcome is what the Service interface tells of the present or latest run.
type outcome struct {
	result   string
	restarts uint32
	// mainCode is waitid's si_code for the main process, and zero until that has ended.
	mainCode, mainStatus int32
	// mainStarted is in monotonic microseconds.
	mainStarted uint64
}

func (o *outcome) properties() []property {
	return []property{
		{"Result", &o.result}, {"NRestarts", &o.restarts}, {"ExecMainCode", &o.mainCode}, {"ExecMainStatus", &o.mainStatus},
		{"ExecMainStartTimestampMonotonic", &o.mainStarted},
	}
}

// A phase is what the Unit interface tells.
type phase struct {
	activeState, subState string
	// since and sinceMonotonic are in microseconds.
	since, sinceMonotonic uint64
	// invocation is new at each start.
	invocation []byte
	job        struct {
		ID   uint32
		Path dbus.ObjectPath
	}
}

func (p *phase) properties() []property {
	return []property{
		{"StateChangeTimestamp", &p.since}, {"InvocationID", &p.invocation}, {"StateChangeTimestampMonotonic", &p.sinceMonotonic},
		{"ActiveState", &p.activeState}, {"SubState", &p.subState}, {"Job", &p.job},
	}
}

// DeliverSignal runs in the goroutine that reads the connection, so it must not wait.
func (b *bus) DeliverSignal(_, _ string, signal *dbus.Signal) {
	err := b.env.Contain(orchestrator, func() error {
		if signal.Sender == busName && signal.Name == busName+".NameOwnerChanged" {
			return errRestarted
		}
		if b.owner.Load() != signal.Sender {
			return nil
		}
		return b.queue(noticeOf(signal))
	})
	if err != nil {
		b.fail(err)
	}
}

func (b *bus) queue(n *notice) error {
	if n == nil {
		return nil
	}
	select {
	case b.notices <- n:
		return nil
	default:
		b.env.Refuse(limits.Events, systemdName)
		return errBehind
	}
}

// noticeOf returns nil for a signal that is of no interest.
func noticeOf(signal *dbus.Signal) *notice {
	n := &notice{sequence: signal.Sequence}
	switch signal.Name {
	case managerInterface + ".UnitFilesChanged":
		n.kind = unitFilesChanged
	case managerInterface + ".Reloading":
		if n.kind = reloadEnded; argument[bool](signal, 0) {
			n.kind = reloadBegan
		}
	case managerInterface + ".UnitRemoved":
		n.kind, n.unit = unitRemoved, argument[string](signal, 0)
	case propertiesInterface + ".PropertiesChanged":
		if n.unit = unitAt(signal.Path); !strings.HasSuffix(n.unit, ".service") || len(n.unit) > maxUnitName {
			return nil
		}
		wanted := n.outcome.properties()
		if argument[string](signal, 0) == unitInterface {
			n.kind, wanted = unitChanged, n.phase.properties()
		}
		changed := argument[map[string]dbus.Variant](signal, 1)
		for _, p := range wanted {
			if value, ok := changed[p.name]; ok {
				_ = value.Store(p.into) // A value of another type is as good as none.
			}
		}
	default:
		return nil
	}
	return n
}

func argument[T any](signal *dbus.Signal, index int) (value T) {
	if index < len(signal.Body) {
		value, _ = signal.Body[index].(T)
	}
	return value
}

// unitAt reads an object path, which has _NN for any byte but a letter or a digit.
func unitAt(path dbus.ObjectPath) string {
	return cgrouptree.UnescapeUnit(strings.ReplaceAll(strings.TrimPrefix(string(path), unitPaths), "_", `\x`))
}

func pathOf(name string) dbus.ObjectPath {
	path := []byte(unitPaths)
	for i, char := range []byte(name) {
		if letter := char | 0x20; 'a' <= letter && letter <= 'z' || i > 0 && '0' <= char && char <= '9' {
			path = append(path, char)
		} else {
			path = fmt.Appendf(path, "_%02x", char)
		}
	}
	return dbus.ObjectPath(path)
}

// pathOfRun leads to a unit only until it starts again, so no answer from there is about another run.
func pathOfRun(invocation []byte) dbus.ObjectPath {
	return pathOf(hex.EncodeToString(invocation))
}
