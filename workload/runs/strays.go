package runs

import (
	"cmp"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
)

const maxStrays = 1000

// A stray is kills in no known workload. It waits for a runtime to claim them, and is then counted without a name. A
// later claim still gets the evidence.
type stray struct {
	Kill    Kill `json:"kill"`
	Counted bool `json:"counted,omitzero"`
	noticed time.Time
}

// claimStray gives a kill to a run that has none of its own, if its runtime says that it had one.
func (b *Book) claimStray(t *timeline, r *joined, merged *record) bool {
	if len(r.kills) > 0 || !r.reportsKill() || !merged.report.isOver() || merged.life.NoKill || merged.life.KilledByDaemon || r.isAhead(b.meta.Heard) {
		return false
	}
	victim := cmp.Or(merged.life.Cgroup, merged.report.Cgroup)
	at := cmp.Or(merged.report.OOMAt, merged.ended(), r.lifetime.To)
	var found *stray
	for _, s := range b.meta.Strays {
		k := &s.Kill
		fits := k.Count > 0 && k.Departed && span{k.From, k.To}.overlaps(span{later(r.lifetime.From.Add(-diesWithin), at.Add(-diesWithin)), at}) &&
			(victim == "" || cgrouppath.Within(victim, k.Cgroup))
		// The nearest cgroup above the victim has counted it, in the last step that began before it.
		if fits && (found == nil || len(k.Cgroup) >= len(found.Kill.Cgroup)) {
			found = s
		}
	}
	if found == nil {
		return false
	}
	claimed := &entry[Kill]{Fact: found.Kill, marks: marks{Exit: found.Counted}, noticed: b.now}
	k := &claimed.Fact
	k.Who, k.Inode, k.From, k.To, k.Blind = merged.report.Who, merged.life.Inode, r.lifetime.To, r.lifetime.To, k.Blind || victim == ""
	if len(r.lives) > 0 {
		k.From = earlier(k.From, merged.life.Before)
	}
	if !k.Whole {
		k.Count = 1
	}
	found.Kill.Count -= k.Count
	t.Kills, r.kills = append(t.Kills, claimed), append(r.kills, claimed)
	b.changed(t)
	return true
}

// settleStrays counts the strays that nobody can be expected to claim any more, and forgets old ones.
func (b *Book) settleStrays() {
	for i, s := range b.meta.Strays {
		tooMany := i < len(b.meta.Strays)-maxStrays
		if !s.Counted && s.Kill.Count > 0 && (tooMany || !b.mayBeClaimed(s)) {
			s.Counted, b.urgent, b.viewsChanged = true, true, true
			b.apps.countKills(s.Kill.Who, s.Kill.Count)
			b.incidents.log(new(s.incident()), b.now)
		}
		if s.Counted && s.Kill.Count > 0 && (tooMany || b.now.Sub(s.noticed) > correctableFor) {
			b.incidents.keep(s.incident())
			s.Kill.Count, b.viewsChanged = 0, true
		}
	}
	b.meta.Strays = slices.DeleteFunc(b.meta.Strays, func(s *stray) bool { return s.Kill.Count == 0 })
}

func (b *Book) mayBeClaimed(s *stray) bool {
	if !s.Kill.Departed || b.now.Sub(s.noticed) >= maxWait {
		return false
	}
	for source := range b.meta.Heard {
		if len(b.waiting) > 0 || b.meta.Heard.lags(source, b.wallAt(s.noticed).Add(diesWithin)) {
			return true
		}
	}
	return false
}

func (s *stray) incident() Incident {
	one := Incident{Who: s.Kill.Who, Time: s.Kill.To, FirstTime: s.Kill.To, Count: 1, Kind: OOMKillIncident, Cause: OOMCause, Cgroup: s.Kill.Cgroup}
	if !s.Kill.Departed {
		one = killIncident(&s.Kill, s.Kill.Who, unlimited)
		one.Cgroup = s.Kill.Cgroup
	}
	return one
}
