package push

import (
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
)

// Every returns a sink that keeps to interval while the sampler takes shorter steps, by leaving out the snapshots between.
func Every(interval time.Duration, sink Sink) Sink {
	return &paced{Sink: sink, interval: interval}
}

type paced struct {
	Sink
	interval time.Duration
	last     time.Time
}

func (p *paced) Offer(snapshot *workload.Snapshot) {
	if snapshot.Step < p.interval && snapshot.Time.Sub(p.last) < p.interval-snapshot.Step/2 {
		return
	}
	p.last = snapshot.Time
	p.Sink.Offer(snapshot)
}
