package source

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/workload"
)

// A matcher knows a runtime's cgroups by their paths. It may also be a placer, a reporter or a client.
type matcher interface {
	// match is called once for each new cgroup. It returns nil for one that is not the runtime's.
	match(c *cgroup) *claim
}

// shape is a matcher that needs nothing but the path.
type shape func(c *cgroup) *claim

func (s shape) match(c *cgroup) *claim { return s(c) }

// A placer has been told where its workloads are, which beats what any path looks like.
type placer interface {
	// place is called for every cgroup at every step. If c is a workload, it overwrites t and returns true.
	place(c *cgroup, t *workload.Target) bool
}

// A reporter has a source of names that can fail.
type reporter interface {
	// status is called after each walk.
	status() workload.SourceStatus
}

// A client follows a daemon.
type client interface {
	// connection is nil when the daemon's socket is not used.
	connection() *daemon
}

// A claim makes a cgroup a workload.
type claim struct {
	// target is what the path alone tells.
	target workload.Target
	// name, if set, adds what the runtime knows to a copy of target, at every step.
	name    func(*workload.Target)
	nesting nesting
	by      *runtime
}

// nesting says what happens when a workload holds others.
type nesting int

const (
	hidesInner       nesting = iota // A container or VM: what is inside is in its totals.
	yieldsToAny                     // A unit.
	yieldsToReported                // The operator's own choice, which filtering out the inner ones brings back.
)

// quietPeriod is how long a source must work before its next failure is logged again.
const quietPeriod = 5 * time.Minute

// runtime is a wired matcher. It contains the matcher's panics and logs its state.
type runtime struct {
	matcher
	placer placer
	daemon *daemon
	env    *env
	name   string
	// wanted is false when no orchestrator of the runtime is reported. It still claims, but looks up no names.
	wanted bool

	panicked     error
	panickedStep uint64
	lastDown     time.Time
	saidDown     bool
}

func (r *runtime) guard(call func()) {
	defer func() {
		if cause := recover(); cause != nil {
			r.panicked, r.panickedStep = r.env.panicError(r.name, cause), r.env.step
		}
	}()
	call()
}

// panicError logs a source's first panic. It must be called from the deferred function that recovered it.
func (e *env) panicError(source string, cause any) error {
	if e.firstTime("panic " + source) {
		level.Error(e.Logger).Log("msg", "A source panicked; the others go on", "source", source, "panic", cause, "stack", debug.Stack())
	}
	return fmt.Errorf("panic: %v", cause)
}

// contain turns a panic of call into an error. Every goroutine of a source runs under it.
func (e *env) contain(source string, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = e.panicError(source, cause)
		}
	}()
	return call()
}

// report returns the runtime's state, unless there is nothing to say.
func (r *runtime) report() (status workload.SourceStatus, ok bool) {
	if source, can := r.matcher.(reporter); can && r.wanted {
		r.guard(func() { status = source.status() })
	} else if r.panicked == nil {
		return status, false
	} else {
		status = up
	}
	if r.panicked != nil && r.panickedStep == r.env.step {
		status = down(r.panicked, "Report this as a bug, with the stack from the log.")
	}
	status.Name = r.name
	r.log(status)
	return status, true
}

func (r *runtime) log(status workload.SourceStatus) {
	switch {
	case status.Reason == errNoAnswer.Error(): // The call's deadline will tell whether that is a fault.
	case status.State == workload.SourceDown:
		if r.lastDown.IsZero() || time.Since(r.lastDown) > quietPeriod && !r.saidDown {
			r.saidDown = true
			level.Warn(r.env.Logger).Log("msg", "A source of names is down; kernel metrics go on",
				"source", r.name, "reason", status.Reason, "cure", status.Cure)
		}
		r.lastDown = time.Now()
	case r.saidDown:
		r.saidDown = false
		if status.State == workload.SourceUp {
			level.Info(r.env.Logger).Log("msg", "A source of names is back", "source", r.name)
		}
	}
}

var up = workload.SourceStatus{State: workload.SourceUp}

func absent(reason string) workload.SourceStatus {
	return workload.SourceStatus{State: workload.SourceAbsent, Reason: reason}
}

func down(err error, cure string) workload.SourceStatus {
	return workload.SourceStatus{State: workload.SourceDown, Reason: err.Error(), Cure: cure}
}
