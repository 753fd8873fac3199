// Package otlp exports snapshots as OpenTelemetry metrics, in protobuf over HTTP.
package otlp

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/output/push"
	"github.com/workloadexporter/workload_exporter/internal/output/self"
	"github.com/workloadexporter/workload_exporter/workload"
)

// maxPhase bounds how long after a step an export is made.
const maxPhase = 2 * time.Second

type sink struct {
	interval time.Duration
	encoder  *encoder
	client   *client
	outage   logging.Outage
	onExport func()

	mu     sync.Mutex
	ledger ledger
	// totals is nil unless the exports are cumulative.
	totals *totals
	// unsettled says that there is a snapshot that no export has had.
	unsettled atomic.Bool
	// step gets the sampler's interval with the first snapshot.
	step chan time.Duration

	// waiting holds the one export behind that in flight.
	waiting    chan export
	sent, lost atomic.Uint64
	// unreported counts the lost exports that no export under way reports.
	unreported atomic.Uint64
}

// An export is one request, and the count of lost exports that it reports.
type export struct {
	body []byte
	shed uint64
}

// New returns a sink that exports as config says. It shares process with the other outputs, and calls onExport
// whenever an export is due.
func New(config *Config, process *self.Meter, onExport func(), logger log.Logger) push.Sink {
	s := newSink(config, logger)
	s.encoder.usage, s.onExport = process.Usage, onExport
	return s
}

func newSink(config *Config, logger log.Logger) *sink {
	logger = log.With(logger, "sink", "otlp")
	s := &sink{
		interval: config.interval,
		onExport: func() {},
		encoder:  newEncoder(config),
		client:   newClient(config, logger),
		outage:   logging.Outage{Logger: logger, Began: "Cannot encode an OTLP export", Ended: "OTLP exports are encoded again"},
		step:     make(chan time.Duration, 1),
		waiting:  make(chan export, 1),
	}
	if config.cumulative {
		s.totals = newTotals()
	}
	return s
}

func (s *sink) Name() string { return "otlp" }

func (s *sink) Counts() (sent, lost uint64) { return s.sent.Load(), s.lost.Load() }

func (s *sink) Offer(snapshot *workload.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.record(snapshot)
	s.unsettled.Store(true)
	select {
	case s.step <- snapshot.Step:
	default:
	}
}

func (s *sink) Run(ctx context.Context) {
	graceful, cancel := push.WithGrace(ctx)
	defer cancel()
	var sending sync.WaitGroup
	sending.Go(func() {
		defer s.client.close()
		for e := range s.waiting {
			if s.client.deliver(ctx, graceful, e.body) {
				s.sent.Add(1)
			} else {
				s.lose(e)
			}
		}
	})
	s.schedule(ctx)
	close(s.waiting)
	sending.Wait()
}

// schedule queues an export every interval, and a last one when ctx ends.
func (s *sink) schedule(ctx context.Context) {
	began := time.Now()
	// An export that fell on a step would hold now a step more and now one less. So it comes a little after.
	select {
	case step := <-s.step:
		push.Sleep(ctx, min(step/2, s.interval/2, maxPhase))
	case <-ctx.Done():
	}
	ticker := time.NewTicker(s.interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			continue
		}
		s.onExport()
		if s.wouldRepeat() {
			continue
		}
		now := time.Now()
		in := s.settle()
		if len(s.waiting) == 0 {
			s.queue(in, window{began, now})
		} else {
			s.lose(export{})
		}
		began = now
	}
	switch {
	case !s.unsettled.Load() && s.unreported.Load() == 0:
	case s.wouldRepeat():
		s.queue(interval{}, window{began, time.Now()})
	default:
		s.queue(s.settle(), window{began, time.Now()})
	}
}

// wouldRepeat reports that a cumulative export would have the same snapshot as the last. Prometheus refuses a
// request that has a second value for one time, or goes back in time.
func (s *sink) wouldRepeat() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.totals != nil && !s.unsettled.Load() && s.ledger.latest != nil && !s.ledger.latest.Stale()
}

func (s *sink) settle() interval {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsettled.Store(false)
	if s.totals != nil {
		return s.totals.add(s.ledger.settle())
	}
	return s.ledger.settle()
}

func (s *sink) queue(in interval, w window) {
	e := export{shed: s.unreported.Swap(0)}
	shed := e.shed
	if s.totals != nil {
		w, shed = s.totals.window(in, w), s.lost.Load()
	}
	var err error
	e.body, err = s.encoder.encode(in, w, shed)
	s.outage.Note(err)
	if err != nil {
		s.lose(e)
		return
	}
	s.waiting <- e
}

func (s *sink) lose(e export) {
	s.lost.Add(1)
	s.unreported.Add(1 + e.shed)
}
