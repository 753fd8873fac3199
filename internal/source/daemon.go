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

	mu    sync.Mutex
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
		tried: make(chan struct{}), nudged: make(chan struct{}, 1), err: errNoAnswer,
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
		if _, wasUp := d.state(); wasUp || !missing {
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
	d.err, d.wasUp = err, d.wasUp || err == nil
	d.mu.Unlock()
	d.markTried()
}

func (d *daemon) state() (err error, wasUp bool) { //nolint:staticcheck // The error is the state, not a failure to get it.
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.err, d.wasUp
}

// mayAnswer reports whether there is anybody to wait for.
func (d *daemon) mayAnswer() bool {
	if d == nil {
		return false
	}
	err, _ := d.state()
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(d.socket)
	}
	return err == nil || errors.Is(err, errNoAnswer) || errors.Is(err, errAsleep)
}

// status describes the daemon. needed says that there are workloads which only it can name.
func (d *daemon) status(needed bool) workload.SourceStatus {
	if d == nil {
		return absent("its socket is not used")
	}
	err, wasUp := d.state()
	switch {
	case err == nil:
		return up
	case !wasUp && !needed && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, errAsleep)):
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

// follow handles a stream's messages and the registry's questions, one at a time, so that an answer never
// overtakes a later event. next must return once ctx ends.
func follow[M any](ctx context.Context, r *registry, next func() (M, error), handle func(M) error, lookUp func(keys []string) error) error {
	messages, failed := make(chan M), make(chan error, 1)
	go func() {
		failed <- r.env.contain(r.daemon.name, func() error {
			for {
				message, err := next()
				if err != nil {
					return err
				}
				select {
				case messages <- message:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		})
	}()
	for {
		var err error
		select {
		case message := <-messages:
			err = handle(message)
		case <-r.asked:
			if keys := r.takeQuestions(); len(keys) > 0 {
				err = lookUp(keys)
			}
		case err = <-failed:
		}
		if err != nil {
			return err
		}
	}
}
