package lifecycle

import (
	"github.com/workloadexporter/workload_exporter/procfs"
)

// A history is what has lately happened to one workload id.
type history struct {
	id  string
	app App
	// named is false while app is only a stand-in for a name that is being asked for.
	named             bool
	begunAt, activeAt uint64

	starts, exits accounts
	exitCode      procfs.Maybe[int]
	// kills are not yet booked to the app.
	kills uint64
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
