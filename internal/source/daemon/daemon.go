// Package daemon follows a runtime's daemon beside the steps. daemon.go keeps a session going, and http.go, timeout.go
// and follow.go serve sessions. containers.go holds what they have learned, which a step takes through lookup.go, facts.go
// and inactive.go. group.go is for a runtime that can have several daemons.
package daemon

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// steadySession is how long a session must last for the next failure to be retried at once.
const steadySession = 30 * time.Second

// An AsleepError ends a session that has left a stopped daemon alone. The next step has another look.
type AsleepError string

func (e AsleepError) Error() string { return string(e) }

// A WrongDaemonError ends a session that has found another runtime behind the socket, which seldom changes.
type WrongDaemonError string

func (e WrongDaemonError) Error() string { return string(e) }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// A Daemon keeps a session going with the server behind a socket. It is an adapter.Client.
type Daemon struct {
	Socket string
	// CheckAwake, if set before Run, is asked before each connection, and forbids it with an AsleepError.
	CheckAwake func() error

	env *adapter.Env
	// name is the source's, and that of the flag --NAME.socket.
	name string
	// session lists what the daemon has, calls SetUp, and follows its events until something fails.
	session func(context.Context) error

	tried     chan struct{}
	markTried func()
	nudged    chan struct{}

	mu     sync.Mutex
	latest daemonState
}

type daemonState struct {
	// err is nil while a session is up.
	err   error
	wasUp bool
}

// New returns nil if the socket is not used.
func New(e *adapter.Env, name, socket string, session func(context.Context) error) *Daemon {
	if socket == "" {
		return nil
	}
	d := &Daemon{
		env: e, name: name, Socket: socket, session: session,
		tried: make(chan struct{}), nudged: make(chan struct{}, 1), latest: daemonState{err: adapter.ErrNoAnswer},
	}
	d.markTried = sync.OnceFunc(func() { close(d.tried) })
	return d
}

// Clients is an Adapter's Clients, for a runtime with this one daemon. d may be nil.
func (d *Daemon) Clients() func() []adapter.Client {
	if d == nil {
		return nil
	}
	clients := []adapter.Client{d}
	return func() []adapter.Client { return clients }
}

// Tried is closed when the first session is up or has failed.
func (d *Daemon) Tried() <-chan struct{} {
	return d.tried
}

// Run starts one session after another, until ctx ends.
func (d *Daemon) Run(ctx context.Context) {
	pauses := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: d.env.RetryCeiling}
	for {
		began := time.Now()
		err := d.attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, limits.ErrTooLarge) {
			d.env.Refuse(limits.ReplySize, d.Socket)
		}
		d.setState(err)

		if time.Since(began) > steadySession {
			pauses.Reset()
		}
		// Where nobody listens, each step has another look. A runtime that the node has never had costs no timer.
		var retry <-chan time.Time
		var step <-chan struct{}
		missing := errors.Is(err, fs.ErrNotExist)
		if missing || errors.Is(err, unix.ECONNREFUSED) || is[AsleepError](err) {
			step = d.nudged
		}
		if is[WrongDaemonError](err) {
			retry = time.After(time.Hour)
		} else if d.state().wasUp || !missing {
			retry = time.After(pauses.NextBackOff())
		}
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case <-step:
		}
	}
}

func (d *Daemon) attempt(ctx context.Context) error {
	if _, err := os.Stat(d.Socket); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return d.env.Contain(d.name, func() error { return d.session(ctx) })
}

// Dial connects to the socket.
func (d *Daemon) Dial(ctx context.Context) (net.Conn, error) {
	if d.CheckAwake != nil {
		if err := d.CheckAwake(); err != nil {
			return nil, err
		}
	}
	var dialer net.Dialer // A Unix socket accepts or refuses at once.
	return dialer.DialContext(ctx, "unix", d.Socket)
}

// Nudge says that a step has passed.
func (d *Daemon) Nudge() {
	signal(d.nudged)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// SetUp is for a session to call once it has listed what the daemon has.
func (d *Daemon) SetUp() {
	d.setState(nil)
}

// SetDown is for a session whose calls fail, but which goes on reading events.
func (d *Daemon) SetDown(err error) {
	d.setState(err)
}

func (d *Daemon) setState(err error) {
	d.mu.Lock()
	d.latest = daemonState{err: err, wasUp: d.latest.wasUp || err == nil}
	d.mu.Unlock()
	d.markTried()
}

func (d *Daemon) state() daemonState {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.latest
}

// Err says why no session is up.
func (d *Daemon) Err() error {
	return d.state().err
}

// IsUp reports whether a session is up. d may be nil.
func (d *Daemon) IsUp() bool {
	return d != nil && d.state().err == nil
}

// mayAnswer reports whether there is anybody to wait for.
func (d *Daemon) mayAnswer() bool {
	if d == nil {
		return false
	}
	err := d.recheck(d.state().err)
	return err == nil || errors.Is(err, adapter.ErrNoAnswer) || is[AsleepError](err)
}

// recheck notices a socket that has appeared since the last try.
func (d *Daemon) recheck(err error) error {
	if errors.Is(err, fs.ErrNotExist) && unix.Access(d.Socket, unix.F_OK) == nil {
		return adapter.ErrNoAnswer
	}
	return err
}

// Status describes the daemon. needed says that there are workloads which only it can name.
func (d *Daemon) Status(needed bool) workload.SourceStatus {
	if d == nil {
		return adapter.Absent("its socket is not used")
	}
	state := d.state()
	err, wasUp := state.err, state.wasUp
	if needed {
		err = d.recheck(err)
	}
	switch {
	case err == nil:
		return adapter.Up
	case !wasUp && !needed && (errors.Is(err, fs.ErrNotExist) || is[AsleepError](err) || is[WrongDaemonError](err)):
		return adapter.Absent(err.Error())
	case !wasUp && errors.Is(err, fs.ErrNotExist):
		return adapter.Down(err, "In a container, mount "+d.Socket+". If the socket is elsewhere, set --"+d.name+".socket.")
	case errors.Is(err, fs.ErrPermission):
		return adapter.Forbidden(err, d.Socket, "add the exporter's user to the group that may write to "+d.Socket+", which gives it the daemon's power. "+
			"To do without these names, set --"+d.name+".socket to nothing.")
	default:
		return adapter.Down(err, "Check that "+d.name+" runs and answers. The exporter keeps trying.")
	}
}
