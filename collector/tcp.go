package collector

import (
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func tcpRows() []row {
	return []row{
		{name: "workload_tcp_connections", kind: gauge, by: []string{"state"}, help: "TCP sockets of IPv4 and IPv6 in the network namespace that the workload reports.",
			from: workloads.each(ofTCPSockets(func(e *emitter, sockets *procfs.TCPSockets) {
				v4, v6 := &sockets.IPv4, &sockets.IPv6
				e.number(float64(v4.CloseWait+v6.CloseWait), "close_wait")
				e.number(float64(v4.Established+v6.Established), "established")
				e.number(float64(v4.Listen+v6.Listen), "listen")
				e.number(float64(inPassing(v4)+inPassing(v6)), "other")
				e.number(float64(v4.TimeWait+v6.TimeWait), "time_wait")
			}))},
		{name: "workload_tcp_retransmitted_segments_total", kind: counter, help: "Segments that had to be sent again.",
			from: workloads.each(ofTCP(func(e *emitter, tcp *workload.TCP) { e.count(tcp.Retransmits) }))},
		{name: "workload_tcp_listen_drops_total", kind: counter, help: "Attempts to connect that a listener dropped, mostly because its queue was full.",
			from: workloads.each(ofTCP(func(e *emitter, tcp *workload.TCP) { e.count(tcp.ListenDrops) }))},
	}
}

// inPassing counts the states of opening and closing that have no series of their own.
func inPassing(s *procfs.TCPStates) uint64 {
	return s.SynSent + s.SynRecv + s.FinWait1 + s.FinWait2 + s.Close + s.LastAck + s.Closing
}

func ofTCP(emit func(*emitter, *workload.TCP)) func(*emitter, *workload.Workload) {
	return func(e *emitter, w *workload.Workload) {
		if w.TCP != nil {
			e.readAt(w.TCP.ReadTime)
			emit(e, w.TCP)
		}
	}
}

func ofTCPSockets(emit func(*emitter, *procfs.TCPSockets)) func(*emitter, *workload.Workload) {
	return ofTCP(func(e *emitter, tcp *workload.TCP) {
		if tcp.Sockets.OK {
			emit(e, &tcp.Sockets.Value)
		}
	})
}
