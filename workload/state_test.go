package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// newStoriedRig has something of everything that is saved.
func newStoriedRig(t *testing.T) *rig {
	t.Helper()
	r := newBusyRig(t)
	r.sliceKills(0)
	r.load(busy{cpu: 120 * second, received: 1000, read: 1000})
	r.step()
	r.sliceKills(1)
	r.tell("j\xffob 1%", started, outOfMemory, killed)
	r.steps(2)
	r.hasCounts("j\xffob 1%=1/1/1")
	return r
}

func TestARestartLosesNothing(t *testing.T) {
	r := newStoriedRig(t)
	r.restart(func() {
		r.load(busy{cpu: 125 * second, received: 1100, read: 1200})
		r.sliceKills(2)
	})
	w := r.stepTo("a")
	r.hasRates(f(0.5), f(10), f(20))
	equal(t, "stall share", w.Pressure.Rates.IO, f(0))
	equal(t, "share of the node", w.CPU.Rates.OfNodeSystem, f(0))
	equal(t, "watermarks", w.CPU.Watermarks, procfs.Some(Watermarks{High: 2}))
	equal(t, "histogram", w.CPU.Histogram.Counts, []uint64{3, 0, 1})
	equal(t, "the node's histogram", r.step().Node.Summary.CPU.Histogram.Sum, 2.5)
	r.steps(3) // A kill without a name waits for a runtime to claim it.
	r.hasCounts("=0/0/1 j\xffob 1%=1/1/1")
}

func TestNoRatesAcrossAnUnknownOrLongInterval(t *testing.T) {
	const bootID = "proc/sys/kernel/random/boot_id"
	for name, test := range map[string]struct {
		meanwhile func(*rig)
		want      string
	}{
		"a long stop":  {func(r *rig) { r.pass(10 * time.Minute) }, "j\xffob 1%=1/1/1"},
		"a new cgroup": {func(r *rig) { r.RemoveCgroup(cgroupOf("a")) }, "a=1/1/0 j\xffob 1%=1/1/1"},
		"no boot id":   {func(r *rig) { r.Remove(bootID) }, "j\xffob 1%=1/1/1"},
		"a reboot": {func(r *rig) {
			r.Write(bootID, "another\n")
			r.now.Uptime = time.Minute
			r.WriteCgroup("/s.slice", simnode.Cgroup{OOMKills: 2})
		}, "=0/0/2 a=1/1/0 j\xffob 1%=1/1/1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newStoriedRig(t)
			r.restart(func() { test.meanwhile(r) })
			r.load(busy{cpu: 125 * second, received: 1100, read: 1200})
			r.step()
			r.hasRates(noFloat, noFloat, noFloat)
			r.steps(7) // Kills wait while a runtime may yet tell of what has ended.
			r.hasCounts(test.want)
		})
	}
}

func TestALongerHoldDoesNotTakeBackWhatWasServed(t *testing.T) {
	r := newStoriedRig(t)
	r.restart(func() { r.config.LifecycleHold = time.Hour })
	r.step()
	r.hasCounts("j\xffob 1%=1/1/1")
}

func TestOtherBucketsStartAfresh(t *testing.T) {
	r := newStoriedRig(t)
	r.restart(func() { r.config.HistogramBounds = []float64{1} })
	equal(t, "histogram", r.stepTo("a").CPU.Histogram.Counts, []uint64{1, 0})
}

// Every release must open this file, whole. Never write it again.
const stateV1 = "testdata/state-v1.json"

// migrate starts the exporter with a file of version 1 or 2.
func (r *rig) migrate(document []byte) {
	var err error
	r.stored, err = Migrate(document)
	must(r.t, err)
	r.start()
}

func TestVersion1Opens(t *testing.T) {
	data, err := os.ReadFile(stateV1)
	must(t, err)
	r := newRig(t)
	r.pass(40 * time.Second)
	r.add("a", simnode.Cgroup{})
	r.load(busy{cpu: 125 * second, received: 1100, read: 1200})
	r.process("a", 50, 600, "a")
	r.sliceKills(2)
	inode := func(path string) uint64 {
		c, err := r.sampler.reader.FS.Cgroup(path)
		must(t, err)
		defer c.Close()
		return c.Inode()
	}
	namespace, err := r.sampler.reader.FS.Namespace(50)
	must(t, err)
	// The file's inodes are those of the machine that wrote it.
	local := strings.NewReplacer("9978179", fmt.Sprint(inode(cgroupOf("a"))), "9978161", fmt.Sprint(inode("/s.slice")), "9978433", fmt.Sprint(namespace))
	r.migrate([]byte(local.Replace(string(data))))

	w := r.stepTo("a")
	r.hasRates(f(0.5), f(10), f(20))
	equal(t, "start time", w.StartTime, f(simnode.BootTime+5))
	equal(t, "watermarks", w.CPU.Watermarks, procfs.Some(Watermarks{High: 2}))
	equal(t, "histogram", w.CPU.Histogram.Counts, []uint64{3, 0, 1})
	s := r.step()
	equal(t, "the node's histogram", s.Node.Summary.CPU.Exponential.Counts, map[int]int64{-8: 1, 8: 1})
	equal(t, "last kill", s.Apps[2].LastOOMKill.Unix(), 1_800_000_030)
	equal(t, "exit code", s.Apps[2].LastExit.ExitCode, procfs.Some(137))
	r.steps(7)
	r.hasCounts("=0/0/1 j\xffob 1%=1/1/1")
	r.hasCauses("j\xffob 1%:unknown=1", ":oom_kill:oom*1")
}

