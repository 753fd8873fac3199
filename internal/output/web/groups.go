package web

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/output/self"
	"github.com/workloadexporter/workload_exporter/internal/output/web/format"
	"github.com/workloadexporter/workload_exporter/workload"
)

// The collectors that have nothing in the snapshot.
const (
	httpSignal    workload.Signal = "http"
	goSignal      workload.Signal = "go"
	processSignal workload.Signal = "process"
)

// Groups lists every collector that a flag can switch: the snapshot's, then the server's own.
func Groups() []collector.Group {
	return append(slices.Clip(collector.Groups()),
		collector.Group{Signal: httpSignal, Help: "The requests that the exporter answers.", Default: true},
		collector.Group{Signal: goSignal, Help: "The exporter's Go runtime.", Default: true},
		collector.Group{Signal: processSignal, Help: "The exporter's process.", Default: true},
	)
}

// SnapshotSignals returns those of signals that a sampler and its collector know.
func SnapshotSignals(signals []workload.Signal) []workload.Signal {
	return slices.DeleteFunc(slices.Clone(signals), func(signal workload.Signal) bool {
		return signal == httpSignal || signal == goSignal || signal == processSignal
	})
}

// newRegistries holds the few metrics that are measured at the request. The snapshot's are too many for a registry.
func (s *Server) newRegistries() map[workload.Signal]*prometheus.Registry {
	registries := map[workload.Signal]*prometheus.Registry{}
	for signal, members := range map[workload.Signal][]prometheus.Collector{
		workload.ExporterSignal: s.content.Own,
		httpSignal:              s.meter.collectors(),
		goSignal:                {collectors.NewGoCollector()},
		processSignal:           {self.NewCollector()},
	} {
		registries[signal] = prometheus.NewRegistry()
		registries[signal].MustRegister(members...)
	}
	return registries
}

// chosenSignals returns the collectors that a query's collect[] asks for, or else all that are on.
func (s *Server) chosenSignals(rawQuery string) ([]workload.Signal, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, fmt.Errorf("the query does not parse: %w", err)
	}
	names := query["collect[]"]
	if len(names) == 0 {
		return s.content.Signals, nil
	}
	var on []string
	var chosen []workload.Signal
	for _, signal := range s.content.Signals {
		on = append(on, string(signal))
		if slices.Contains(names, string(signal)) {
			chosen = append(chosen, signal)
		}
	}
	for _, name := range names {
		if slices.Contains(on, name) {
			continue
		}
		fault := "is no collector"
		if slices.ContainsFunc(Groups(), func(group collector.Group) bool { return string(group.Signal) == name }) {
			fault = "is off; start the exporter with --collector." + name
		}
		return nil, fmt.Errorf("collect[]: %+.40q %s. These are on: %s", name, fault, strings.Join(on, ", "))
	}
	return chosen, nil
}

// families yields all that signals have: first what is in the snapshot, then what is measured at the request.
func (s *Server) families(signals []workload.Signal) format.Families {
	return func(yield func(*dto.MetricFamily, time.Time) bool) {
		snapshot, ofSnapshot := s.content.Latest(), SnapshotSignals(signals)
		if snapshot != nil && len(ofSnapshot) > 0 {
			for family := range collector.Stream(s.content.Collector.View(snapshot, ofSnapshot...)) {
				if !yield(family, snapshot.Time) {
					return
				}
			}
		}
		for _, signal := range signals {
			registry, ok := s.registries[signal]
			if !ok {
				continue
			}
			s.gathering.Lock()
			gathered, err := registry.Gather()
			s.gathering.Unlock()
			if err != nil {
				level.Warn(s.logger).Log("msg", "Left out some of the exporter's own metrics", "collector", signal, "err", err)
			}
			now := time.Now()
			for _, family := range gathered {
				if !yield(family, now) {
					return
				}
			}
		}
	}
}
