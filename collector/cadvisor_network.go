package collector

import "github.com/workloadexporter/workload_exporter/procfs"

func cadvisorNetworkRows() []row {
	sockets := func(name, version string, pick func(*procfs.TCPSockets) *procfs.TCPStates) row {
		return row{name: name, kind: gauge, by: []string{"tcp_state"}, help: "TCP sockets of " + version + ". It takes the tcp collector.",
			from: cadvisorWorkloads.each(ofTCPSockets(func(e *emitter, sockets *procfs.TCPSockets) {
				s := pick(sockets)
				e.number(float64(s.Close), "close")
				e.number(float64(s.CloseWait), "closewait")
				e.number(float64(s.Closing), "closing")
				e.number(float64(s.Established), "established")
				e.number(float64(s.FinWait1), "finwait1")
				e.number(float64(s.FinWait2), "finwait2")
				e.number(float64(s.LastAck), "lastack")
				e.number(float64(s.Listen), "listen")
				e.number(float64(s.SynRecv), "synrecv")
				e.number(float64(s.SynSent), "synsent")
				e.number(float64(s.TimeWait), "timewait")
			}))}
	}
	return append(nicTotals(cadvisorCgroups, "container_network_", "interface", "packets_dropped"),
		sockets("container_network_tcp_usage_total", "IPv4", func(s *procfs.TCPSockets) *procfs.TCPStates { return &s.IPv4 }),
		sockets("container_network_tcp6_usage_total", "IPv6", func(s *procfs.TCPSockets) *procfs.TCPStates { return &s.IPv6 }))
}
