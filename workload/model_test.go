package workload

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A modelled workload is the truth about one name, and what the last step can have seen of it.
type modelled struct {
	name           string
	alive, garbled bool
	// blind garbles its count of kills.
	blind bool
	// emptied says that its cgroup has stayed behind.
	emptied       bool
	starts, exits uint64
	// life counts its cgroups.
	life, pid           int
	cpu, received, read uint64
	kills, allKills     uint64
	last                *modelled
	lastAt              time.Duration
}

type model struct {
	*rig
	workloads []*modelled
	kills     uint64
	pids      int
	// sliceBlind garbles the slice's count of kills.
	sliceBlind bool
	served     map[App]runs.Counters
}

func (m *model) write(w *modelled) {
	m.WriteNamespace(fmt.Sprint(w.name, w.life), nic("eth0", w.received))
	m.set(w.name, simnode.Cgroup{Empty: w.emptied, Procs: []int{w.pid}, User: w.cpu, OOMKills: w.kills, Disks: []simnode.Disk{disk(0, w.read)}})
	if w.garbled {
		m.WriteCgroupFile(cgroupOf(w.name), "cpu.stat", "usage_usec ?\n")
	}
	if w.blind {
		m.WriteCgroupFile(cgroupOf(w.name), "memory.events", "")
	}
}

func (m *model) writeSlice() {
	m.sliceKills(m.kills)
	if m.sliceBlind {
		m.WriteCgroupFile("/s.slice", "memory.events", "")
	}
}

func (m *model) newProcess(w *modelled) {
	m.pids++
	w.pid = 100 + m.pids
	m.write(w)
	m.process(w.name, w.pid, uint64(w.pid), fmt.Sprint(w.name, w.life))
}

func (m *model) begin(t *rapid.T, w *modelled) {
	if !w.emptied {
		w.life, w.kills = w.life+1, 0
		w.cpu, w.received, w.read = amount(t), amount(t), amount(t)
		m.add(w.name, simnode.Cgroup{})
	}
	w.alive, w.emptied, w.starts = true, false, w.starts+1
	m.newProcess(w)
	m.mayTell(t, w, []event{started})
}

// mayTell gives one of the accounts that a runtime can give, or loses it.
func (m *model) mayTell(t *rapid.T, w *modelled, accounts ...[]event) {
	account := rapid.SampledFrom(append(accounts, nil)).Draw(t, "events")
	m.tell(w.name, account...)
	if account == nil {
		m.loseEvents()
	}
}

// loseEvents opens a gap in what the runtime is heard to say.
func (m *model) loseEvents() {
	m.reported += time.Microsecond
	m.reports, m.heardSince = nil, m.now.Wall.Add(m.reported)
}

func (m *model) end(w *modelled) {
	w.alive, w.exits = false, w.exits+1
	if w.emptied {
		m.write(w)
	} else {
		m.remove(w.name)
	}
	m.RemoveProcess(w.pid)
}

func (m *model) kill(w *modelled) {
	w.kills, w.allKills, m.kills = w.kills+1, w.allKills+1, m.kills+1
	m.write(w)
	m.writeSlice()
}

func amount(t *rapid.T) uint64 {
	return rapid.Uint64Range(0, 1e9).Draw(t, "amount")
}

// check takes a step and compares it with what follows from the truth.
func (m *model) check(t *rapid.T, after time.Duration) {
	snapshot, alive := m.stepAfter(after), 0
	for _, w := range m.workloads {
		last := w.last
		w.last = nil
		if !w.alive {
			continue
		}
		alive++
		var cores, received, read procfs.Maybe[float64]
		if last != nil && last.life == w.life {
			cpuKnown := !last.garbled && !w.garbled
			if fell := cpuKnown && w.cpu < last.cpu || w.received < last.received || w.read < last.read; !fell {
				seconds := (m.now.Uptime - w.lastAt).Seconds()
				received, read = f(float64(w.received-last.received)/seconds), f(float64(w.read-last.read)/seconds)
				if cpuKnown {
					cores = f(float64(w.cpu-last.cpu) / second / seconds)
				}
			}
		}
		got := m.get(w.name)
		near(t, w.name+" cores", got.CPU.Rates.Cores, cores)
		near(t, w.name+" received", receiveRate(got), received)
		near(t, w.name+" read", readRate(got), read)
		equal(t, w.name+" usage known", got.CPU.Usage.OK, !w.garbled)
		equal(t, w.name+" total received", got.NICs[0].Total.Received.Bytes, w.received)
		w.last, w.lastAt = new(*w), m.now.Uptime
	}
	equal(t, "workloads", len(snapshot.Workloads), alive+1)
	for _, a := range snapshot.Apps {
		m.checkCounters(t, a)
	}
}

// checkCounters wants an app's counters between what has been served and the truth.
func (m *model) checkCounters(t *rapid.T, a runs.Counters) {
	before := m.served[a.App]
	m.served[a.App] = a
	if a.Starts.Value < before.Starts.Value || a.Exits.Value < before.Exits.Value || a.OOMKills.Value < before.OOMKills.Value ||
		a.CPUTime.Value < before.CPUTime.Value {
		t.Errorf("%+v fell to %+v", before, a)
	}
	for _, w := range m.workloads {
		if a.Appname == w.name && (a.Starts.Value > w.starts || a.Exits.Value > w.exits || a.OOMKills.Value > w.allKills) {
			t.Errorf("got %+v, but there were only %d starts, %d exits and %d kills", a, w.starts, w.exits, w.allKills)
		}
	}
}

