package workload

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// killedExitCode is 128 + SIGKILL.
	killedExitCode = 137
	// maxSuspects bounds what one workload in a tight loop can pile up.
	maxSuspects = 256
)

// A history is what has lately happened to one workload id.
type history struct {
	app App
	// named is false while app is only a stand-in for a name that is being asked for.
	named             bool
	slice             string
	begunAt, activeAt uint64

	starts, exits accounts
	// down says that the runtime's last word was an exit.
	down     bool
	exitCode procfs.Maybe[int]

	// kills are not yet booked to the app.
	kills    uint64
	suspects []suspect
	// spareKills were read from the workload's own file, and have matched no suspect yet.
	spareKills, spareKillsAt uint64
}

// accounts counts the same things by two roads. Each may miss some, so the higher is nearer the truth.
type accounts struct {
	seen, told, booked uint64
}

func (a *accounts) take() uint64 {
	fresh := max(a.seen, a.told) - a.booked
	a.booked += fresh
	return fresh
}

// A suspect is a sign of a kill. It counts nothing, but can name a kill that only a slice has counted.
type suspect struct {
	at uint64
	// certain is for an OOM event. Exit code 137 alone may be anybody's SIGKILL.
	certain bool
	// ended says that its workload is down, and closed that no later exit can be its own. They differ for an OOM
	// event that follows an exit: it may trail that exit, or belong to a run whose start was not told.
	ended, closed bool
	// matched says that its kill has been counted.
	matched bool
}

func (h *history) sawKills(kills, step uint64) {
	h.kills += kills
	h.spareKills, h.spareKillsAt = h.spareKills+kills, step
}

func (h *history) told(event Event, step uint64) {
	if event.Cgroup != "" {
		h.slice = topSlice(event.Cgroup)
	}
	switch event.Kind {
	case Started:
		h.starts.told++
		h.down = false
		for i := range h.suspects {
			h.suspects[i].closed = h.suspects[i].ended
		}
	case OutOfMemory:
		// The event can trail the exit that it explains.
		if last := len(h.suspects) - 1; h.down && last >= 0 && !h.suspects[last].certain {
			h.suspects[last].certain = true
		} else {
			h.suspect(suspect{at: step, certain: true, ended: h.down})
		}
	case Exited:
		h.exits.told++
		h.down = true
		if event.ExitCode.OK {
			h.exitCode = event.ExitCode
		}
		explained := false
		for i := range h.suspects {
			explained = explained || !h.suspects[i].closed
			h.suspects[i].ended, h.suspects[i].closed = true, true
		}
		if !explained && event.ExitCode == procfs.Some(killedExitCode) {
			h.suspect(suspect{at: step, ended: true, closed: true})
		}
	}
}

func (h *history) suspect(s suspect) {
	if len(h.suspects) < maxSuspects {
		h.suspects = append(h.suspects, s)
	}
}

// reviewSuspects drops what is more than life steps old, and clears the suspects whose kills the workload's own
// file has shown.
func (h *history) reviewSuspects(step, life uint64) {
	h.suspects = slices.DeleteFunc(h.suspects, func(s suspect) bool { return step > s.at+life })
	if step > h.spareKillsAt+life {
		h.spareKills = 0
	}
	for i := range h.suspects {
		if s := &h.suspects[i]; !s.matched && h.spareKills > 0 {
			s.matched = true
			h.spareKills--
		}
	}
}

// book moves what is new to the app's counters.
func (h *history) book(to *apps) {
	starts, exits := h.starts.take(), h.exits.take()
	if starts+exits+h.kills == 0 && !h.exitCode.OK {
		return
	}
	a := to.get(h.app)
	a.starts, a.exits = a.starts+starts, a.exits+exits
	to.addKills(a, h.kills)
	if h.exitCode.OK {
		a.exitCode = h.exitCode
	}
	h.kills, h.exitCode = 0, procfs.Maybe[int]{}
}
