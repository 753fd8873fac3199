package daemon

import "github.com/workloadexporter/workload_exporter/workload"

// A NameLookup gets the names of one cgroup from a daemon, and keeps them when the daemon forgets.
type NameLookup struct {
	known     *Containers
	key       string
	firstStep uint64
	last      *Container
}

// NewNameLookup is for a cgroup that has just been found.
func (r *Containers) NewNameLookup(key string) *NameLookup {
	return &NameLookup{known: r, key: key, firstStep: r.env.Step}
}

// Name gives t the container's names, or asks for them.
func (q *NameLookup) Name(t *workload.Target) {
	if !q.Answer(t) {
		q.Ask(t)
	}
}

// Answer overwrites t with the daemon's latest word, if there has been any.
func (q *NameLookup) Answer(t *workload.Target) bool {
	if c := q.known.Get(q.key); c != nil {
		q.last = c
	}
	if q.last != nil {
		*t = q.last.Target
	}
	return q.last != nil
}

// Ask puts the question to the daemon in the workload's first step, and then in its 2nd, 4th, 8th and so on.
func (q *NameLookup) Ask(t *workload.Target) {
	q.known.lastMissed = q.known.env.Step
	t.Pending = t.Pending || q.known.env.MayWait(q.firstStep) && q.known.Daemon.mayAnswer()
	// The listing that starts a session answers every question.
	if !q.known.Daemon.IsUp() {
		return
	}
	if age := q.known.env.Step - q.firstStep + 1; age&(age-1) == 0 {
		q.known.mu.Lock()
		q.known.questions[q.key] = true
		q.known.mu.Unlock()
		signal(q.known.asked)
	}
}
