package oom

import (
	"errors"
	"path"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
)

// A Kill is what the OOM killer did to one run of a workload in one step.
type Kill struct {
	// ID is empty where the victim is not known. Below may then be the cgroup that it was in.
	ID, Below string
	// Count is the kernel's, of processes.
	Count uint64
	// At is zero where the time is not known.
	At time.Time
	// Shown says that the victim's own file has shown the kill, and Whole that it took all of its processes.
	Shown, Whole bool

	Shortage Shortage
	// Limit is the one that was hit, and LimitCgroup the cgroup that has it.
	Limit       procfs.Maybe[uint64]
	LimitCgroup string

	// atOwnLimit and ownLimit are as the victim's own files have them.
	atOwnLimit procfs.Maybe[bool]
	ownLimit   procfs.Maybe[uint64]
}

// A Shortage is where memory ran out.
type Shortage int

// The shortages.
const (
	UnknownShortage Shortage = iota
	// AtOwnLimit includes an equal limit further up, as in a pod of one container.
	AtOwnLimit
	AtParentLimit
	OnNode
)

// explain sets the shortage of a kill in a cgroup, which is empty if it is not known. The kill was counted by the kernel
// at most age steps ago. Where the signs allow two answers it gives none.
func (h *hits) explain(fs *procfs.FS, k *Kill, cgroup string, step, age uint64) {
	if k.atOwnLimit.Value {
		k.Shortage = AtOwnLimit
		if k.ownLimit.OK && k.ownLimit.Value != procfs.Unlimited {
			k.Limit, k.LimitCgroup = k.ownLimit, cgroup
			return
		}
	}
	// The latest step with a sign decides, so that an earlier kill nearby does not cloud this one.
	for at := step; at+age >= step && at > 0; at-- {
		var found []Kill
		for i := range h.recent {
			if one := &h.recent[i]; one.step == at {
				if candidate, ok := one.explain(fs, k, cgroup); ok {
					found = append(found, candidate)
				}
			}
		}
		if len(found) == 0 {
			continue
		}
		answer := found[0]
		for _, other := range found[1:] {
			if other.Shortage != answer.Shortage {
				answer = Kill{}
			} else if other.LimitCgroup != answer.LimitCgroup {
				answer = Kill{Shortage: answer.Shortage}
			}
		}
		if !k.atOwnLimit.Value || answer.Shortage == AtOwnLimit {
			k.Shortage, k.Limit, k.LimitCgroup = answer.Shortage, answer.Limit, answer.LimitCgroup
		}
		return
	}
	// The node's own OOM raises no cgroup's oom count.
	if watched := h.since != 0 && h.since+age <= step && (h.blindAt == 0 || h.blindAt+age < step); watched && !k.atOwnLimit.Value {
		k.Shortage = OnNode
	}
}

// explain says what a hit would mean for a kill, and whether it can be that kill's at all.
func (one *hit) explain(fs *procfs.FS, k *Kill, cgroup string) (Kill, bool) {
	below := one.departed.ooms > 0
	switch {
	case !one.local && !below:
		return Kill{}, false
	case cgroup == "":
		return Kill{}, true
	case cgrouppath.Within(one.cgroup, cgroup):
		if k.atOwnLimit == procfs.Some(false) {
			return Kill{}, true
		}
		if !one.local {
			return Kill{Shortage: AtOwnLimit}, true
		}
		return Kill{Shortage: AtOwnLimit, Limit: one.limit, LimitCgroup: one.cgroup}, true
	case !cgrouppath.Within(cgroup, one.cgroup):
		return Kill{}, false
	}

	parent := path.Dir(cgroup)
	unread := below && one.cgroup == parent && !k.atOwnLimit.OK
	mayBeOwn := unread && k.ownLimit.Value != procfs.Unlimited
	switch {
	case unread && !mayBeOwn && !one.local:
		// Its limit may have been on a child, where crun puts it, or set after the last reading.
		unclaimed := one.departed.kills > 0
		if one.loneKill {
			return Kill{Shortage: AtOwnLimit}, unclaimed
		}
		return Kill{}, unclaimed
	case one.local && (mayBeOwn || !k.ownLimit.OK || !one.limit.OK):
		return Kill{}, true
	case one.local && one.limit == k.ownLimit:
		return Kill{Shortage: AtOwnLimit, Limit: one.limit, LimitCgroup: one.cgroup}, true
	case one.local:
		return Kill{Shortage: AtParentLimit, Limit: one.limit, LimitCgroup: one.cgroup}, true
	case mayBeOwn && k.ownLimit.OK:
		return Kill{Shortage: AtOwnLimit, Limit: k.ownLimit, LimitCgroup: cgroup}, true
	case mayBeOwn:
		return Kill{Shortage: AtOwnLimit}, true
	}
	// The limit may have been that of a cgroup in between, which has gone too.
	return Kill{}, one.cgroup != parent && gone(fs, parent)
}

func gone(fs *procfs.FS, cgroup string) bool {
	c, err := fs.Cgroup(cgroup)
	if err == nil {
		c.Close()
	}
	return errors.Is(err, procfs.ErrGone)
}
