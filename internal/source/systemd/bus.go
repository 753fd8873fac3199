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
	timerInterface      = systemdName + ".Timer"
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
	socket  *socket
	after   func(time.Duration) <-chan time.Time
	notices chan *notice
	stops   stops
	// firstHalf is the reader's own.
	firstHalf *notice
	// unfinished counts the notices whose facts the ledger does not have yet, and an open ping.
	unfinished atomic.Int64
}

// connect returns a bus that has subscribed to systemd's changes. It closes the socket when ctx ends.
func connect(ctx context.Context, e *adapter.Env, conn net.Conn, stops stops) (*bus, error) {
	b := &bus{env: e, after: time.After, socket: &socket{Conn: conn}, notices: make(chan *notice, limits.MaxEvents), stops: stops}
	b.ctx, b.fail = context.WithCancelCause(ctx)
	context.AfterFunc(b.ctx, func() { _ = conn.Close() })
	var err error
	if b.conn, err = dbus.NewConn(b.socket, dbus.WithContext(b.ctx), dbus.WithSignalHandler(b)); err != nil {
		return nil, err
	}
	if err := b.logIn(); err != nil {
		return nil, err
	}
	context.AfterFunc(b.conn.Context(), func() { b.fail(errClosed) })
	return b, b.subscribe()
}

// The bus may be silent for so many slices, each a tenth of the usual timeout. pid 1 is busiest when many services end,
// and a new connection would miss just those.
const timeoutSlices = 30

// withTimeout ends the connection if the bus stays silent while talk waits, which also frees a write to a bus that does
// not read. It counts the time in slices, so that a pause of the exporter itself takes only one of them.
func (b *bus) withTimeout(what string, talk func() error) error {
	done := make(chan struct{})
	defer close(done)
	go func() {
		slice := b.env.RequestTimeout / 10
		for silent := 0; silent < timeoutSlices; silent++ {
			lastRead := b.socket.lastRead.Load()
			select {
			case <-done:
				return
			case <-b.after(slice):
			}
			if b.socket.lastRead.Load() != lastRead {
				silent = -1
			}
		}
		b.fail(fmt.Errorf("%s has not answered in %s", what, timeoutSlices*slice))
	}()
	err := talk()
	if b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}

func (b *bus) logIn() error {
	return b.withTimeout("the bus", func() error {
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
	err := b.withTimeout(destination, func() error {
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
		fromSystemd + "member='PropertiesChanged',arg0='" + timerInterface + "'",
		fromSystemd + "member='UnitRemoved'",
		fromSystemd + "member='JobRemoved'",
		fromSystemd + "member='JobNew',arg2='" + shutdownTarget + "'",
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
	b.unfinished.Add(1)
	defer b.unfinished.Add(-1)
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

// list returns the loaded units of some states and names, and the list's place among the connection's messages.
// With no states or patterns, any will do.
func (b *bus) list(states, patterns []string) (units []listedUnit, at dbus.Sequence, err error) {
	call := b.call(systemdName, managerPath, managerInterface+".ListUnitsByPatterns", states, patterns)
	if err = call.Store(&units); len(units) > limits.MaxContainers {
		err = errTooManyUnits
	}
	return units, call.ResponseSequence, err
}

// A property is a name, and where its value goes.
type property struct {
	name string
	into any
}

// A question is about some properties of one object.
type question struct {
	path          dbus.ObjectPath
	dbusInterface string
	properties    []property
}

func about(path dbus.ObjectPath, dbusInterface string, properties ...property) question {
	return question{path, dbusInterface, properties}
}

// ask takes one round trip. It leaves alone what systemd does not know, as when the unit is gone. Any other failure ends
// the connection. It asks for each property by name, since all of a service's hundreds cost pid 1 far more.
func (b *bus) ask(questions ...question) {
	if len(questions) == 0 {
		return
	}
	_ = b.withTimeout(systemdName, func() error {
		answers := map[*dbus.Call]any{}
		for _, q := range questions {
			object := b.conn.Object(systemdName, q.path)
			for _, p := range q.properties {
				answers[object.GoWithContext(b.ctx, propertiesInterface+".Get", dbus.FlagNoAutoStart, nil, q.dbusInterface, p.name)] = p.into
			}
		}
		for call, into := range answers {
			_ = (<-call.Done).Store(into)
		}
		if !b.conn.Connected() {
			b.fail(errClosed)
		}
		return nil
	})
}

// isCaughtUp reports whether the ledger has the facts of all that the bus has sent.
func (b *bus) isCaughtUp() bool {
	return b.socket.isQuiet() && b.unfinished.Load() == 0
}
