package self

import (
	"github.com/prometheus/client_golang/prometheus"
	proc "github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// processCollector has the metrics of client_golang's process collector. That one lists /proc/self/fd at every
// scrape before Linux 6.2, and cannot be told not to.
type processCollector struct {
	cpu, started, openFiles, maxFiles *prometheus.Desc
	resident, virtual, maxVirtual     *prometheus.Desc
	received, sent                    *prometheus.Desc
	// startTime is read once, since it takes all of /proc/stat. Zero: unknown.
	startTime float64
}

// NewCollector returns the collector of the standard process_* metrics.
func NewCollector() prometheus.Collector {
	desc := func(name, help string) *prometheus.Desc { return prometheus.NewDesc("process_"+name, help, nil, nil) }
	c := &processCollector{
		cpu:        desc("cpu_seconds_total", "CPU time that the exporter has used, in user and system mode."),
		started:    desc("start_time_seconds", "When the exporter started, in seconds since 1970."),
		openFiles:  desc("open_fds", "File descriptors that the exporter holds."),
		maxFiles:   desc("max_fds", "The exporter's limit on file descriptors."),
		resident:   desc("resident_memory_bytes", "The exporter's resident memory."),
		virtual:    desc("virtual_memory_bytes", "The size of the exporter's address space."),
		maxVirtual: desc("virtual_memory_max_bytes", "The limit on the exporter's address space."),
		received:   desc("network_receive_bytes_total", "IP bytes received in the exporter's network namespace."),
		sent:       desc("network_transmit_bytes_total", "IP bytes sent in the exporter's network namespace."),
	}
	if process, err := proc.Self(); err == nil {
		if stat, err := process.Stat(); err == nil {
			c.startTime, _ = stat.StartTime()
		}
	}
	return c
}

// Describe implements prometheus.Collector.
func (c *processCollector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		c.cpu, c.started, c.openFiles, c.maxFiles, c.resident, c.virtual, c.maxVirtual, c.received, c.sent,
	} {
		ch <- desc
	}
}

// Collect implements prometheus.Collector. What cannot be read is left out.
func (c *processCollector) Collect(ch chan<- prometheus.Metric) {
	process, err := proc.Self()
	if err != nil {
		return
	}
	gauge := func(desc *prometheus.Desc, value float64) {
		ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
	counter := func(desc *prometheus.Desc, value float64) {
		ch <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value)
	}
	if c.startTime != 0 {
		gauge(c.started, c.startTime)
	}
	if stat, err := process.Stat(); err == nil {
		counter(c.cpu, stat.CPUTime())
		gauge(c.resident, float64(stat.ResidentMemory()))
		gauge(c.virtual, float64(stat.VirtualMemory()))
	}
	if open := openFiles(); open.OK {
		gauge(c.openFiles, float64(open.Value))
	}
	limit := func(desc *prometheus.Desc, resource int) {
		var limits unix.Rlimit
		if unix.Getrlimit(resource, &limits) == nil {
			gauge(desc, float64(limits.Cur))
		}
	}
	limit(c.maxFiles, unix.RLIMIT_NOFILE)
	limit(c.maxVirtual, unix.RLIMIT_AS)
	if traffic, err := process.Netstat(); err == nil && traffic.InOctets != nil && traffic.OutOctets != nil {
		counter(c.received, *traffic.InOctets)
		counter(c.sent, *traffic.OutOctets)
	}
}
