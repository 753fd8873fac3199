package source

import (
	"context"
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

// quietPeriod is how long a source must work before its next failure is logged again.
const quietPeriod = 5 * time.Minute

// A runtime is a Finder's hold on one adapter. It runs the adapter's clients, contains its panics and logs its state.
type runtime struct {
	adapter.Adapter
	env           *adapter.Env
	name          string
	orchestrators []string
	// wanted is false when no orchestrator of the runtime is reported. It still claims, but looks up no names.
	wanted bool
	// running has the function that stops each client.
	running map[adapter.Client]context.CancelFunc
	// inactive is a copy of the adapter's list, which last changed at inactiveStep.
	inactive     []*workload.Inactive
	inactiveStep uint64

	panicked     error
	panickedStep uint64
	lastDown     time.Time
	saidDown     bool
}

func (r *runtime) guard(call func()) {
	defer func() {
		if cause := recover(); cause != nil {
			r.panicked, r.panickedStep = r.env.PanicError(r.name, cause), r.env.Step
		}
	}()
	call()
}

// tendClients starts the clients that are new, nudges the others, and stops those that are no longer listed.
func (r *runtime) tendClients(start func(adapter.Client) context.CancelFunc) {
	if r.Clients == nil || !r.wanted {
		return
	}
	r.guard(func() {
		listed := r.Clients()
		for client, stop := range r.running {
			if !slices.Contains(listed, client) {
				stop()
				delete(r.running, client)
			}
		}
		for _, client := range listed {
			if r.running[client] == nil {
				r.running[client] = start(client)
			} else {
				client.Nudge()
			}
		}
	})
}

func (r *runtime) listInactive() {
	var listed []*workload.Inactive
	if r.Inactive != nil && r.wanted {
		r.guard(func() { listed = r.Inactive() })
	}
	if !slices.Equal(listed, r.inactive) {
		r.inactive, r.inactiveStep = slices.Clone(listed), r.env.Step
	}
}

// report returns the runtime's state, unless there is nothing to say.
func (r *runtime) report() (status workload.SourceStatus, ok bool) {
	switch {
	case r.Status != nil && r.wanted:
		r.guard(func() { status = r.Status() })
	case r.panicked == nil:
		return status, false
	default:
		status = adapter.Up
	}
	if r.panicked != nil && r.panickedStep == r.env.Step {
		status = adapter.Down(r.panicked, "Report this as a bug, with the stack from the log.")
	}
	status.Name = r.name
	r.log(status)
	return status, true
}

func (r *runtime) log(status workload.SourceStatus) {
	switch {
	case adapter.IsUnanswered(status): // The call's deadline will tell whether that is a fault.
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
