package dockerapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
)

const (
	// dockersMemory is how many events of all types Docker keeps, and it starts with none.
	dockersMemory = 256
	// dockersQueue is how many wait for a slow reader. Docker drops any more without a word.
	dockersQueue = 1024
	// podmansReplay is how far back Podman is asked, whose log of events may hold months.
	podmansReplay = 15 * time.Minute
)

// replay reports the past events that the daemon still has, and returns the time from which none is missing. The live
// stream began at subscribed.
func (s *session) replay(subscribed time.Time) (whole time.Time) {
	since := time.Unix(1, 0)
	if s.Libpod {
		since = subscribed.Add(-podmansReplay)
	}
	stamp := func(t time.Time) []string { return []string{fmt.Sprintf("%d.%09d", t.Unix(), t.Nanosecond())} }
	query := url.Values{"since": stamp(since), "until": stamp(time.Now()), "stream": {"false"}}
	ctx, cancel := daemon.WithTimeout(s.ctx, s.env.RequestTimeout)
	defer cancel()
	reply, err := s.known.Daemon.Get(ctx, s.version+"/events?"+query.Encode())
	if err != nil {
		return subscribed
	}
	defer reply.Body.Close()

	var count int
	var oldest time.Time
	next := s.eventDecoder(reply.Body)
	e, err := next()
	for ; err == nil; e, err = next() {
		count, oldest = count+1, cmp.Or(oldest, e.time())
		if r, action := s.subjectOf(e); r != nil {
			r.isNew = r.isNew && action == "create"
			s.reportEvent(r, action, e)
		}
	}
	switch {
	case !errors.Is(err, daemon.ErrStreamEnded):
		return subscribed
	case s.Libpod:
		return since
	case count < dockersMemory && !s.hungUp.IsZero():
		// This is all since Docker started. Between the end of the one before and that, nobody could ask for anything.
		return s.hungUp
	case oldest.IsZero() || oldest.After(subscribed):
		return subscribed
	default:
		return oldest
	}
}

// checkBacklog starts a new session once Docker may have dropped events for this one, as after a long pause of the
// exporter. What is still queued is read first.
func (s *session) checkBacklog(at time.Time) {
	s.backlog++
	if time.Since(at) < time.Second {
		s.backlog = 0
	}
	if s.backlog == dockersQueue && !s.Libpod {
		s.known.Hold("backlog", at)
		s.after(daemon.QuietTime, func() error { return errors.New("more events were waiting than Docker queues") })
	}
}
