package statsd

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/output/push"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	// A server's socket holds about 90 full datagrams by default and drops the rest in silence, so they leave
	// in bursts. The pauses of 10,000 workloads add up to less than half a step.
	burstDatagrams = 32
	pausesPerStep  = 1500
)

// An endpoint sends one shard of each snapshot to one server.
type endpoint struct {
	address *address
	encoder *encoder
	dial    func(netip.AddrPort) (net.Conn, error)
	logger  log.Logger
	outage  logging.Outage
	// refusalWait is how long an ICMP refusal of a step's last datagram is waited for.
	refusalWait time.Duration

	waiting    chan *workload.Snapshot
	sent, lost atomic.Uint64
	// lastSamples is the size of the latest step. It stands in for that of a step that is never encoded.
	lastSamples atomic.Uint64

	conn   net.Conn
	peer   netip.AddrPort
	warned logging.Causes
}

func newEndpoint(address *address, encoder *encoder, logger log.Logger) *endpoint {
	return &endpoint{
		address: address, encoder: encoder, logger: logger, refusalWait: 50 * time.Millisecond,
		dial: func(peer netip.AddrPort) (net.Conn, error) {
			return net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(peer))
		},
		outage:  logging.Outage{Logger: logger, Began: "Losing statsd samples", Ended: "A statsd endpoint takes samples again"},
		waiting: make(chan *workload.Snapshot, 1),
	}
}

// offer lets a snapshot take the place of one that still waits: a server stamps a gauge with its arrival.
func (e *endpoint) offer(snapshot *workload.Snapshot) {
	for {
		select {
		case e.waiting <- snapshot:
			return
		default:
		}
		select {
		case <-e.waiting:
			e.lost.Add(e.lastSamples.Load())
		default:
		}
	}
}

func (e *endpoint) run(ctx context.Context) {
	graceful, cancel := push.WithGrace(ctx)
	defer cancel()
	defer e.disconnect()
	for ctx.Err() == nil {
		select {
		case snapshot := <-e.waiting:
			e.send(ctx, graceful, snapshot)
		case <-ctx.Done():
		}
	}
	select {
	case snapshot := <-e.waiting:
		e.send(ctx, graceful, snapshot)
	default:
	}
}

// send delivers one step, or counts all of it as lost: UDP does not tell which datagram a refusal was for.
// It stops pacing when ctx ends, and gives up when graceful does.
func (e *endpoint) send(ctx, graceful context.Context, snapshot *workload.Snapshot) {
	err := e.connect(snapshot.Step / 2)
	if err == nil {
		conn := e.conn
		defer context.AfterFunc(graceful, func() { conn.Close() })()
		err = conn.SetWriteDeadline(time.Now().Add(snapshot.Step))
	}
	datagrams := 0
	samples, oversize := e.encoder.encode(snapshot, func(datagram []byte) {
		if err != nil {
			return
		}
		if datagrams > 0 && datagrams%burstDatagrams == 0 {
			push.Sleep(ctx, snapshot.Step/pausesPerStep)
		}
		datagrams++
		_, err = e.conn.Write(datagram)
	})
	e.lastSamples.Store(samples + oversize)
	e.refuseOversize(oversize)
	if samples == 0 {
		return
	}
	if err == nil {
		err = e.awaitRefusal()
	}
	e.outage.Note(err)
	if err != nil {
		e.disconnect()
		e.lost.Add(samples)
		return
	}
	e.sent.Add(samples)
}

func (e *endpoint) refuseOversize(samples uint64) {
	e.lost.Add(samples)
	if samples > 0 && e.warned.First("oversize") {
		level.Warn(e.logger).Log("msg", "Dropping statsd samples whose key does not fit in a datagram", "limit_bytes", maxDatagram)
	}
}

func (e *endpoint) connect(timeout time.Duration) error {
	peer, err := e.address.get(timeout)
	if err != nil || (e.conn != nil && peer == e.peer) {
		return err
	}
	e.disconnect()
	conn, err := e.dial(peer)
	if err != nil {
		return err
	}
	e.conn, e.peer = conn, peer
	return nil
}

func (e *endpoint) disconnect() {
	if e.conn != nil {
		e.conn.Close()
		e.conn = nil
	}
}

// awaitRefusal reads, because the kernel reports a refusal to the next call on the socket.
func (e *endpoint) awaitRefusal() error {
	if err := e.conn.SetReadDeadline(time.Now().Add(e.refusalWait)); err != nil {
		return err
	}
	var reply [1]byte
	_, err := e.conn.Read(reply[:])
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return nil
}
