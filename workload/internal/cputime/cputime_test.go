package cputime

import (
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
)

func TestEachSecondIsTakenOnce(t *testing.T) {
	_, r := phasetest.Node(t, 0)
	var totals Totals
	step := func() {
		phasetest.Step(r)
		totals.Begin(r.Step, procfs.Some[uint64](2))
	}
	takes := func(what string, a *Account, seconds uint64, origin Origin, want int) {
		t.Helper()
		phasetest.Equal(t, what, totals.Take(a, "/s/a", procfs.Some(seconds*1e6), origin), procfs.Some(time.Duration(want)*time.Second))
	}
	var a Account
	step()
	takes("what was there at the first start", &a, 5, Origin{}, 0)
	step()
	takes("its growth", &a, 8, Origin{}, 3)
	takes("a new cgroup", &Account{}, 20, Origin{}, 20)
	takes("more than fits in a step", &Account{}, 30, Origin{}, 0)
	takes("an old process", &Account{}, 1, Origin{StartTime: procfs.Some(1e9)}, 0)
	takes("an old process in a cgroup that was seen to be made", &Account{}, 1, Origin{Witnessed: true, StartTime: procfs.Some(1e9)}, 1)
	a.Owe(3 * time.Second)
	takes("less than an inner workload has had", &a, 10, Origin{}, 0)
	takes("more than that", &a, 12, Origin{}, 1)
	a.Suspend()
	takes("the time while it held another", &a, 15, Origin{}, 0)
	phasetest.Equal(t, "its last reading", totals.Close(&a, "/s/a", procfs.Some[uint64](17e6)), procfs.Some(2*time.Second))
	phasetest.Equal(t, "sums", []time.Duration{totals.Named("/s"), totals.NamedTotal(), totals.Named("/other")}, []time.Duration{27 * time.Second, 27 * time.Second, 0})
}
