package rollup

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// maxDebtAge ends a debt that is no race. /proc/stat counts by sampling and cgroups count exactly, so the two can
// drift apart for weeks, and that must not hide what the kernel uses later.
const maxDebtAge = 5 * time.Minute

// A restCounter serves the difference of two counters that are read at different moments, and never falls.
type restCounter struct {
	// used and named are the last readings of the whole and of the apps' part.
	used  procfs.Maybe[time.Duration]
	named time.Duration

	served time.Duration
	// balance is what has yet to be served. Below zero it is a debt: time that was served and then went to an app.
	balance time.Duration
	// servedAt is the uptime of the last step, if it served a value, and evenAt that of the last without a debt.
	servedAt, evenAt procfs.Maybe[time.Duration]
}

// take adds the growth of the difference to the balance, and returns it.
func (c *restCounter) take(used procfs.Maybe[time.Duration], named time.Duration) (fresh time.Duration) {
	if c.used.OK {
		fresh = c.named - named
		if used.OK {
			fresh += max(0, used.Value-c.used.Value)
		}
	}
	c.named = named
	if used.OK {
		c.used = used
	}
	c.balance += fresh
	return fresh
}

// serve ends a step, and returns the counter and its rate.
func (c *restCounter) serve(known bool, now time.Duration) (total procfs.Maybe[time.Duration], cores procfs.Maybe[float64]) {
	before := c.servedAt
	c.servedAt = procfs.Maybe[time.Duration]{Value: now, OK: known}
	if !known {
		return total, cores
	}
	fresh := max(0, c.balance)
	if c.balance >= 0 || c.evenAt.OK && now-c.evenAt.Value > maxDebtAge {
		c.balance = 0
	}
	if c.balance == 0 || !c.evenAt.OK {
		c.evenAt = procfs.Some(now)
	}
	c.served += fresh
	if before.OK && now > before.Value {
		cores = procfs.Some(float64(fresh) / float64(now-before.Value))
	}
	return procfs.Some(c.served), cores
}

func (c *restCounter) save(cgroup string, inode uint64) saved.Rest {
	return saved.Rest{Cgroup: saved.Text(cgroup), Inode: inode, Used: saved.Pointer(c.used), Served: c.served, Balance: c.balance}
}

// Save writes its part of the state.
func (r *Rest) Save(to *saved.State) {
	if r.root.used.OK {
		to.Rest = append(to.Rest, r.root.save("/", 0))
	}
	for _, top := range r.tops {
		to.Rest = append(to.Rest, top.save(top.path, top.inode))
	}
}

// Restore takes over its part of the state. It counts the downtime where the apps' totals do.
func (r *Rest) Restore(from *saved.State, since saved.Downtime) {
	for _, one := range from.Rest {
		cgroup, c := string(one.Cgroup), restCounter{served: max(0, one.Served)}
		if since.SameBoot && since.Continued {
			c.used, c.balance = saved.Maybe(one.Used), one.Balance
		}
		switch {
		case cgroup == "/":
			r.root = c
		case isTopLevel(cgroup) && len(r.tops) < maxTopLevel && r.find(cgroup) == nil:
			r.tops = append(r.tops, &topLevel{restCounter: c, path: cgroup, inode: one.Inode})
		}
	}
}
