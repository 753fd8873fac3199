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
func (cs *Containers) NewNameLookup(key string) *NameLookup {
	return &NameLookup{known: cs, key: key, firstStep: cs.env.Step}
}

// Name gives t the container's names, or asks for them.
func (l *NameLookup) Name(t *workload.Target) {
	if !l.Answer(t) {
		l.Ask(t)
	}
}

// Answer overwrites t with the daemon's latest word, if there has been any.
func (l *NameLookup) Answer(t *workload.Target) bool {
	if c := l.known.Get(l.key); c != nil {
		// A cgroup of a container that does not run may be a start that fails, which no event announces.
		if l.last == nil && c.Inactive != nil && l.known.Daemon.IsUp() {
			l.known.ask(l.key)
		}
		l.last = c
	}
	if l.last != nil {
		*t = l.last.Target
	}
	return l.last != nil
}

// Ask puts the question to the daemon in the workload's first step, and then in its 2nd, 4th, 8th and so on.
func (l *NameLookup) Ask(t *workload.Target) {
	l.known.lastMissed = l.known.env.Step
	t.Pending = t.Pending || l.known.env.MayWait(l.firstStep) && l.known.Daemon.mayAnswer()
	if t.Source == "" && l.known.Daemon != nil && l.known.Daemon.state().wasUp {
		t.Source = l.known.Source
	}
	// The listing that starts a session answers every question.
	if !l.known.Daemon.IsUp() {
		return
	}
	if age := l.known.env.Step - l.firstStep + 1; age&(age-1) == 0 {
		l.known.ask(l.key)
	}
}

func (cs *Containers) ask(key string) {
	cs.mu.Lock()
	cs.questions[key] = true
	cs.mu.Unlock()
	signal(cs.asked)
}
