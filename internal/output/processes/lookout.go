package processes

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/output/trouble"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	maxLargest = 5
	// lookoutShare is the part of a core that looks may take.
	lookoutShare = 1.0 / 100
	// maxAdvance is how far ahead of that pace a workload may have its first look, so that those which are always near
	// their limit do not keep it waiting until it is dead.
	maxAdvance = time.Minute
	// warningSteps makes headroom low that would last no more steps at its last pace. A worker that grows fast is
	// killed before any step sees it near the limit.
	warningSteps = 2
	// freshSteps is for how many steps a look is kept once its workload is no longer at risk.
	freshSteps = 3
	// verdictWait is how long a look is kept for an incident, which may have to wait for a runtime.
	verdictWait = 10 * time.Minute
	// maxLosses bounds those that are kept of one workload.
	maxLosses = 8
)

// A Look has a workload's largest processes at one time. The json names are those of the state file.
type Look struct {
	Time    time.Time `json:"time"`
	Largest []Large   `json:"largest"`
}

// Large is a process of a Look.
type Large struct {
	PID  int    `json:"pid"`
	Name string `json:"name"`
	RSS  uint64 `json:"rss"`
	// Gone says that it had ended by the step that noticed the kill. It need not be the victim.
	Gone bool `json:"gone"`

	start uint64
}

// A Lookout looks at the processes of workloads that may soon be killed for memory, and of no others. It looks beside the
// step. Its methods serve one goroutine.
type Lookout struct {
	config Config
	// files is for the steps, and lookFiles for the looks.
	files, lookFiles *procfs.FS
	cost             func(work func()) time.Duration
	// Both are by id. watched has the workloads with a memory limit.
	watched map[string]*watch
	losses  map[string][]loss
	step    uint64

	// mu guards these, and each watch's look.
	mu      sync.Mutex
	looking bool
	due     time.Time
}

// A watch is what the last step has said of one cgroup.
type watch struct {
	step, riskStep, inode uint64
	readAt                time.Time
	kills, hits, headroom uint64
	look                  *Look
}

// A loss is a stretch in which a workload had a kill, or ended. It begins at its look, or without one at the last step.
type loss struct {
	after, before time.Time
	look          *Look
}

// NewLookout returns a Lookout that has seen no step.
func NewLookout(config Config) *Lookout {
	return &Lookout{
		config: config, files: procfs.New(config.Paths, 0), lookFiles: procfs.New(config.Paths, 0),
		cost: cpuTimeOf, watched: map[string]*watch{}, losses: map[string][]loss{},
	}
}

// Record takes in the next snapshot, and starts a look at the workloads that need one.
func (l *Lookout) Record(snapshot *workload.Snapshot) {
	l.step++
	atRisk := map[*watch]*workload.Workload{}
	for i := range snapshot.Workloads {
		w := &snapshot.Workloads[i]
		if m := &w.Memory; m.Headroom.OK {
			if seen, risk := l.follow(w, snapshot); risk {
				atRisk[seen], seen.riskStep = w, l.step
			}
		}
	}
	for id, seen := range l.watched {
		if seen.step != l.step {
			l.noteLoss(id, seen, snapshot)
			delete(l.watched, id)
		}
	}
	maps.DeleteFunc(l.losses, func(_ string, losses []loss) bool {
		return snapshot.Time.Sub(losses[len(losses)-1].before) > verdictWait
	})

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, seen := range l.watched {
		if l.step-seen.riskStep >= freshSteps {
			seen.look = nil
		}
	}
	early := time.Until(l.due)
	maps.DeleteFunc(atRisk, func(seen *watch, _ *workload.Workload) bool {
		return early > maxAdvance || early > 0 && seen.look != nil
	})
	if len(atRisk) > 0 && !l.looking {
		l.looking = true
		go l.lookAt(atRisk, snapshot)
	}
}

