package exporter

import (
	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/internal/output/push"
	"github.com/workloadexporter/workload_exporter/internal/output/push/otlp"
	"github.com/workloadexporter/workload_exporter/internal/output/push/statsd"
	"github.com/workloadexporter/workload_exporter/internal/output/self"
	"github.com/workloadexporter/workload_exporter/internal/program/config"
)

func newSinks(c *config.Config, node *Node, metrics *collector.Collector, process *self.Meter, logger log.Logger) ([]push.Sink, error) {
	var sinks []push.Sink
	if len(c.Transfers) > 0 {
		sink, err := statsd.New(c.Transfers, metrics, logger)
		if err != nil {
			return nil, err
		}
		sinks = append(sinks, push.Every(c.Sampler.Step, sink))
	}
	if c.OTLP != nil {
		// An export needs the steps to keep time with it, as a scrape does.
		sinks = append(sinks, otlp.New(c.OTLP, process, func() { node.Scraped("otlp") }, logger))
	}
	return sinks, nil
}

// sinkCollector reports what each sink has sent and lost.
func sinkCollector(sinks []push.Sink) prometheus.Collector {
	desc := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc("workload_exporter_sink_"+name, help+": samples for statsd, exports for OTLP.", []string{"sink"}, nil)
	}
	sentDesc, lostDesc := desc("sent_total", "What a sink has sent"), desc("lost_total", "What a sink could not deliver")
	return prometheus.CollectorFunc(func(ch chan<- prometheus.Metric) {
		for _, sink := range sinks {
			sent, lost := sink.Counts()
			ch <- prometheus.MustNewConstMetric(sentDesc, prometheus.CounterValue, float64(sent), sink.Name())
			ch <- prometheus.MustNewConstMetric(lostDesc, prometheus.CounterValue, float64(lost), sink.Name())
		}
	})
}
