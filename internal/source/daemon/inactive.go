package daemon

import (
	"cmp"
	"slices"

	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// SetInactive marks c as not running. It is the last thing to do to c before it is put.
func (c *Container) SetInactive(state runs.State) {
	if len(c.Places) > 0 {
		c.Cgroup = c.Places[0]
	}
	c.Health = ""
	c.Inactive = &workload.Inactive{Target: &c.Target, State: state}
}

// Inactive lists the containers that are not running, by id, and none while the daemon is down.
func (cs *Containers) Inactive() []*workload.Inactive {
	if !cs.Daemon.IsUp() {
		return nil
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if !cs.inactiveIsCurrent {
		cs.inactive, cs.inactiveIsCurrent = nil, true
		for _, c := range cs.containers {
			if c.Inactive != nil {
				cs.inactive = append(cs.inactive, c.Inactive)
			}
		}
		slices.SortFunc(cs.inactive, func(a, b *workload.Inactive) int {
			return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Namespace, b.Namespace))
		})
	}
	return cs.inactive
}
