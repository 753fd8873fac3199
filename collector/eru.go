package collector

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

var eruWorkloads = describedWorkloads.only("appname", "containerID", "entrypoint", "hostname", "labels", "orchestrator")

// eruRows are the Eru agent's gauges, under its names.
func eruRows() []row {
	type traffic = procfs.Traffic[float64]
	return []row{
		{name: "cpu_host_usage", kind: gauge, help: "Share of the node's CPU capacity that the workload used.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.float(w.CPU.Rates.OfNode) })},
		{name: "cpu_host_user_usage", kind: gauge, help: "The workload's share of the node's user CPU time.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.float(w.CPU.Rates.OfNodeUser) })},
		{name: "cpu_host_sys_usage", kind: gauge, help: "The workload's share of the node's system CPU time.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.float(w.CPU.Rates.OfNodeSystem) })},
		{name: "cpu_container_usage", kind: gauge, help: "Share of its own CPU quota, or of the node without one, that the workload used.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.float(w.CPU.Rates.OfQuota) })},
		{name: "cpu_container_user_usage", kind: gauge, help: "Share of the workload's CPU time spent in user mode.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.float(w.CPU.Rates.User) })},
		{name: "cpu_container_sys_usage", kind: gauge, help: "Share of the workload's CPU time spent in the kernel.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.float(w.CPU.Rates.System) })},

		{name: "mem_usage", kind: gauge, help: "Bytes of memory in use, cache included.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Current) })},
		{name: "mem_max_usage", kind: gauge, help: "Most bytes of memory ever in use.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Peak) })},
		{name: "mem_rss", kind: gauge, help: "Bytes of anonymous memory.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.count(w.Memory.Stat.Anon) })},
		{name: "mem_percent", kind: gauge, help: "mem_usage as a fraction of the workload's own limit, or of the node's memory without one.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.ofCeiling(w.Memory.Current, w.Memory.Max) })},
		{name: "mem_rss_percent", kind: gauge, help: "mem_rss as a fraction of the workload's own limit, or of the node's memory without one.",
			from: eruWorkloads.each(func(e *emitter, w *workload.Workload) { e.ofCeiling(w.Memory.Stat.Anon, w.Memory.Max) })},

		nicRate("bytes_send", "Bytes sent per second.", func(t *traffic) float64 { return t.Sent.Bytes }),
		nicRate("bytes_recv", "Bytes received per second.", func(t *traffic) float64 { return t.Received.Bytes }),
		nicRate("packets_send", "Packets sent per second.", func(t *traffic) float64 { return t.Sent.Packets }),
		nicRate("packets_recv", "Packets received per second.", func(t *traffic) float64 { return t.Received.Packets }),
		nicRate("err_in", "Receive errors per second.", func(t *traffic) float64 { return t.Received.Errors }),
		nicRate("err_out", "Transmit errors per second.", func(t *traffic) float64 { return t.Sent.Errors }),
		nicRate("drop_in", "Incoming packets dropped per second.", func(t *traffic) float64 { return t.Received.Drops }),
		nicRate("drop_out", "Outgoing packets dropped per second.", func(t *traffic) float64 { return t.Sent.Drops }),

		deviceTotal(eruWorkloads.each, row{name: "io_service_bytes_read", kind: gauge, help: "Bytes read since the workload started.", by: []string{"dev"}}, readBytes),
		deviceTotal(eruWorkloads.each, row{name: "io_service_bytes_write", kind: gauge, help: "Bytes written since the workload started.", by: []string{"dev"}}, writtenBytes),
		deviceTotal(eruWorkloads.each, row{name: "io_serviced_read", kind: gauge, help: "Reads since the workload started.", by: []string{"dev"}}, reads),
		deviceTotal(eruWorkloads.each, row{name: "io_serviced_write", kind: gauge, help: "Writes since the workload started.", by: []string{"dev"}}, writes),
		deviceRate("io_service_bytes_read_per_second", "Bytes read per second.", readBytes),
		deviceRate("io_service_bytes_write_per_second", "Bytes written per second.", writtenBytes),
		deviceRate("io_serviced_read_per_second", "Reads per second.", reads),
		deviceRate("io_serviced_write_per_second", "Writes per second.", writes),
	}
}

func (e *emitter) ofCeiling(used, ceiling procfs.Maybe[uint64]) {
	if ceiling.Value == procfs.Unlimited {
		ceiling = e.snapshot.Node.MemoryBytes
	}
	if used.OK && ceiling.OK && ceiling.Value > 0 {
		e.number(float64(used.Value) / float64(ceiling.Value))
	}
}

func nicRate(name, help string, pick func(*procfs.Traffic[float64]) float64) row {
	return row{name: name, kind: gauge, help: help, by: []string{"nic"}, from: eruWorkloads.each(func(e *emitter, w *workload.Workload) {
		for i := range w.NICs {
			if nic := &w.NICs[i]; nic.PerSecond.OK {
				e.number(pick(&nic.PerSecond.Value), nic.Name)
			}
		}
	})}
}

func deviceRate(name, help string, pick func(*procfs.IO[float64]) float64) row {
	return row{name: name, kind: gauge, help: help, by: []string{"dev"}, from: eruWorkloads.each(func(e *emitter, w *workload.Workload) {
		for i := range w.Devices {
			if device := &w.Devices[i]; device.PerSecond.OK {
				e.number(pick(&device.PerSecond.Value), device.Name)
			}
		}
	})}
}
