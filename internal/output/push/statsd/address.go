package statsd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/output/push"
)

const (
	resolveEvery = time.Minute
	// resolveRetry is shorter because at boot the exporter may well be up before the name server.
	resolveRetry   = 10 * time.Second
	resolveTimeout = 30 * time.Second
)

var errUnresolved = errors.New("the name has no known address")

type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// An address keeps up with what a host:port resolves to. A failed look-up leaves the last answer in use.
type address struct {
	host   string
	port   uint16
	lookup lookupFunc
	outage logging.Outage

	current atomic.Pointer[netip.AddrPort]
	// asked is closed once the first look-up has ended.
	asked chan struct{}
}

func newAddress(transfer string, lookup lookupFunc, logger log.Logger) (*address, error) {
	host, digits, splitErr := net.SplitHostPort(transfer)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if splitErr != nil || portErr != nil || port == 0 || strings.ContainsAny(host, "/ \t") {
		return nil, fmt.Errorf("statsd endpoint %q: want host:port, with a port from 1 to 65535", transfer)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return &address{
		host: host, port: uint16(port), lookup: lookup, asked: make(chan struct{}),
		outage: logging.Outage{Logger: logger, Began: "Cannot resolve a statsd endpoint", Ended: "A statsd endpoint resolves again"},
	}, nil
}

// follow resolves the name until ctx ends.
func (a *address) follow(ctx context.Context) {
	asked := sync.OnceFunc(func() { close(a.asked) })
	if ip, err := netip.ParseAddr(a.host); err == nil {
		a.choose([]netip.Addr{ip})
		asked()
		return
	}
	for {
		err := a.resolve(ctx)
		asked()
		if ctx.Err() != nil {
			return
		}
		a.outage.Note(err)
		wait := resolveEvery
		if err != nil {
			wait = resolveRetry
		}
		if !push.Sleep(ctx, wait) {
			return
		}
	}
}

func (a *address) resolve(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	ips, err := a.lookup(ctx, "ip", a.host)
	if err != nil {
		return err
	}
	if len(ips) == 0 {
		return errUnresolved
	}
	a.choose(ips)
	return nil
}

// choose stays with the address in use while it is offered, so that round-robin DNS does not scatter a key.
// Otherwise it prefers IPv4, which is all that most statsd servers listen on.
func (a *address) choose(ips []netip.Addr) {
	for i := range ips {
		ips[i] = ips[i].Unmap()
	}
	if current := a.current.Load(); current != nil && slices.Contains(ips, current.Addr()) {
		return
	}
	ip := ips[max(0, slices.IndexFunc(ips, netip.Addr.Is4))]
	a.current.Store(new(netip.AddrPortFrom(ip, a.port)))
}

// get returns the address in use. It waits only for the first look-up, and for no longer than timeout.
func (a *address) get(timeout time.Duration) (netip.AddrPort, error) {
	select {
	case <-a.asked:
	case <-time.After(timeout):
	}
	if current := a.current.Load(); current != nil {
		return *current, nil
	}
	return netip.AddrPort{}, errUnresolved
}
