package source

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

	"github.com/workloadexporter/workload_exporter/workload"
)

// steadySession is how long a session must last for the next failure to be retried at once.
const steadySession = 30 * time.Second

var errNoAnswer = errors.New("the daemon has not answered yet")

// A daemon keeps a session going with the server behind a socket.
type daemon struct {
	env *env
	// name is the source's, and that of the flag --NAME.socket.
	name, socket string
	// session lists what the daemon has, calls setUp, and follows its events until something fails.
	session func(context.Context) error
	events  eventQueue

	// tried is closed when the first session is up or has failed.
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

// newDaemon returns nil if the socket is not used.
func newDaemon(e *env, name, socket string, session func(context.Context) error) *daemon {
	if socket == "" {
		return nil
	}
	d := &daemon{
		env: e, name: name, socket: socket, session: session,
		tried: make(chan struct{}), nudged: make(chan struct{}, 1), latest: daemonState{err: errNoAnswer},
	}
	d.markTried = sync.OnceFunc(func() { close(d.tried) })
	return d
}

func (d *daemon) run(ctx context.Context) {
	pauses := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: d.env.retryCeiling}
	for {
		began := time.Now()
		err := d.attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errTooLarge) {
			d.env.refuse(replyLimit, d.socket)
		}
		d.setState(err)

		if time.Since(began) > steadySession {
			pauses.Reset()
		}
		// Where nobody listens, each step has another look. A runtime that the node has never had costs no timer.
		var retry <-chan time.Time
		var step <-chan struct{}
		missing := errors.Is(err, fs.ErrNotExist)
		if missing || errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, errAsleep) {
			step = d.nudged
		}
		if errors.Is(err, errPodmanAsDocker) {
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

func (d *daemon) attempt(ctx context.Context) error {
	if _, err := os.Stat(d.socket); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return d.env.contain(d.name, func() error { return d.session(ctx) })
}

func (d *daemon) dial(ctx context.Context) (net.Conn, error) {
	dialer := net.Dialer{Timeout: d.env.requestTimeout}
	return dialer.DialContext(ctx, "unix", d.socket)
}

// nudge says that a step has passed.
func (d *daemon) nudge() {
	signal(d.nudged)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (d *daemon) setUp() {
	d.setState(nil)
}

func (d *daemon) setState(err error) {
	d.mu.Lock()
	d.latest = daemonState{err: err, wasUp: d.latest.wasUp || err == nil}
	d.mu.Unlock()
	d.markTried()
}

func (d *daemon) state() daemonState {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.latest
}

func (d *daemon) isUp() bool {
	return d != nil && d.state().err == nil
}

// mayAnswer reports whether there is anybody to wait for.
func (d *daemon) mayAnswer() bool {
	if d == nil {
		return false
	}
	err := d.recheck(d.state().err)
	return err == nil || errors.Is(err, errNoAnswer) || errors.Is(err, errAsleep)
}

// recheck notices a socket that has appeared since the last try.
func (d *daemon) recheck(err error) error {
	if errors.Is(err, fs.ErrNotExist) && unix.Access(d.socket, unix.F_OK) == nil {
		return errNoAnswer
	}
	return err
}

// status describes the daemon. needed says that there are workloads which only it can name.
func (d *daemon) status(needed bool) workload.SourceStatus {
	if d == nil {
		return absent("its socket is not used")
	}
	state := d.state()
	err, wasUp := state.err, state.wasUp
	if needed {
		err = d.recheck(err)
	}
	switch {
	case err == nil:
		return up
	case !wasUp && !needed && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, errAsleep) || errors.Is(err, errPodmanAsDocker)):
		return absent(err.Error())
	case !wasUp && errors.Is(err, fs.ErrNotExist):
		return down(err, "In a container, mount "+d.socket+". If the socket is elsewhere, set --"+d.name+".socket.")
	case errors.Is(err, fs.ErrPermission):
		return down(err, "Add the exporter's user to the group that may write to "+d.socket+", which gives it the daemon's power. "+
			"To do without these names, set --"+d.name+".socket to nothing.")
	default:
		return down(err, "Check that "+d.name+" runs and answers. The exporter keeps trying.")
	}
}