// follow updates a workload's watch, and reports whether it is at risk.
func (l *Lookout) follow(w *workload.Workload, snapshot *workload.Snapshot) (*watch, bool) {
	m, seen := &w.Memory, l.watched[w.ID]
	kills, hits, headroom := m.Events.OOMKill.Value, m.Events.Max.Value+m.Events.High.Value, m.Headroom.Value
	if seen != nil && (seen.inode != w.Inode || seen.kills != kills) {
		l.noteLoss(w.ID, seen, snapshot)
	}
	if seen == nil || seen.inode != w.Inode {
		seen = &watch{inode: w.Inode, kills: kills, hits: hits, headroom: headroom}
		if l.step > 1 {
			// It has grown from nothing since the last step.
			seen.hits, seen.headroom = 0, headroom+m.WorkingSet.Value
		}
		l.watched[w.ID] = seen
	}
	low := trouble.HasLowHeadroom(m) || headroom < warningSteps*(seen.headroom-min(seen.headroom, headroom))
	// A kill has met the limit too. What it leaves may be on its way down, and the look from before tells more of that.
	metLimit := hits > seen.hits && kills == seen.kills
	seen.step, seen.readAt, seen.kills, seen.hits, seen.headroom = l.step, w.ReadTime, kills, hits, headroom
	return seen, low || metLimit
}

func (l *Lookout) noteLoss(id string, seen *watch, snapshot *workload.Snapshot) {
	l.mu.Lock()
	last := seen.look
	l.mu.Unlock()
	lost := loss{after: seen.readAt, before: snapshot.Time.Add(snapshot.Step)}
	if last != nil {
		lost.after, lost.look = last.Time, &Look{Time: last.Time, Largest: slices.Clone(last.Largest)}
		for i, p := range last.Largest {
			stat, err := l.files.ProcessStat(p.PID)
			lost.look.Largest[i].Gone = err != nil || stat.Start != p.start || stat.Ending
		}
	}
	// A loss without a look only keeps an earlier look from standing for it.
	if earlier := l.losses[id]; lost.look != nil || len(earlier) > 0 {
		l.losses[id] = append(earlier[max(0, len(earlier)+1-maxLosses):], lost)
	}
}

// Before returns the last look before a workload's kill or end at some time, or nil.
func (l *Lookout) Before(id string, at time.Time) *Look {
	for _, lost := range slices.Backward(l.losses[id]) {
		if lost.after.Before(at) && at.Before(lost.before) {
			return lost.look
		}
	}
	return nil
}

func (l *Lookout) lookAt(atRisk map[*watch]*workload.Workload, snapshot *workload.Snapshot) {
	began, looks := time.Now(), map[*watch]*Look{}
	cost := l.cost(func() {
		var cgroups []string
		for _, w := range atRisk {
			cgroups = append(cgroups, w.Cgroup)
		}
		found, _ := l.config.census(l.lookFiles, cgroups, snapshot) // Where processes are hidden, there is no look.
		for seen, w := range atRisk {
			if processes := found[w.Cgroup]; len(processes) > 0 && l.hasHadNoKill(w) {
				looks[seen] = newLook(began, processes)
			}
		}
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	for seen, look := range looks {
		seen.look = look
	}
	l.looking, l.due = false, began.Add(max(l.due.Sub(began), 0)+time.Duration(float64(cost)/lookoutShare))
}

// hasHadNoKill is false if one has come since the step, since the look may then lack the victim.
func (l *Lookout) hasHadNoKill(w *workload.Workload) bool {
	cgroup, err := l.lookFiles.Cgroup(w.Cgroup)
	if err != nil {
		return false
	}
	defer cgroup.Close()
	events, _ := cgroup.MemoryEvents()
	return cgroup.Inode() == w.Inode && events.OOMKill == w.Memory.Events.OOMKill
}

func newLook(at time.Time, processes []Process) *Look {
	slices.SortFunc(processes, byMemory)
	look := &Look{Time: at}
	for _, p := range processes[:min(len(processes), maxLargest)] {
		if p.RSS.OK {
			look.Largest = append(look.Largest, Large{PID: p.PID, Name: p.Name, RSS: p.RSS.Value, start: p.Start})
		}
	}
	return look
}
