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

const (
	maxUnitName = 255
	// Every way to shut down has a job for this unit, and nothing else has.
	shutdownTarget = "shutdown.target"
)

var errRestarted = errors.New("systemd has restarted")

type noticeKind int

const (
	unitChanged noticeKind = iota
	unitRemoved
	jobRemoved
	shutdownQueued
	unitFilesChanged
	reloadBegan
	reloadEnded
)

// A notice is what is kept of a signal.
type notice struct {
	kind     noticeKind
	sequence dbus.Sequence
	unit     string
	// Of a service, this has the whole record, and of other units the phase.
	record
	schedule
	jobID     uint32
	jobResult string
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
		return b.queue(b.noticeOf(signal))
	})
	if err != nil {
		b.fail(err)
	}
}

func (b *bus) queue(n *notice) error {
	if n == nil {
		return nil
	}
	b.unfinished.Add(1)
	select {
	case b.notices <- n:
		return nil
	default:
		b.env.Refuse(limits.Events, systemdName)
		return errBehind
	}
}

// noticeOf returns nil for a signal that is of no interest.
func (b *bus) noticeOf(signal *dbus.Signal) *notice {
	n := &notice{sequence: signal.Sequence}
	switch signal.Name {
	case managerInterface + ".UnitFilesChanged":
		n.kind = unitFilesChanged
	case managerInterface + ".Reloading":
		n.kind = reloadEnded
		if argument[bool](signal, 0) {
			n.kind = reloadBegan
		}
	case managerInterface + ".UnitRemoved":
		n.kind, n.unit = unitRemoved, argument[string](signal, 0)
	case managerInterface + ".JobNew":
		n.kind = shutdownQueued
		if argument[string](signal, 2) != shutdownTarget {
			return nil
		}
	case managerInterface + ".JobRemoved":
		n.kind, n.jobID, n.unit, n.jobResult = jobRemoved, argument[uint32](signal, 0), argument[string](signal, 2), argument[string](signal, 3)
	case propertiesInterface + ".PropertiesChanged":
		return b.changeOf(signal)
	default:
		return nil
	}
	return n
}

// changeOf joins the two signals that systemd sends at every change of a unit: one for its kind, and then one for what
// all units have. Each has all the properties that can change, so no state is missed, however short.
func (b *bus) changeOf(signal *dbus.Signal) *notice {
	unit := unitAt(signal.Path)
	if len(unit) > maxUnitName {
		return nil
	}
	if b.firstHalf == nil || b.firstHalf.unit != unit {
		b.firstHalf = &notice{unit: unit}
	}
	n, changed := b.firstHalf, argument[map[string]dbus.Variant](signal, 1)
	switch argument[string](signal, 0) {
	case serviceInterface:
		store(changed, n.serviceProperties())
	case timerInterface:
		store(changed, n.timerProperties())
	case unitInterface:
		store(changed, append(n.unitProperties(), n.clockProperty()))
		n.sequence, b.firstHalf = signal.Sequence, nil
		b.noteStop(n)
		return n
	}
	return nil
}

func store(values map[string]dbus.Variant, wanted []property) {
	for _, p := range wanted {
		if value, ok := values[p.name]; ok {
			_ = value.Store(p.into) // A value of another type is as good as none.
		}
	}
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
