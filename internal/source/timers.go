package source

import (
	"cmp"
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
)

// A timerList decides which of a runtime's timers are reported, and under which names.
type timerList struct {
	listed, reported []workload.Timer
}

func (l *timerList) update(f *Finder, r *runtime) []workload.Timer {
	var listed []workload.Timer
	r.guard(func() { listed = r.Timers() })
	if listed == nil {
		return nil
	}
	if len(listed) > 0 && len(listed) == len(l.listed) && &listed[0] == &l.listed[0] {
		return l.reported
	}
	l.listed, l.reported = listed, make([]workload.Timer, 0, len(listed))
	for _, timer := range listed {
		if admitted := f.admit(r, &workload.Inactive{Target: timer.Target}); admitted != nil {
			timer.Target = admitted.plain.Target
			l.reported = append(l.reported, timer)
		}
	}
	slices.SortFunc(l.reported, func(a, b workload.Timer) int { return cmp.Compare(a.Timer, b.Timer) })
	return l.reported
}
