package systemd

import (
	"slices"
	"sync/atomic"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
)

// stops has the units that other runtimes watch. Each points to the connection that has told of its stop, if any.
type stops map[string]*atomic.Pointer[bus]

var stopsOf = adapter.OncePerEnv(func(*adapter.Env) stops { return stops{} })

// WatchStop is for a Runtime's New. The function that it returns reports whether systemd is known to be stopping a unit,
// or to have stopped it.
func WatchStop(e *adapter.Env, unit string) (hasStopped func() bool) {
	witness := &atomic.Pointer[bus]{}
	stopsOf(e)[unit] = witness
	return func() bool {
		b := witness.Load()
		return b != nil && b.ctx.Err() == nil // A connection that has ended may have missed the next start.
	}
}

// noteStop runs in the connection's reader, since the session may be seconds behind.
func (b *bus) noteStop(n *notice) {
	switch witness := b.stops[n.unit]; {
	case witness == nil:
	case slices.Contains([]string{"deactivating", "inactive", "failed"}, n.activeState):
		witness.Store(b)
	default:
		witness.Store(nil)
	}
}
