package daemon

import (
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A factQueue takes a session's facts to the next step.
type factQueue struct {
	mu      sync.Mutex
	reports []adapter.Report
	// heard has no Since until the first session. Its Until is that of the stream alone.
	heard runs.Heard
	// held has, for each container with a question open, the time from which the answer may add to its reports.
	held map[string]time.Time
	// connected says that a session is following the stream, and last that the final word of one has yet to be taken.
	connected bool
	last      []runs.Heard
}

// Report queues a fact about one of c's runs, and fills in whose it is.
func (cs *Containers) Report(c *Container, r runs.Report) {
	if !cs.Admits(c) {
		return
	}
	r.Who, r.Source = c.Who(), cs.Source
	if c.Run != "" {
		r.Run = c.Run
	}
	// Only Kubernetes knows whether it has stopped a pod.
	if c.Orchestrator == kubelet.Orchestrator && (r.Over || !r.Ended.IsZero()) {
		r.Stop = max(r.Stop, runs.StopPossible)
	}
	q := &cs.facts
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.reports) < limits.MaxEvents+cs.count() {
		q.reports = append(q.reports, adapter.Report{Report: r, Places: c.Places})
		return
	}
	cs.env.Refuse(limits.Events, cs.Daemon.Socket)
	q.heard.Since = time.Now() // What is dropped was not heard.
}

// BeginHearing says that all events from since on have been reported, or will be.
func (cs *Containers) BeginHearing(since time.Time) {
	q := &cs.facts
	q.mu.Lock()
	defer q.mu.Unlock()
	q.heard, q.connected = runs.Heard{Source: cs.Source, Since: since, Until: since}, true
}

// HeardUntil says that the stream has no event left from before a time.
func (cs *Containers) HeardUntil(at time.Time) {
	q := &cs.facts
	q.mu.Lock()
	defer q.mu.Unlock()
	if at.After(q.heard.Until) && !at.After(time.Now()) {
		q.heard.Until = at
	}
}

// Listed says that every container which ran at a time has been reported.
func (cs *Containers) Listed(at time.Time) {
	q := &cs.facts
	q.mu.Lock()
	defer q.mu.Unlock()
	q.heard.Listed = at
}

// Hold keeps the daemon from counting as heard past a time, until Release.
func (cs *Containers) Hold(key string, at time.Time) {
	q := &cs.facts
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, held := q.held[key]; !held {
		q.held[key] = at
	}
}

// Release undoes Hold.
func (cs *Containers) Release(key string) {
	q := &cs.facts
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.held, key)
}

// EndHearing is for the end of a session, whose open questions will get no answer. It returns what was heard.
func (cs *Containers) EndHearing() runs.Heard {
	q := &cs.facts
	q.mu.Lock()
	defer q.mu.Unlock()
	clear(q.held)
	if q.connected && len(q.last) < limits.MaxEvents {
		q.last = append(q.last, q.heard)
	}
	q.connected = false
	return q.heard
}

// TakeFacts empties the queue.
func (cs *Containers) TakeFacts() adapter.Facts {
	q := &cs.facts
	q.mu.Lock()
	defer q.mu.Unlock()
	facts := adapter.Facts{Reports: q.reports, Heard: q.last}
	q.reports, q.last = nil, nil
	if !q.connected {
		return facts
	}
	heard := q.heard
	for _, at := range q.held {
		if at.Before(heard.Until) {
			heard.Until = at
		}
	}
	if heard.Until.Before(heard.Since) {
		heard.Until = heard.Since
	}
	if !heard.Until.After(heard.Listed) {
		heard.Listed = time.Time{} // The records of what has ended are still to come.
	}
	facts.Heard = append(facts.Heard, heard)
	return facts
}
