package procfs

import (
	"strings"
	"testing"
)

func tcpTable(states ...string) string {
	table := "  sl  local_address rem_address   st tx_queue\n"
	for _, state := range states {
		table += "1234: 0100007F:1F90 00000000:0000 " + state + " 00000000:00000000\n"
	}
	return table
}

func TestTCPTable(t *testing.T) {
	parse := func(text []byte) (states TCPStates, err error) {
		f, root := tree(t, map[string]string{"tcp": string(text)})
		err = f.readTCPTable(root+"/tcp", &states)
		return states, err
	}
	parses(t, parse, []parseCase[TCPStates]{
		{text: tcpTable()},
		{text: tcpTable("01", "0A", "01", "06", "08"), want: TCPStates{Established: 2, Listen: 1, TimeWait: 1, CloseWait: 1}},
		{text: tcpTable("02", "03", "0C", "04", "05", "07", "09", "0B"), want: TCPStates{SynSent: 1, SynRecv: 2, FinWait1: 1, FinWait2: 1, Close: 1, LastAck: 1, Closing: 1}},
		{text: tcpTable("00"), garbled: true},
		{text: tcpTable("0D"), garbled: true},
		{text: tcpTable() + "0: 0100007F:1F90", garbled: true},
		{text: tcpTable() + strings.Repeat("x", maxLineBytes+1), garbled: true},
		{text: "", garbled: true},
	})
}

func TestATCPTableTakesNoMemoryForItsSockets(t *testing.T) {
	allocations := func(sockets int) float64 {
		headings, line, _ := strings.Cut(tcpTable("01"), "\n")
		f, _ := tree(t, map[string]string{"proc/5/net/tcp": headings + "\n" + strings.Repeat(line, sockets), "proc/5/net/tcp6": tcpTable("0A")})
		return testing.AllocsPerRun(1, func() {
			yields(t, "sockets", func() (Maybe[TCPSockets], error) { return f.TCPSockets(5) },
				Some(TCPSockets{IPv4: TCPStates{Established: uint64(sockets)}, IPv6: TCPStates{Listen: 1}}))
		})
	}
	if few, many := allocations(10), allocations(100_000); many > 2*few {
		t.Errorf("%v allocations for 10 sockets, and %v for 100,000", few, many)
	}
}

func TestSNMPCounter(t *testing.T) {
	parses(t, snmpCounter("Tcp:", "RetransSegs"), []parseCase[Maybe[uint64]]{
		{text: "Ip: RetransSegs\nIp: 9\nTcp: MaxConn RetransSegs InErrs\nTcp: -1 3 4\nUdp: A\nUdp: 1\n", want: n(3)},
		{text: "Tcp: MaxConn RetransSegs\nTcp: -1\n", garbled: true},
		{text: "Tcp: MaxConn RetransSegs\n", garbled: true},
		{text: "", garbled: true},
	})
}
