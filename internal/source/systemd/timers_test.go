package systemd_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const waiting = "active/waiting"

func (n *node) timers() []workload.Timer {
	n.settle()
	return n.Step().Timers
}

// trigger has a.timer ask for a.service, and wait again once happen has returned.
func (n *node) trigger(happen func()) {
	n.bus.play("a.service", step{"", nil})
	n.bus.play("a.timer", step{waiting, properties{"Unit": "a.service"}},
		step{"active/running", properties{"LastTriggerUSec": n.bus.now(), "LastTriggerUSecMonotonic": uint64(1)}})
	happen()
	n.bus.play("a.timer", step{waiting, nil})
}

func TestTimersAndTheirTimes(t *testing.T) {
	const minute, tomorrow = uint64(60e6), uint64(4e15)
	arrange := func(n *node) {
		for name, s := range map[string]step{
			"calendar":  {waiting, properties{"NextElapseUSecRealtime": tomorrow, "LastTriggerUSec": uint64(1e15), "Unit": `db@a\x2db.service`}},
			"both":      {waiting, properties{"NextElapseUSecRealtime": tomorrow, "StateChangeTimestampMonotonic": minute, "NextElapseUSecMonotonic": 3 * minute}},
			"elapsed":   {"active/elapsed", properties{"NextElapseUSecRealtime": uint64(math.MaxUint64), "NextElapseUSecMonotonic": uint64(math.MaxUint64)}},
			"unstarted": {"", nil},
			"queued":    {"", properties{"Job": job{3, "/job/3"}, "UnitFileState": "static"}},
			"disabled":  {"", properties{"UnitFileState": "disabled"}},
			"declined":  {"", properties{"ConditionTimestamp": uint64(1), "ConditionResult": false}},
			"target":    {waiting, properties{"Unit": "nightly.target"}},
			"odd":       {waiting, properties{"Unit": "", "LastTriggerUSec": "never"}},

			sourcetest.IDA + "-1f2e": {waiting, nil},
		} {
			n.bus.play(name+".timer", s)
		}
	}
	watched, found := startNode(t), newNode(t)
	arrange(watched)
	arrange(found)
	found.Start()
	for _, n := range []*node{watched, found} {
		var got []string
		for _, one := range n.timers() {
			got = append(got, fmt.Sprint(one.Timer, " ", one.Appname, "/", one.Entrypoint, " ", one.LastTrigger.UTC(), " ", one.NextTrigger.UTC(), " ", one.Stopped))
		}
		var never time.Time
		sourcetest.Equal(t, "timers", got, []string{
			fmt.Sprint("both.timer both/ ", never, " ", n.bus.timeOf("both.timer", "StateChangeTimestamp").Add(2*time.Minute), " false"),
			fmt.Sprint("calendar.timer db/a-b ", time.UnixMicro(1e15).UTC(), " ", time.UnixMicro(4e15).UTC(), " false"),
			fmt.Sprint("elapsed.timer elapsed/ ", never, " ", never, " false"),
			fmt.Sprint("queued.timer queued/ ", never, " ", never, " false"),
			fmt.Sprint("unstarted.timer unstarted/ ", never, " ", never, " true"),
		})
		sourcetest.Equal(t, "states", n.settle(), []string{"unstarted.timer stopped"})

		n.bus.do(func() {
			delete(n.bus.units, "calendar.timer")
			n.bus.units["unstarted.timer"]["UnitFileState"] = "disabled"
		})
		n.bus.managerSays("Reloading", false)
		sourcetest.Equal(t, "states after a reload", n.settle(), nil)
		sourcetest.Equal(t, "one that has gone is listed", slices.ContainsFunc(n.timers(), func(one workload.Timer) bool { return one.Appname == "db" }), false)
	}
}

func TestATriggerThatLeadsToNoRun(t *testing.T) {
	for name, test := range map[string]struct {
		happen  func(*node)
		runs    string
		skipped bool
	}{
		"a dependency fails": {func(n *node) {
			n.bus.managerSays("JobRemoved", uint32(7), dbus.ObjectPath("/job/7"), "a.service", "dependency")
		}, "start_failed", false},
		"a condition": {func(n *node) {
			n.bus.play("a.service", step{"", properties{"ConditionTimestamp": n.bus.now(), "ConditionResult": false}})
		}, "", true},
		"a run": {func(n *node) { n.bus.play("a.service", oneshot, exits(dead, "success", 0)) }, "completed=0", false},
	} {
		t.Run(name, func(t *testing.T) {
			watched, missed := startNode(t), newNode(t)
			watched.trigger(func() { test.happen(watched) })
			missed.trigger(func() { test.happen(missed) })
			missed.Start()
			for _, n := range []*node{watched, missed} {
				for range 2 {
					n.settle()
					sourcetest.Equal(t, "runs", n.history(), test.runs)
					sourcetest.Equal(t, "skipped", !n.book.Past(runs.AppName{App: workload.App{Appname: "a", Orchestrator: "systemd"}}).LastSkip.IsZero(), test.skipped)
					n.restart()
				}
			}
		})
	}
}