func TestAVersion1AppFindsItsNamespaceWhereThereIsJustOne(t *testing.T) {
	r := newRig(t, func(c *Config) { c.LifecycleHold = time.Hour })
	for _, pod := range [][2]string{{"db-0", "prod"}, {"db-0", "staging"}, {"web-0", "prod"}} {
		target := r.add(pod[0]+pod[1], simnode.Cgroup{})
		target.App, target.Namespace = App{Appname: pod[0], Orchestrator: "kubernetes"}, pod[1]
	}
	const app = `{"app": {"appname": %q, "orchestrator": "kubernetes"}, "starts": 3, "exits": 2, "oom_kills": 1, "active": 3600000000000}`
	r.migrate(fmt.Appendf(nil, `{"version": 1, "uptime": 3600000000000, "time": %q, "apps": [`+app+`, `+app+`],
		"node_cpu": {"counts": [0]}, "node_working_set": {"counts": [0]}}`, r.now.Wall.Format(time.RFC3339), "db-0", "web-0"))
	r.step()
	r.hasCounts("db-0=3/2/1 web-0=3/2/1")
	r.hasCauses("db-0:unknown=2 prod/web-0:unknown=2", "")
}

// Every later release must open this file too, whole. Never write it again.
const stateV2 = "testdata/state-v2.json"

func TestVersion2Opens(t *testing.T) {
	data, err := os.ReadFile(stateV2)
	must(t, err)
	r := newRig(t)
	r.pass(time.Minute)
	r.Write("proc/sys/kernel/random/boot_id", "another\n")
	r.migrate(data)
	r.steps(2)
	r.hasCounts("db-0=0/1/0 late=0/1/0 old=0/1/1")
	r.hasCauses("prod/db-0:error=1 late:unknown=1 old:oom_own_limit=1", "d1:exit:error*1 old:exit:oom_own_limit*1")
	s := r.sampler.Snapshot()
	old, kill := s.Apps[3], s.Incidents[0]
	equal(t, "the app", fmt.Sprint(old.CPUTime.Value, " ", old.LastExit.Cause, " ", old.LastExit.Ended.Unix(), old.LastExit.MemoryPeak.Value), "5s oom_own_limit 1800000020 64")
	equal(t, "the kill", fmt.Sprint(kill.ExitCode.Value, kill.CPUTime.Value, kill.MemoryLimit.Value, kill.MemoryLimitCgroup), "137 5s 64/s.slice/old")
	equal(t, "since", s.IncidentsSince.Unix(), 1_800_000_010)
	equal(t, "the rest", restOf(s, "/").CPUTime, inSeconds(7))
}

func TestNewerStateIsToldFromDamage(t *testing.T) {
	for data, newer := range map[string]bool{
		`{"version": 3, "workloads": "another shape"}`: true,
		`{"version": 1, "workloads": "another shape"}`: false,
		`{"version": 1, "node_cpu": {"counts": [1]}}`:  false,
		`{"version": 2`: false,
		`{}`:            false,
		``:              false,
	} {
		if _, err := Migrate([]byte(data)); err == nil || errors.Is(err, ErrNewerState) != newer {
			t.Errorf("%s gave %v", data, err)
		}
	}
}

// Whatever opens must let the sampler step, and be saved and opened again.
func FuzzMigrate(fuzz *testing.F) {
	for _, file := range []string{stateV1, stateV2} {
		seed, err := os.ReadFile(file)
		must(fuzz, err)
		fuzz.Add(seed)
	}
	fuzz.Add([]byte(`{"version":1,"workloads":[{"running":true}],"unbooked":[{"oom_kills":1}],"node_cpu":{"counts":[0]},"node_working_set":{"counts":[0]}}`))
	node := newRig(fuzz)
	node.add("a", simnode.Cgroup{})
	fuzz.Fuzz(func(t *testing.T, data []byte) {
		r := &rig{Node: node.Node, t: t, config: node.config, now: node.now}
		r.config.Logger = nil
		var err error
		if r.stored, err = Migrate(data); err == nil {
			r.start()
			equal(t, "workloads", len(r.step().Workloads), 1)
			r.restart(func() {})
		}
	})
}

