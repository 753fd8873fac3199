package dockerapi

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
)

// gatherTime is how long containers are gathered for one listing, so that a burst of starts costs few calls.
const gatherTime = 100 * time.Millisecond

// A session is one connection to a daemon. Its methods run in one goroutine, where chores bring what happens beside it.
type session struct {
	*client
	ctx context.Context
	// version starts the path of each call.
	version      string
	recordsStops bool
	chores       chan func() error
	// listed is when it asked for all containers.
	listed time.Time
	// backlog counts the events in a row that were read late.
	backlog int

	// stale are the ids that need a listing. listErr is why the latest has failed, and listDue says that a timer runs for the next.
	stale       map[string]bool
	listErr     error
	listDue     bool
	inspections inspections
	calls       sync.WaitGroup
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

	// Events come first, so that nothing falls between them and the listing.
	stream, err := s.subscribe()
	if err != nil {
		return err
	}
	defer stream.Body.Close()
	s.listed, s.recordsStops = time.Now(), recordsStops(stream.Header)
	defer func() {
		hungUp := errors.Is(err, daemon.ErrStreamEnded)
		if hungUp {
			cl.known.HeardUntil(time.Now())
		}
		heard := cl.known.EndHearing()
		cl.hungUp = (time.Time{})
		if hungUp {
			cl.hungUp = heard.Until
		}
	}()
	if err := s.listAll(); err != nil {
		return err
	}
	// The first step should have what inspections add, but a call that hangs must not keep the daemon down.
	setUpAnyway := time.AfterFunc(cl.env.StartTimeout/2, cl.known.Daemon.SetUp)
	defer setUpAnyway.Stop()
	cl.known.BeginHearing(s.replay(s.listed))
	cl.known.Listed(s.listed)
	s.startInspections()
	if s.Libpod {
		s.pollHealth()
	}
	return daemon.Follow(ctx, cl.known, cl.eventDecoder(stream.Body), s.handle, s.answer, s.chores)
}

// post hands a chore to the session, from another goroutine.
func (s *session) post(chore func() error) {
	select {
	case s.chores <- chore:
	case <-s.ctx.Done():
	}
}

func (s *session) after(pause time.Duration, chore func() error) *time.Timer {
	return time.AfterFunc(pause, func() { s.post(chore) })
}

func (s *session) listAll() error {
	var listings []*listing
	if err := s.list(nil, func(l listing) { listings = append(listings, &l) }); err != nil {
		return err
	}
	s.replaceRecords(listings)
	return nil
}

// replaceRecords keeps what events have told of the containers that are still there. Anything may have happened to them
// since, so all are inspected, and those that run come first.
func (s *session) replaceRecords(listings []*listing) {
	records, all := make(map[string]*record, len(listings)), make(map[string]*daemon.Container, len(listings))
	clear(s.units)
	for _, l := range listings {
		r := s.recordOf(l.ID)
		r.take(*l, s.Libpod)
		r.isNew, r.outdated, r.inspecting = false, true, false
		records[l.ID] = r
		s.units.add(r)
	}
	for id, r := range records {
		all[id] = s.container(r)
		s.known.Hold(id, time.Time{})
		if r.state == restarting {
			s.recheck(r, firstRecheck)
		}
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

// answer is for the cgroups that a step has found, and that are no running container's as far as is known. An inspection
// waits for a start to succeed or fail.
func (s *session) answer(ids []string) error {
	for _, id := range ids {
		s.stale[id] = true
		if r := s.recordOf(id); r.state != running {
			r.outdated = true
			s.known.Hold(id, time.Time{})
		}
	}
	return s.listStale()
}

func (s *session) handle(e event) error {
	s.checkBacklog(e.timeOrNow())
	if err := s.apply(e); err != nil {
		return err
	}
	if len(s.stale) >= idsPerCall && s.listErr == nil {
		return s.listStale()
	}
	s.listSoon(gatherTime)
	return nil
}

func (s *session) listSoon(pause time.Duration) {
	if s.listDue || len(s.stale) == 0 {
		return
	}
	s.listDue = true
	s.after(pause, func() error {
		s.listDue = false
		return s.listStale()
	})
}

// listStale asks for the containers that have changed. A listing that fails does not end the session: a daemon that is
// shutting down takes no more calls, but still tells of each container that it stops.
func (s *session) listStale() error {
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(s.stale)), idsPerCall) {
		found := map[string]listing{}
		s.listErr = s.list(ids, func(l listing) { found[l.ID] = l })
		if s.listErr != nil {
			s.known.Daemon.SetDown(s.listErr)
			s.listSoon(s.env.RetryCeiling)
			return nil
		}
		for _, id := range ids {
			delete(s.stale, id)
			if l, ok := found[id]; !ok {
				s.unlist(id)
			} else if err := s.takeListing(l); err != nil {
				return err
			}
		}
	}
	s.startInspections()
	return nil
}

func (s *session) takeListing(l listing) error {
	r := s.recordOf(l.ID)
	r.take(l, s.Libpod)
	s.records[l.ID] = r
	s.units.add(r)
	s.inspectIfOutdated(r)
	return s.publish(r)
}
