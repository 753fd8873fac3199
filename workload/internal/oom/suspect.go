package oom

import (
	"slices"
)

// maxSuspects bounds what one workload in a tight loop can pile up.
const maxSuspects = 256

// A victim is a workload that has, or may have, lately been killed.
type victim struct {
	// topLevel is empty when its cgroup is not known.
	topLevel string
	activeAt uint64
	// down says that the runtime's last word was an exit.
	down bool

	// kills have not been handed on yet.
	kills    uint64
	suspects []suspect
	// spareKills were read from the workload's own file, and have matched no suspect yet.
	spareKills, spareKillsAt uint64
}

// A suspect is a sign of a kill. It counts nothing, but can name a kill that only a top-level cgroup has counted.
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

func (v *victim) sawKills(kills, step uint64) {
	v.kills += kills
	v.spareKills, v.spareKillsAt = v.spareKills+kills, step
}

func (v *victim) started() {
	v.down = false
	for i := range v.suspects {
		v.suspects[i].closed = v.suspects[i].ended
	}
}

func (v *victim) outOfMemory(step uint64) {
	// The event can trail the exit that it explains.
	if last := len(v.suspects) - 1; v.down && last >= 0 && !v.suspects[last].certain {
		v.suspects[last].certain = true
	} else {
		v.suspect(suspect{at: step, certain: true, ended: v.down})
	}
}

func (v *victim) exited(bySIGKILL bool, step uint64) {
	v.down = true
	explained := false
	for i := range v.suspects {
		explained = explained || !v.suspects[i].closed
		v.suspects[i].ended, v.suspects[i].closed = true, true
	}
	if !explained && bySIGKILL {
		v.suspect(suspect{at: step, ended: true, closed: true})
	}
}

func (v *victim) suspect(s suspect) {
	if len(v.suspects) < maxSuspects {
		v.suspects = append(v.suspects, s)
	}
}

// reviewSuspects drops what is more than life steps old, and clears the suspects whose kills the workload's own
// file has shown.
func (v *victim) reviewSuspects(step, life uint64) {
	v.suspects = slices.DeleteFunc(v.suspects, func(s suspect) bool { return step > s.at+life })
	if step > v.spareKillsAt+life {
		v.spareKills = 0
	}
	for i := range v.suspects {
		if s := &v.suspects[i]; !s.matched && v.spareKills > 0 {
			s.matched = true
			v.spareKills--
		}
	}
}
