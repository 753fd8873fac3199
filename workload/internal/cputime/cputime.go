// Package cputime says how much of a cgroup's CPU time has not been counted yet, so that apps' totals have each second
// once. It keeps the sum for each top-level cgroup, from which the rest of the node follows.
package cputime

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// idleSteps is how long the sum of a top-level cgroup is kept when nobody adds to it or asks for it.
const idleSteps = 100

// Totals are those of a node. The zero value is ready for its first step.
type Totals struct {
	named map[string]*sum
	all   time.Duration
	step  clock.Step
	// previous is when the last step began, maybe in an earlier process. It is unknown at the first start.
	previous procfs.Maybe[time.Duration]
	cpus     procfs.Maybe[uint64]
	rebooted bool
}

type sum struct {
	time.Duration
	usedAt uint64
}

// An Account is how far one cgroup has been counted. Times are in microseconds.
type Account struct {
	counted procfs.Maybe[uint64]
	// owed has been counted for workloads inside the cgroup.
	owed uint64
	// old says that what the cgroup has used so far is not its workload's to count.
	old bool
}

// Origin is what is known of when a cgroup came to be.
type Origin struct {
	// Witnessed says that it was seen to be made.
	Witnessed bool
	// StartTime is when its oldest process started, in seconds since 1970.
	StartTime procfs.Maybe[float64]
}

// Begin starts a step, on a node with that many CPUs.
func (t *Totals) Begin(step clock.Step, cpus procfs.Maybe[uint64]) {
	if t.step.Number > 0 {
		t.previous, t.rebooted = procfs.Some(t.step.Began.Uptime), false
	}
	t.step, t.cpus = step, cpus
	for cgroup, s := range t.named {
		if step.Number > s.usedAt+idleSteps {
			delete(t.named, cgroup)
		}
	}
}

// Take returns what a cgroup has used since the last call, or since it was made if that was after the last step.
func (t *Totals) Take(a *Account, cgroup string, usage procfs.Maybe[uint64], origin Origin) procfs.Maybe[time.Duration] {
	if !usage.OK {
		return procfs.Maybe[time.Duration]{}
	}
	from := a.counted.Value
	if usage.Value < from || !a.counted.OK && (a.old || !t.isNew(usage.Value, origin)) {
		from = usage.Value
	}
	paid := min(a.owed, usage.Value-from)
	a.counted, a.owed = usage, a.owed-paid
	fresh := time.Duration(usage.Value-from-paid) * time.Microsecond
	t.sum(cgrouppath.TopLevel(cgroup)).Duration += fresh
	t.all += fresh
	return procfs.Some(fresh)
}

// isNew tells a new cgroup from one that has only now come into view, whose past is in the rest of the node.
func (t *Totals) isNew(usage uint64, origin Origin) bool {
	if t.rebooted || !t.previous.OK || origin.Witnessed {
		return t.previous.OK
	}
	const clockError = 2 * time.Second // The time of the boot is known only to the second.
	elapsed := (t.step.Began.Uptime - t.previous.Value + clockError).Seconds()
	if origin.StartTime.OK && origin.StartTime.Value < float64(t.step.Began.Wall.Unix())-elapsed {
		return false
	}
	return !t.cpus.OK || float64(usage)/1e6 <= elapsed*float64(t.cpus.Value)
}

// Close takes the last that is known of a cgroup that has gone.
func (t *Totals) Close(a *Account, cgroup string, usage procfs.Maybe[uint64]) (fresh procfs.Maybe[time.Duration]) {
	if a.counted.OK && usage.Value > a.counted.Value {
		fresh = t.Take(a, cgroup, usage, Origin{})
	}
	*a = Account{}
	return fresh
}

// Suspend is for a cgroup that holds another workload for a while, whose time it counts too.
func (a *Account) Suspend() {
	*a = Account{old: true}
}

// Owe says that some of the cgroup's time has been counted for a workload inside it.
func (a *Account) Owe(spent time.Duration) {
	a.owed += uint64(spent.Microseconds())
}

// Named is all that has been taken in a top-level cgroup. It never falls while it is asked for at every step.
func (t *Totals) Named(topLevel string) time.Duration {
	return t.sum(topLevel).Duration
}

// NamedTotal is all that has been taken, also in top-level cgroups that are gone.
func (t *Totals) NamedTotal() time.Duration {
	return t.all
}

func (t *Totals) sum(topLevel string) *sum {
	s := t.named[topLevel]
	if s == nil {
		s = (&sum{})
		if t.named == nil {
			t.named = map[string]*sum{}
		}
		t.named[topLevel] = s
	}
	s.usedAt = t.step.Number
	return s
}

// Counted is how much of the cgroup's time has been taken, or counted for a workload inside it.
func (a *Account) Counted() procfs.Maybe[time.Duration] {
	return procfs.Maybe[time.Duration]{Value: time.Duration(a.counted.Value+a.owed) * time.Microsecond, OK: a.counted.OK}
}

// Resume goes on from what an earlier process of this boot had counted.
func (a *Account) Resume(counted procfs.Maybe[time.Duration]) {
	*a = Account{counted: procfs.Maybe[uint64]{Value: uint64(counted.Value.Microseconds()), OK: counted.OK}, old: true}
}

// Restore says when the saved state was written.
func (t *Totals) Restore(from *saved.Node, since saved.Downtime) {
	t.previous = procfs.Maybe[time.Duration]{Value: from.Uptime, OK: since.Continued}
	t.rebooted = since.Continued && !since.SameBoot
}
