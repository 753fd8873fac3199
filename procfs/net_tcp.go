package procfs

import (
	"bytes"
	"errors"
	"io/fs"
	"strconv"
)

// TCPStates counts the sockets in each state.
type TCPStates struct {
	Established, SynSent, SynRecv, FinWait1, FinWait2, TimeWait, Close, CloseWait, LastAck, Listen, Closing uint64
}

// byNumber is in the order of the kernel's numbers, which start at 1. Number 12 is a second kind of SynRecv.
func (s *TCPStates) byNumber() [12]*uint64 {
	return [...]*uint64{
		&s.Established, &s.SynSent, &s.SynRecv, &s.FinWait1, &s.FinWait2, &s.TimeWait, &s.Close, &s.CloseWait, &s.LastAck, &s.Listen, &s.Closing,
		&s.SynRecv,
	}
}

// TCPSockets is net/tcp and net/tcp6, each of which has a line of headings and then one for each socket.
//
//	0: 0100007F:1F90 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 21834 1
type TCPSockets struct {
	IPv4, IPv6 TCPStates
}

// TCPSockets counts the sockets of a process's network namespace, a line at a time.
func (f *FS) TCPSockets(pid int) (Maybe[TCPSockets], error) {
	var sockets TCPSockets
	err := f.readTCPTable(f.processFile(pid, "net/tcp"), &sockets.IPv4)
	if err == nil {
		// A kernel without IPv6 has no such table, and no such sockets.
		err = f.readTCPTable(f.processFile(pid, "net/tcp6"), &sockets.IPv6)
		if errors.Is(err, fs.ErrNotExist) {
			_, err = f.Namespace(pid)
		}
	}
	if err != nil {
		return Maybe[TCPSockets]{}, err
	}
	return Some(sockets), nil
}

func (f *FS) readTCPTable(path string, states *TCPStates) error {
	const stateField = 3
	counts, pastHeadings := states.byNumber(), false
	err := f.scanLines(path, func(line []byte) error {
		if !pastHeadings {
			pastHeadings = true
			return nil
		}
		field, rest := nextField(line)
		for range stateField {
			field, rest = nextField(rest)
		}
		state, err := strconv.ParseUint(string(field), 16, 8)
		if err != nil || state == 0 || state > uint64(len(counts)) {
			return errBadLine
		}
		*counts[state-1]++
		return nil
	})
	if err == nil && !pastHeadings {
		return parseError(path, errEmpty)
	}
	return err
}

// TCPRetransmits reads how many segments a process's network namespace has sent again, from net/snmp.
//
//	Tcp: RtoAlgorithm RtoMin RtoMax MaxConn ActiveOpens RetransSegs
//	Tcp: 1 200 120000 -1 14 3
func (f *FS) TCPRetransmits(pid int) (Maybe[uint64], error) {
	return parseFile(f, f.processFile(pid, "net/snmp"), listFile, snmpCounter("Tcp:", "RetransSegs"))
}

// TCPListenDrops reads how many connections the namespace's listeners have dropped, from net/netstat, which has the
// format of net/snmp.
func (f *FS) TCPListenDrops(pid int) (Maybe[uint64], error) {
	return parseFile(f, f.processFile(pid, "net/netstat"), listFile, snmpCounter("TcpExt:", "ListenDrops"))
}

// snmpCounter returns a parser for one counter. Each group has a line of names and then a line of values.
func snmpCounter(group, counter string) func([]byte) (Maybe[uint64], error) {
	return func(text []byte) (Maybe[uint64], error) {
		for len(text) > 0 && !bytes.HasPrefix(text, []byte(group)) {
			_, text = nextLine(text)
		}
		names, text := nextLine(text)
		values, _ := nextLine(text)
		for len(names) > 0 {
			var name, value []byte
			name, names = nextField(names)
			value, values = nextField(values)
			if n := number(value); n.OK && string(name) == counter {
				return n, nil
			}
		}
		return Maybe[uint64]{}, errors.New("no number for " + counter)
	}
}
