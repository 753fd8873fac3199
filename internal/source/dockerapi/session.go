package dockerapi

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
)

const (
	// gatherTime is how long containers are gathered for one listing, so that a burst of starts costs few calls.
	gatherTime = 100 * time.Millisecond
	// maxReplay is how far back a new stream asks for events. The sampler would count older ones twice, since it matches
	// events with what the steps saw for a minute only.
	maxReplay = 45 * time.Second
	// recheckTime is longer than Docker's longest pause before a restart. It sends no event if that restart fails.
	recheckTime = 70 * time.Second
)

// A session is one connection to a daemon. Its methods run in one goroutine, where chores bring what happens beside it.
type session struct {
	*client
	ctx context.Context
	// version starts the path of each call.
	version string
	chores  chan func() error
	// resumed is where an earlier stream broke off, if this one repeats from there.
	resumed time.Time

	// stale are the ids that need a listing.
	stale       map[string]bool
	held        []*heldExit
	inspections inspections
	calls       sync.WaitGroup
	// tendDue and recheckDue say that a timer runs.
	tendDue, recheckDue bool
}

func (cl *client) newSession(ctx context.Context) *session {
	return &session{client: cl, ctx: ctx, chores: make(chan func() error), stale: map[string]bool{}}
}

// follow lists the daemon's containers, and keeps them up to date until something fails.
func (cl *client) follow(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	s := cl.newSession(ctx)
	defer s.calls.Wait()
	defer cancel()
	if s.version, err = cl.negotiate(ctx); err != nil {
		return err
	}

	began := time.Now()
	if s.resumed = cl.heard; s.resumed.IsZero() {
		cl.heard = began
	} else if oldest := began.Add(-maxReplay); s.resumed.Before(oldest) {
		s.resumed = oldest
	}
	// Events come first, so that nothing falls between them and the listing.
	stream, err := s.subscribe(s.resumed)
	if err != nil {
		return err
	}
	defer stream.Body.Close()
	if err := s.listAll(); err != nil {
		return err
	}
	// The first step should have what inspections add, but one that hangs must not keep the daemon down.
	s.after(cl.env.StartPatience/2, func() error { s.known.Daemon.SetUp(); return nil })
	s.startInspections()
	if s.Libpod {
		s.pollHealth()
	}

	defer s.announceHeld()
	return daemon.FollowWithChores(ctx, cl.known, cl.eventDecoder(stream.Body), s.handle, s.answer, s.chores)
}

// post hands a chore to the session, from another goroutine.
func (s *session) post(chore func() error) {
	select {
	case s.chores <- chore:
	case <-s.ctx.Done():
	}
}

func (s *session) after(pause time.Duration, chore func() error) {
	time.AfterFunc(pause, func() { s.post(chore) })
}

func (s *session) listAll() error {
	var listings []listing
	if err := s.list(nil, func(l listing) { listings = append(listings, l) }); err != nil {
		return err
	}
	s.replaceRecords(listings)
	return nil
}

// replaceRecords keeps what events have told of the containers that are still there. Anything may have happened to them
// since, so all are inspected, and those that run come first.
func (s *session) replaceRecords(listings []listing) {
	records, all := make(map[string]*record, len(listings)), make(map[string]*daemon.Container, len(listings))
	for _, l := range listings {
		r := s.recordOf(l.ID)
		r.take(l, s.Libpod)
		if r.state == running && !r.run.ended.IsZero() {
			r.run = run{}
		}
		r.isNew, r.outdated, r.inspecting = false, true, false
		records[l.ID], all[l.ID] = r, s.container(r)
	}
	for id := range s.records {
		if records[id] == nil {
			s.unlist(id)
		}
	}
	s.records = records
	s.known.Replace(all)
	for _, runs := range []bool{true, false} {
		for _, l := range listings {
			if r := records[l.ID]; (r.state == running) == runs {
				s.inspectIfOutdated(r)
			}
		}
	}
}

// recordOf makes a record if there is none. Only an inspection can tell that one's past.
func (cl *client) recordOf(id string) *record {
	if r := cl.find(id); r != nil {
		return r
	}
	return &record{outdated: true}
}

// answer is for the containers that a step has found no name for.
func (s *session) answer(ids []string) error {
	for _, id := range ids {
		s.stale[id] = true
	}
	return s.listStale()
}

func (s *session) handle(e event) error {
	if err := s.apply(e); err != nil {
		return err
	}
	if len(s.stale) >= idsPerCall {
		return s.listStale()
	}
	s.tendSoon()
	return nil
}

func (s *session) tendSoon() {
	if s.tendDue || len(s.stale)+len(s.held) == 0 {
		return
	}
	s.tendDue = true
	s.after(gatherTime, func() error {
		s.tendDue = false
		defer s.tendSoon()
		if err := s.listStale(); err != nil {
			return err
		}
		return s.releaseDue()
	})
}

// listStale asks for the containers that have changed.
func (s *session) listStale() error {
	began := time.Now()
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(s.stale)), idsPerCall) {
		found := map[string]listing{}
		if err := s.list(ids, func(l listing) { found[l.ID] = l }); err != nil {
			return err
		}
		for _, id := range ids {
			if l, ok := found[id]; !ok {
				s.unlist(id)
			} else if err := s.takeListing(l); err != nil {
				return err
			}
		}
	}
	clear(s.stale)
	s.extendHolds(time.Since(began))
	s.startInspections()
	s.tendSoon()
	return nil
}

func (s *session) takeListing(l listing) error {
	r := s.recordOf(l.ID)
	r.take(l, s.Libpod)
	s.records[l.ID] = r
	s.inspectIfOutdated(r)
	return s.publish(r)
}

// recheckLater has another look at the containers that no event may ever tell of again.
func (s *session) recheckLater() {
	if s.recheckDue {
		return
	}
	s.recheckDue = true
	s.after(recheckTime, func() error {
		s.recheckDue = false
		for id, r := range s.records {
			if r.state == restarting || r.unanswered {
				s.stale[id], r.outdated = true, true
			}
		}
		return s.listStale()
	})
}
