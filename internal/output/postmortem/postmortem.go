// Package postmortem keeps with each incident what came before it: its workload's last minutes, and for an OOM kill its
// largest processes. They last as long as the incident does, and are saved with it.
package postmortem

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/output/history"
	"github.com/workloadexporter/workload_exporter/internal/output/processes"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	// historyLength is how much history an incident keeps.
	historyLength = 5 * time.Minute
	// keyPrefix marks this package's records in the state file.
	keyPrefix = "xp"
)

// A Postmortem never changes. Either part may be nil. The json names are those of the state file.
type Postmortem struct {
	ID        string           `json:"id"`
	Time      time.Time        `json:"time"`
	Processes *processes.Look  `json:"processes,omitzero"`
	History   *history.Excerpt `json:"history,omitzero"`
}

// A key names an incident by its latest repeat.
type key struct {
	id string
	at int64
}

func keyOf(id string, at time.Time) key {
	return key{id, at.UnixNano()}
}

// String is short whatever the id.
func (k key) String() string {
	return fmt.Sprintf("%s%016x%.8x", keyPrefix, k.at, sha256.Sum256([]byte(k.id)))
}

// A Store has the postmortems of the latest snapshot's incidents. Of may be called from any goroutine, and the other
// methods from one.
type Store struct {
	history *history.Store
	lookout *processes.Lookout
	kept    atomic.Pointer[generations]
}

// generations never change. Each has nil for an incident before which nothing was seen. A snapshot is recorded before it is
// published, so readers may still have the previous one.
type generations struct {
	latest, previous map[key]*Postmortem
}

// New returns a Store that takes from a history, which must be handed each snapshot first.
func New(past *history.Store, config processes.Config) *Store {
	s := &Store{history: past, lookout: processes.NewLookout(config)}
	s.kept.Store(&generations{})
	return s
}

// Restore goes on from a state file's records. It comes before the first snapshot.
// A record that is damaged is left out, since its incident is worth keeping without it.
func (s *Store) Restore(records workload.Records) {
	kept := map[key]*Postmortem{}
	for name := range records {
		if p := new(Postmortem); strings.HasPrefix(name, keyPrefix) && records.Get(name, p) == nil {
			kept[keyOf(p.ID, p.Time)] = p
		}
	}
	s.kept.Store(&generations{latest: kept})
}

// Of returns an incident's postmortem, whose parts are nil if there is none.
func (s *Store) Of(incident *runs.Incident) Postmortem {
	var found Postmortem
	kept, k := s.kept.Load(), keyOf(incident.ID, incident.Time)
	if p := cmp.Or(kept.latest[k], kept.previous[k]); p != nil {
		found = *p
	}
	if incident.Kind != runs.OOMKillIncident && !incident.Cause.IsOOM() {
		found.Processes = nil
	}
	return found
}

// Record takes in the next snapshot, and returns the changes to the state file.
func (s *Store) Record(snapshot *workload.Snapshot) workload.Records {
	s.lookout.Record(snapshot)
	// A step that has read no workload lists no incident, which is not to say that they have expired.
	if snapshot.IncidentsSince.IsZero() {
		return nil
	}
	before, changes := s.kept.Load().latest, workload.Records{}
	after := make(map[key]*Postmortem, len(before))
	for i := range snapshot.Incidents {
		incident := &snapshot.Incidents[i]
		k := keyOf(incident.ID, incident.Time)
		p, known := before[k]
		if !known {
			p = s.gather(incident, before)
			if p != nil {
				changes.Put(k.String(), p)
			}
		}
		after[k] = p
	}
	for k, p := range before {
		if _, stays := after[k]; !stays && p != nil {
			changes.Delete(k.String())
		}
	}
	s.kept.Store(&generations{latest: after, previous: before})
	return changes
}

// gather returns nil if nothing is known from before the incident.
func (s *Store) gather(incident *runs.Incident, kept map[key]*Postmortem) *Postmortem {
	p := &Postmortem{ID: incident.ID, Time: incident.Time}
	p.History = s.history.Excerpt(text.Valid(incident.ID), incident.Time, historyLength)
	// In a crash loop, the last look may be at an earlier run.
	if look := s.lookout.Before(incident.ID, incident.Time); look != nil && (!incident.Ran.OK || incident.Time.Sub(look.Time) <= incident.Ran.Value) {
		p.Processes = look
	}
	if p.History != nil || p.Processes != nil {
		return p
	}
	// A runtime's record, read after a restart, can move an incident back from when it was noticed to when it happened.
	for _, earlier := range kept {
		if earlier != nil && earlier.ID == p.ID && earlier.spans(p.Time) {
			p.History, p.Processes = earlier.History, earlier.Processes
			return p
		}
	}
	return nil
}

// spans reports whether a time lies between the last that was seen of the workload and the incident.
func (p *Postmortem) spans(at time.Time) bool {
	if p.Processes != nil && at.Before(p.Processes.Time) || at.After(p.Time) {
		return false
	}
	return p.History == nil || len(p.History.Times) == 0 || at.UnixMilli() >= slices.Max(p.History.Times)
}
