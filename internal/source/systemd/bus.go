package systemd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

const (
	busName = "org.freedesktop.DBus"
	busPath = "/org/freedesktop/DBus"

	systemdName = "org.freedesktop.systemd1"
	managerPath = "/org/freedesktop/systemd1"
	unitPaths   = managerPath + "/unit/"

	propertiesInterface = busName + ".Properties"
	managerInterface    = systemdName + ".Manager"
	unitInterface       = systemdName + ".Unit"
	serviceInterface    = systemdName + ".Service"
)

var (
	errRefused   = errors.New("the bus refuses the exporter")
	errNoSystemd = errors.New("systemd is not on the bus")
	errClosed    = errors.New("the bus has closed the connection")
	errBehind    = errors.New("systemd announces changes faster than the exporter can follow")
)

// A bus is one connection to systemd.
type bus struct {
	env  *adapter.Env
	conn *dbus.Conn
	// ctx ends with the connection, and its cause says why.
	ctx  context.Context
	fail context.CancelCauseFunc
	// owner is systemd's unique name. Any user may send signals to the exporter, but not under that name.
	owner   atomic.Value
	notices chan *notice
}

// connect returns a bus that has subscribed to systemd's changes. It closes the socket when ctx ends.
func connect(ctx context.Context, e *adapter.Env, socket net.Conn) (*bus, error) {
	b := &bus{env: e, notices: make(chan *notice, limits.MaxEvents)}
	b.ctx, b.fail = context.WithCancelCause(ctx)
	context.AfterFunc(b.ctx, func() { _ = socket.Close() })
	var err error
	if b.conn, err = dbus.NewConn(socket, dbus.WithContext(b.ctx), dbus.WithSignalHandler(b)); err != nil {
		return nil, err
	}
	if err := b.logIn(); err != nil {
		return nil, err
	}
	context.AfterFunc(b.conn.Context(), func() { b.fail(errClosed) })
	return b, b.subscribe()
}

// patiently ends the connection unless talk returns in time, which also frees a write to a bus that does not read.
func (b *bus) patiently(what string, talk func() error) error {
	timer := time.AfterFunc(b.env.RequestTimeout, func() { b.fail(fmt.Errorf("%s has not answered in %s", what, b.env.RequestTimeout)) })
	defer timer.Stop()
	err := talk()
	if b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}

func (b *bus) logIn() error {
	return b.patiently("the bus", func() error {
		uid := strconv.Itoa(os.Geteuid())
		err := b.conn.Auth([]dbus.Auth{dbus.AuthExternal(uid)})
		if err == nil {
			err = b.conn.BusObject().CallWithContext(b.ctx, busName+".Hello", 0).Err
		}
		if err != nil {
			// dbus-daemon hangs up on a user that it cannot look up.
			return fmt.Errorf("%w as user %s: %w", errRefused, uid, err)
		}
		return nil
	})
}

func (b *bus) call(destination string, path dbus.ObjectPath, method string, args ...any) (call *dbus.Call) {
	err := b.patiently(destination, func() error {
		call = b.conn.Object(destination, path).CallWithContext(b.ctx, method, dbus.FlagNoAutoStart, args...)
		return call.Err
	})
	if errorName(err) == "AccessDenied" {
		err = fmt.Errorf("%w: %w", errRefused, err)
	}
	return &dbus.Call{Body: call.Body, ResponseSequence: call.ResponseSequence, Err: err}
}

// errorName returns the last word of the name of an error that came over the bus.
func errorName(err error) string {
	answer, _ := errors.AsType[dbus.Error](err)
	return answer.Name[strings.LastIndexByte(answer.Name, '.')+1:]
}

func (b *bus) subscribe() error {
	fromSystemd := "type='signal',sender='" + systemdName + "',"
	for _, rule := range []string{
		"type='signal',sender='" + busName + "',member='NameOwnerChanged',arg0='" + systemdName + "'",
		fromSystemd + "member='PropertiesChanged',arg0='" + serviceInterface + "'",
		fromSystemd + "member='PropertiesChanged',arg0='" + unitInterface + "'",
		fromSystemd + "member='UnitRemoved'",
		fromSystemd + "member='UnitFilesChanged'",
		fromSystemd + "member='Reloading'",
	} {
		if err := b.call(busName, busPath, busName+".AddMatch", rule).Err; err != nil {
			return err
		}
	}
	var owner string
	if err := b.call(busName, busPath, busName+".GetNameOwner", systemdName).Store(&owner); errorName(err) == "NameHasNoOwner" {
		return errNoSystemd
	} else if err != nil {
		return err
	}
	b.owner.Store(owner)
	return b.call(systemdName, managerPath, managerInterface+".Subscribe").Err
}

func (b *bus) ping() error {
	return b.call(systemdName, managerPath, busName+".Peer.Ping").Err
}

// A listedUnit is a row of systemd's list of units.
type listedUnit struct {
	Name, Description, LoadState, ActiveState, SubState, Following string
	Path                                                           dbus.ObjectPath
	JobID                                                          uint32
	JobType                                                        string
	JobPath                                                        dbus.ObjectPath
}

// listServices also returns the list's place among the connection's messages.
func (b *bus) listServices() (units []listedUnit, at dbus.Sequence, err error) {
	call := b.call(systemdName, managerPath, managerInterface+".ListUnitsByPatterns", []string{}, []string{"*.service"})
	if err = call.Store(&units); len(units) > limits.MaxContainers {
		err = errTooManyServices
	}
	return units, call.ResponseSequence, err
}

// A property is a question about a unit, and where the answer goes.
type property struct {
	name string
	into any
}

// ask leaves alone what systemd does not know, as when the unit is gone. Any other failure ends the connection.
// It asks for each by name, since all of a service's hundreds of properties cost pid 1 far more.
func (b *bus) ask(path dbus.ObjectPath, dbusInterface string, properties ...property) {
	_ = b.patiently(systemdName, func() error {
		calls := make([]*dbus.Call, len(properties))
		for i, p := range properties {
			calls[i] = b.conn.Object(systemdName, path).GoWithContext(b.ctx, propertiesInterface+".Get", dbus.FlagNoAutoStart, nil, dbusInterface, p.name)
		}
		for i, call := range calls {
			_ = (<-call.Done).Store(properties[i].into)
		}
		if !b.conn.Connected() {
			b.fail(errClosed)
		}
		return nil
	})
}
