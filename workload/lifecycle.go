package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

const (
	// eventDelay is how late a runtime's event may come and still name a kill.
	eventDelay = 5 * time.Second
	// historyLife is how long the walk's and a runtime's accounts of one workload are matched against each other.
	historyLife = time.Minute
	// maxHistories bounds the workloads that can have started or ended within historyLife.
	maxHistories = 50_000
)

// lifecycle counts starts, exits and OOM kills for apps.
//
// Each is known by two roads. The walk sees cgroups come and go and reads their counts of kills, but misses what
// lives for less than a step. A runtime's events tell of those too, but get lost, and not every workload has a
// runtime. A history joins the two for each workload, so that nothing counts twice.
type lifecycle struct {
	step uint64
	// continued says that an earlier step, maybe of an earlier process, has set the baseline.
	continued bool
	// grace and quiet are eventDelay and historyLife in steps.
	grace, quiet uint64

	histories map[string]*history // by workload id
	overflow  uint64
	// newcomers were first read in this step, and had kills.
	newcomers []*track
	ledger    ledger
	apps      apps
}

func newLifecycle(config Config) *lifecycle {
	steps := func(d time.Duration) uint64 { return uint64((d + config.Step - 1) / config.Step) }
	return &lifecycle{
		grace:     steps(eventDelay),
		quiet:     max(steps(historyLife), steps(eventDelay)+2),
		histories: map[string]*history{},
		ledger:    ledger{slices: map[string]*slice{}},
		apps:      apps{hold: config.LifecycleHold, retention: config.LifecycleRetention, byName: map[App]*app{}},
	}
}

func (l *lifecycle) begin(step uint64, fs *procfs.FS) error {
	l.step = step
	return l.ledger.read(fs, step, l.continued)
}

// history returns a workload's, marked as active. When there are too many it returns that of the nameless app,
// which loses starts and exits but no kill.
func (l *lifecycle) history(id string, name App, named bool) *history {
	h := l.histories[id]
	if h == nil && len(l.histories) >= maxHistories {
		l.overflow++
		id, name, named = "", App{}, true
		h = l.histories[id]
	}
	if h == nil {
		h = &history{begunAt: l.step}
		l.histories[id] = h
	}
	if named || !h.named {
		h.app, h.named = name, named
	}
	h.activeAt = l.step
	return h
}

func (l *lifecycle) historyOf(target *Target) *history {
	h := l.history(target.ID, target.App, !target.Pending)
	h.slice = topSlice(target.Cgroup)
	return h
}

// saw takes the walk's word that a workload has started or ended.
func (l *lifecycle) saw(target *Target, running bool) {
	switch {
	case !l.continued:
	case running:
		l.historyOf(target).starts.seen++
	default:
		l.historyOf(target).exits.seen++
	}
}

// A killCount is how far a cgroup's own count of kills has been booked.
type killCount struct {
	booked procfs.Maybe[uint64]
	// missed says that the last step could not read the count.
	missed bool
	slice  *slice
	watch  *watch
}

// countKills books the growth of a workload's own count.
func (l *lifecycle) countKills(t *track, total procfs.Maybe[uint64]) {
	k := &t.kills
	k.slice = l.ledger.slices[topSlice(t.target.Cgroup)]
	switch {
	case !total.OK:
		k.missed = true
		return
	case k.leftToSlice():
	case k.booked.OK && total.Value >= k.booked.Value:
		l.bookKills(t, total.Value-k.booked.Value)
	case l.continued && k.slice != nil && total.Value > 0:
		l.newcomers = append(l.newcomers, t)
	}
	k.booked, k.missed = total, false
}

// leftToSlice says that the count's growth must not be booked, since the slice may have booked it already.
func (k *killCount) leftToSlice() bool {
	return k.missed && k.slice != nil && k.slice.counts()
}

// closeKills books what the watcher read after the last step, before the cgroup went.
func (l *lifecycle) closeKills(t *track, watched uint64) {
	if booked := t.kills.booked; booked.OK && watched > booked.Value && !t.kills.leftToSlice() {
		l.bookKills(t, watched-booked.Value)
	}
}

// bookNewcomers comes last, because a cgroup that is new to the sampler need not be new. Its kills count only as
// far as its slice has some that nobody else has claimed.
func (l *lifecycle) bookNewcomers() {
	for _, t := range l.newcomers {
		kills := t.kills.booked.Value
		if t.kills.slice.counts() {
			kills = min(kills, l.ledger.unclaimedIn(t.kills.slice))
		}
		l.bookKills(t, kills)
	}
	l.newcomers = nil
}

func (l *lifecycle) bookKills(t *track, kills uint64) {
	if kills > 0 {
		l.ledger.claim(t.kills.slice, kills)
		l.historyOf(t.target).sawKills(kills, l.step)
	}
}

// finish takes in the runtimes' events, books all that has happened to apps, and returns their counters.
func (l *lifecycle) finish(events []Event, running []*track, now instant, killsCounted bool) []Lifecycle {
	if !l.continued {
		events = nil
	}
	l.continued = true
	l.bookNewcomers()
	for _, event := range events {
		l.history(event.ID, event.App, true).told(event, l.step)
	}
	l.apps.begin(now, killsCounted)
	for _, t := range running {
		if t.target.Pending {
			continue
		}
		if h := l.histories[t.target.ID]; h != nil {
			h.app, h.named = t.target.App, true
		}
		t.app = l.apps.keepAlive(t.app, t.target.App, t.kills.booked.OK)
	}

	for _, h := range l.histories {
		h.reviewSuspects(l.step, l.grace+1)
	}
	l.apps.addKills(l.apps.get(App{}), l.ledger.attribute(l.histories, l.step, l.grace))

	for id, h := range l.histories {
		if h.named || l.step > h.begunAt+l.grace {
			h.book(&l.apps)
		}
		if l.step > h.activeAt+l.quiet {
			delete(l.histories, id)
		}
	}
	return l.apps.finish()
}

func (l *lifecycle) refusals() Refusal {
	return Refusal{Limit: "kept_apps", Count: l.apps.evicted + l.overflow}
}
