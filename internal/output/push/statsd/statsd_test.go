package statsd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/output/push"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A network stands in for DNS and UDP, under synctest's clock.
type network struct {
	mu       sync.Mutex
	names    map[string]string // A name that is not here does not resolve. "hang" never answers.
	lookups  int
	received map[string][]string // By address. Port 9 never reads.
	log      strings.Builder
}

func (n *network) locked(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

func (n *network) lookup(ctx context.Context, _, host string) (ips []netip.Addr, err error) {
	if host == "hang" {
		<-ctx.Done()
	}
	n.locked(func() {
		n.lookups++
		for ip := range strings.FieldsSeq(n.names[host]) {
			ips = append(ips, netip.MustParseAddr(ip))
		}
	})
	if ips == nil {
		return nil, errors.New("no such host")
	}
	return ips, nil
}

func (n *network) dial(peer netip.AddrPort) (net.Conn, error) {
	client, server := net.Pipe()
	if peer.Port() == 9 {
		return client, nil
	}
	go func() {
		for buffer := make([]byte, 2*maxDatagram); ; {
			size, err := server.Read(buffer)
			if err != nil {
				return
			}
			n.locked(func() {
				n.received[peer.String()] = append(n.received[peer.String()], strings.Split(string(buffer[:size]), "\n")...)
			})
		}
	}()
	return client, nil
}

func (n *network) take(address string) (lines []string) {
	synctest.Wait()
	n.locked(func() {
		lines = n.received[address]
		delete(n.received, address)
	})
	return lines
}

func (n *network) start(t *testing.T, transfers ...string) (s sink, stop func()) {
	n.received = map[string][]string{}
	s, err := newSink(transfers, newCollector(), n.lookup, log.NewLogfmtLogger(log.NewSyncWriter(&n.log)))
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range s {
		e.dial = n.dial
	}
	return s, run(t, s)
}

func run(t *testing.T, s push.Sink) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func steps(s push.Sink, count, workloads int) {
	for range count {
		snapshot := newSnapshot(workloads)
		s.Offer(snapshot)
		time.Sleep(snapshot.Step)
	}
}

func wantCounts(t *testing.T, s push.Sink, wantSent, wantLost uint64) {
	t.Helper()
	if sent, lost := s.Counts(); sent != wantSent || lost != wantLost {
		t.Errorf("sent %d and lost %d, want %d and %d", sent, lost, wantSent, wantLost)
	}
}

func TestBadEndpoints(t *testing.T) {
	for _, transfer := range []string{"", "host", "host:", "host:0", "host:65536", "host:x", "udp://host:8125", "::1:8125", "a b:8125"} {
		_, err := newSink([]string{transfer}, newCollector(), nil, log.NewNopLogger())
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q: want host:port", transfer)) {
			t.Errorf("%q: got %v", transfer, err)
		}
	}
}

func TestEachWorkloadGoesToItsOneEndpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n network
		transfers := []string{"127.0.0.1:1", "127.0.0.1:2", "[::1]:3"}
		s, _ := n.start(t, transfers...)
		steps(s, 2, 60)
		total := 0
		for shard, transfer := range transfers {
			for _, line := range n.take(transfer) {
				total++
				if id := "myapp_web_" + strings.Split(line, ".")[4]; shardOf(id, len(transfers)) != shard {
					t.Fatalf("%s got %q", transfer, line)
				}
			}
		}
		if total != 2*60*linesPerWorkload || n.lookups != 0 {
			t.Errorf("%d lines after %d look-ups", total, n.lookups)
		}
		wantCounts(t, s, uint64(total), 0)
	})
}

func TestBrokenEndpointSlowsNoOther(t *testing.T) {
	for _, broken := range []string{"127.0.0.1:9", "hang:1", "unknown:1"} {
		t.Run(broken, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var n network
				s, stop := n.start(t, broken, "127.0.0.1:1")
				const good, count = 5 * linesPerWorkload, 10 // Of ten ids that differ in one digit, half are even.
				for range count {
					s.Offer(newSnapshot(10))
					if got := len(n.take("127.0.0.1:1")); got != good {
						t.Fatalf("%d lines came at once, want %d", got, good)
					}
					time.Sleep(15 * time.Second)
				}
				stop()
				wantCounts(t, s, count*good, count*good)
				if logged := n.log.String(); strings.Count(logged, "Losing") != 1 || strings.Count(logged, "\n") > 2 {
					t.Errorf("logged:\n%s", logged)
				}
			})
		})
	}
}

func TestNamesAreResolvedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := network{names: map[string]string{}}
		s, _ := n.start(t, "stats:1")
		for _, c := range []struct{ why, answer, want string }{
			{"not yet known", "", ""},
			{"IPv4 first", "::1 ::ffff:127.0.0.2 127.0.0.3", "127.0.0.2:1"},
			{"round robin", "127.0.0.3 127.0.0.2", "127.0.0.2:1"},
			{"moved", "127.0.0.4", "127.0.0.4:1"},
			{"DNS is down", "", "127.0.0.4:1"},
			{"IPv6 alone", "::1", "[::1]:1"},
		} {
			n.locked(func() { n.names["stats"] = c.answer })
			time.Sleep(time.Minute + time.Second)
			steps(s, 1, 1)
			if got := len(n.take(c.want)); (got == linesPerWorkload) != (c.want != "") || len(n.received) > 0 {
				t.Errorf("%s: %d lines at %q, and elsewhere %v", c.why, got, c.want, n.received)
			}
		}
		wantCounts(t, s, 5*linesPerWorkload, linesPerWorkload)

		n.locked(func() { n.lookups = 0 })
		steps(s, 40, 1)
		n.locked(func() {
			if n.lookups != 10 {
				t.Errorf("%d look-ups in ten minutes", n.lookups)
			}
		})
	})
}

func TestLargeStepIsPacedAndStopFlushesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n network
		s, stop := n.start(t, "127.0.0.1:1")
		s.Offer(newSnapshot(100))
		burst := n.take("127.0.0.1:1")
		if size := len(strings.Join(burst, "\n")); size == 0 || size > burstDatagrams*(maxDatagram+1) {
			t.Errorf("%d bytes came at once", size)
		}
		s.Offer(newSnapshot(1))
		stop()
		if got := len(burst) + len(n.take("127.0.0.1:1")); got != 101*linesPerWorkload {
			t.Errorf("got %d lines", got)
		}
	})
}

func TestStuckEndpointCountsWhatItSkipsAndDoesNotHoldUpTheStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n network
		s, stop := n.start(t, "127.0.0.1:9")
		steps(s, 1, 1)
		began := time.Now()
		for range 4 {
			synctest.Wait()
			s.Offer(newSnapshot(1))
		}
		stop()
		if took := time.Since(began); took > 2*time.Second {
			t.Errorf("took %v", took)
		}
		wantCounts(t, s, 0, 5*linesPerWorkload)
	})
}

func TestRealSocketTellsDeliveryFromRefusal(t *testing.T) {
	server, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	// A socket that is connected elsewhere keeps its port, while the kernel refuses our datagrams.
	closed, err := net.DialUDP("udp", nil, server.LocalAddr().(*net.UDPAddr))
	if err != nil {
		t.Fatal(err)
	}
	defer closed.Close()

	for address, want := range map[net.Addr][2]uint64{server.LocalAddr(): {1, 0}, closed.LocalAddr(): {0, 1}} {
		s, err := newSink([]string{address.String()}, newCollector(), nil, log.NewNopLogger())
		if err != nil {
			t.Fatal(err)
		}
		s[0].address.follow(t.Context())
		if address == closed.LocalAddr() {
			s[0].refusalWait = time.Minute
		}
		// One datagram: no later write can learn of its refusal.
		w := newWorkload("myapp_web_EAXPcM")
		w.CPU, w.NICs, w.Devices = workload.CPU{}, nil, nil
		w.Memory = workload.Memory{Current: w.Memory.Current}
		s[0].send(t.Context(), t.Context(), snapshotOf(w))
		s[0].disconnect()
		wantCounts(t, s, want[0], want[1])
	}
	buffer := make([]byte, maxDatagram)
	size, err := server.Read(buffer)
	if got := string(buffer[:size]); err != nil || !strings.HasSuffix(got, ".mem_usage:1099511627776|g") {
		t.Errorf("got %q, %v", got, err)
	}
}