func (r *rig) reboot() {
	r.Write("proc/sys/kernel/random/boot_id", "another\n")
	r.pass(time.Hour)
	r.now.Uptime, r.heardSince = time.Minute, r.now.Wall
	r.remove("old")
	r.WriteCgroup("/s.slice", simnode.Cgroup{})
}

func TestARebootEndsWhatRan(t *testing.T) {
	for name, test := range map[string]struct {
		happen           func(*rig)
		exits, incidents string
	}{
		"a power cut": {func(r *rig) { r.crash(r.reboot) }, "old:node_down=1", ":node_down:*1"},
		"a power cut, after which the runtime makes up a status": {func(r *rig) {
			r.crash(r.reboot)
			r.exit("old", 255)
		}, "old:node_down=1", ":node_down:*1"},
		"a power cut after an end that is on record": {func(r *rig) {
			r.crash(func() {
				r.exit("old", 3, func(r *runs.Report) { r.Stop = runs.StopRuledOut })
				r.reboot()
			})
		}, "old:error=1", ":node_down:*1 old:exit:error*1"},
		"a clean stop, and a reboot some time later": {func(r *rig) { r.restart(r.reboot) }, "old:unknown=1", ""},
		"a shutdown": {func(r *rig) {
			r.sampler.config.Source = shuttingDown{r}
			r.restart(r.reboot)
		}, "old:stopped=1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newKillRig(t)
			test.happen(r)
			r.steps(8)
			r.hasCauses(test.exits, test.incidents)
		})
	}
}

type shuttingDown struct{ *rig }

func (s shuttingDown) Discover() Discovery {
	found := s.rig.Discover()
	found.Heard[0].ShuttingDown = true
	return found
}

func TestAfterACrashCPUTimeIsRecoveredOrStartsFromZero(t *testing.T) {
	r := newRig(t)
	r.add("a", simnode.Cgroup{User: 100 * second})
	r.add("b", simnode.Cgroup{}).App = appOf("a")
	hasTotal := func(seconds int) {
		t.Helper()
		equal(t, "CPU time", r.step().Apps[1].CPUTime, inSeconds(seconds))
	}
	hasTotal(0)
	r.step()
	written := r.written
	r.set("a", simnode.Cgroup{User: 130 * second})
	r.set("b", simnode.Cgroup{User: 5 * second})
	hasTotal(35)
	r.steps(100)
	equal(t, "saves of a quiet node", r.written, written)

	r.crash(func() { r.set("a", simnode.Cgroup{User: 140 * second}) })
	hasTotal(45)
	r.crash(func() { r.remove("b") })
	hasTotal(0)
	r.crash(func() { r.set("a", simnode.Cgroup{User: 142 * second}) })
	hasTotal(2)
}

// These are what the two releases wrote after 75 seconds of --demo, and the counts are what they then served.
func TestWhatTheReleasesWroteOpensWhole(t *testing.T) {
	for release, want := range map[string]struct{ counts, exits, incidents string }{
		"0a7b939": {"backup=0/1/0 ci=2/2/0 thumbnailer=2/2/2", "backup:unknown=1 ci:unknown=2 thumbnailer:unknown=2", ""},
		"bd842df": {
			"backup=0/1/0 ci=2/2/0 mailer=1/2/0 report=1/1/1 thumbnailer=2/2/2",
			"backup:completed=1 ci:completed=2 mailer:error=1 mailer:stopped=1 report:oom_parent_limit=1 thumbnailer:oom_own_limit=2",
			"1663afd1416d:exit:oom_own_limit*2 1663afd1416d:unhealthy:*2 2e4330b80641:exit:error*1 report.servi:exit:oom_parent_limit*1",
		},
	} {
		data, err := os.ReadFile("testdata/state-" + release + ".json")
		must(t, err)
		var saved struct{ Time time.Time }
		must(t, json.Unmarshal(data, &saved))
		r := newRig(t)
		r.now.Wall = saved.Time
		r.Remove("proc/sys/kernel/random/boot_id") // Or what ran then would have ended.
		r.migrate(data)
		r.step()
		r.crash(func() {})
		r.step()
		r.hasCounts(want.counts)
		r.hasCauses(want.exits, want.incidents)
	}
}
