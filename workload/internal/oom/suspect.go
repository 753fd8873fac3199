package oom

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// maxSuspects bounds what one workload in a tight loop can pile up.
const maxSuspects = 256

// A victim is a workload that has, or may have, lately been killed.
type victim struct {
	// cgroup and topLevel are empty when they are not known. limit is the cgroup's own.
	cgroup, topLevel string
	limit            procfs.Maybe[uint64]
	activeAt         uint64
	// down says that the runtime's last word was an exit.
	down bool

	// kills have not been handed on yet.
	kills    []Kill
	suspects []suspect
	// spareKills were read from the workload's own file, and have matched no suspect yet.
	spareKills, spareKillsAt uint64
	// spared counts the runs whose own file has shown no kill at their end, and that have cleared no suspect yet.
	spared, sparedAt uint64
}

// A Sign is what an exit says about a kill.
type Sign int

// The signs.
const (
	NoSign Sign = iota
	// BySIGKILL is for an exit by that signal which the runtime cannot account for.
	BySIGKILL
	// ByOOMKiller is for one that the runtime puts down to the OOM killer.
	ByOOMKiller
)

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

func (v *victim) sawKill(kill Kill, step uint64) {
	v.kills = append(v.kills, kill)
	v.spareKills, v.spareKillsAt = v.spareKills+max(kill.Count, 1), step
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

func (v *victim) exited(sign Sign, step uint64) {
	v.down = true
	explained := false
	for i := range v.suspects {
		explained = explained || !v.suspects[i].closed
		v.suspects[i].ended, v.suspects[i].closed = true, true
	}
	if !explained && sign != NoSign {
		v.suspect(suspect{at: step, certain: sign == ByOOMKiller, ended: true, closed: true})
	}
}

func (v *victim) suspect(s suspect) {
	if len(v.suspects) < maxSuspects {
		v.suspects = append(v.suspects, s)
	}
}

// reviewSuspects drops what is more than life steps old, and clears the suspects whose kills the workload's own
// file has shown, or ruled out.
func (v *victim) reviewSuspects(step, life uint64) {
	v.suspects = slices.DeleteFunc(v.suspects, func(s suspect) bool { return step > s.at+life })
	if step > v.spareKillsAt+life {
		v.spareKills = 0
	}
	if step > v.sparedAt+life {
		v.spared = 0
	}
	for i := range v.suspects {
		switch s := &v.suspects[i]; {
		case s.matched:
		case v.spareKills > 0:
			s.matched = true
			v.spareKills--
		case v.spared > 0 && !s.certain:
			s.matched = true
			v.spared--
		}
	}
}