// checkCauses wants one cause for each exit, and no more exits by OOM kills than there were kills.
func (m *model) checkCauses(t *rapid.T) {
	snapshot := m.sampler.Snapshot()
	exits, byKills := map[App]uint64{}, map[string]uint64{}
	for _, a := range snapshot.Apps {
		for _, c := range a.Causes {
			exits[a.App] += c.Count
			if c.Cause.IsOOM() {
				byKills[a.Appname] += c.Count
			}
		}
		equal(t, a.Appname+"'s exits over all causes", exits[a.App], a.Exits.Value)
	}
	for _, w := range m.workloads {
		if byKills[w.name] > w.allKills {
			t.Errorf("%s has %d exits by %d kills", w.name, byKills[w.name], w.allKills)
		}
	}
}

func (m *model) actions() map[string]func(*rapid.T) {
	onLiving := func(act func(*rapid.T, *modelled)) func(*rapid.T) {
		return func(t *rapid.T) {
			w := m.workloads[rapid.IntRange(0, len(m.workloads)-1).Draw(t, "workload")]
			if !w.alive {
				m.begin(t, w)
				return
			}
			act(t, w)
			if w.alive {
				m.write(w)
			}
		}
	}
	return map[string]func(*rapid.T){
		"step":      func(t *rapid.T) { m.check(t, testStep) },
		"late step": func(t *rapid.T) { m.check(t, time.Duration(rapid.IntRange(1, 40).Draw(t, "seconds"))*time.Second) },
		"clock jump": func(t *rapid.T) {
			m.now.Wall = m.now.Wall.Add(time.Duration(rapid.IntRange(-1000, 1000).Draw(t, "hours")) * time.Hour)
		},
		"restart the exporter": func(*rapid.T) { m.restart(m.loseEvents) },
		"work": onLiving(func(t *rapid.T, w *modelled) {
			w.cpu, w.received, w.read = w.cpu+amount(t), w.received+amount(t), w.read+amount(t)
		}),
		"reset": onLiving(func(t *rapid.T, w *modelled) {
			*[]*uint64{&w.cpu, &w.received, &w.read}[rapid.IntRange(0, 2).Draw(t, "counter")] = 0
		}),
		"gap":              onLiving(func(_ *rapid.T, w *modelled) { w.garbled = !w.garbled }),
		"gap in the kills": onLiving(func(_ *rapid.T, w *modelled) { w.blind = !w.blind }),
		"gap in the slice's kills": func(*rapid.T) {
			m.sliceBlind = !m.sliceBlind
			m.writeSlice()
		},
		"stop": onLiving(func(t *rapid.T, w *modelled) {
			w.emptied = rapid.Bool().Draw(t, "emptied")
			m.end(w)
			m.mayTell(t, w, []event{stopAsked, exited(0)})
		}),
		"kill within a step": onLiving(func(t *rapid.T, w *modelled) {
			m.midStep = func() { m.kill(w) }
			m.check(t, testStep)
		}),
		"recreate": onLiving(func(t *rapid.T, w *modelled) {
			m.end(w)
			m.mayTell(t, w, []event{exited(1)})
			m.begin(t, w)
		}),
		"pid reuse": onLiving(func(_ *rapid.T, w *modelled) {
			m.process("stranger", w.pid, 1e6, "stranger")
			m.newProcess(w)
		}),
		"kill a child": onLiving(func(t *rapid.T, w *modelled) {
			m.kill(w)
			m.mayTell(t, w, []event{outOfMemory})
		}),
		"kill": onLiving(func(t *rapid.T, w *modelled) {
			m.kill(w)
			w.emptied = rapid.Bool().Draw(t, "emptied")
			m.end(w)
			m.mayTell(t, w, []event{killed}, []event{outOfMemory, killed}, []event{killed, outOfMemory})
		}),
	}
}

// fixCases makes rapid run the same few cases each time, unless its flags say otherwise.
func fixCases(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.steps": "50", "rapid.nofailfile": "true"} {
		if option := flag.Lookup(name); option.Value.String() == option.DefValue {
			must(t, flag.Set(name, value))
		}
	}
}

func TestTheSamplerAgainstAModel(t *testing.T) {
	fixCases(t)
	rapid.Check(t, func(t *rapid.T) {
		m := &model{rig: newKillRig(t, func(c *Config) { c.LifecycleRetention = 1000 * time.Hour }), workloads: []*modelled{{name: "a"}, {name: "b"}}}
		m.served = map[App]runs.Counters{}
		m.WriteNamespace("stranger", nic("eth0", 1e15))
		t.Repeat(m.actions())
		m.sliceKills(m.kills)
		for range 8 {
			m.check(t, testStep)
		}
		var kills uint64
		for _, a := range m.sampler.Snapshot().Apps {
			kills += a.OOMKills.Value
		}
		equal(t, "kills over all apps", kills, m.kills)
		m.checkCauses(t)
	})
}
