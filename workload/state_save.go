package workload

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// MarshalState returns what a later Sampler needs to go on where this one is.
func (s *Sampler) MarshalState() ([]byte, error) {
	return json.Marshal(s.saveState())
}

// saveState shares nothing that a step changes, so that encoding it holds up none.
func (s *Sampler) saveState() *savedState {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, l := s.clock.now(), s.lifecycle
	bootID, _ := s.fs.BootID() // Without it, the next start restores only what does not depend on the boot.
	state := &savedState{
		Version: stateVersion, BootID: bootID, Uptime: now.uptime, Time: now.wall,
		Counting:   l.continued && s.needs.has(needLifecycle),
		Workloads:  convert(inKeyOrder(s.tracks), saveWorkload),
		Apps:       convert(slices.SortedFunc(maps.Values(l.apps.byName), compareApps), saveApp),
		CPU:        saveDistribution(s.summary.cpu.clone()),
		WorkingSet: saveDistribution(s.summary.workingSet.clone()),
	}
	for _, id := range slices.Sorted(maps.Keys(l.histories)) {
		h := *l.histories[id]
		counts := savedCounts{Name: saveName(h.app), Starts: h.starts.take(), Exits: h.exits.take(), Kills: h.kills}
		if counts.Starts+counts.Exits+counts.Kills > 0 {
			state.Unbooked = append(state.Unbooked, savedUnbooked{savedCounts: counts, ID: rawText(id)})
		}
	}
	state.Slices = convert(inKeyOrder(l.ledger.slices), func(one *slice) savedSlice {
		return savedSlice{Path: rawText(one.path), Inode: one.inode, Kills: pointer(one.total), Ahead: one.ahead, Unclaimed: l.ledger.unclaimedIn(one)}
	})
	for _, b := range l.ledger.unclaimed {
		if l.ledger.slices[b.slice.path] != b.slice {
			state.Unbooked = append(state.Unbooked, savedUnbooked{savedCounts: savedCounts{Kills: b.kills}})
		}
	}
	return state
}

func inKeyOrder[K cmp.Ordered, V any](m map[K]V) []V {
	return convert(slices.Sorted(maps.Keys(m)), func(key K) V { return m[key] })
}

func saveWorkload(t *track) savedWorkload {
	a := &t.target.Attachment
	saveMarks := func(m datedMarks) savedMarks { return savedMarks{At: m.at, High: m.High, Low: m.Low} }
	saved := savedWorkload{
		ID: rawText(t.target.ID), Name: saveName(t.target.App), Cgroup: rawText(t.target.Cgroup), Inode: t.inode,
		Running: t.running, Kills: pointer(t.kills.booked), KillsMissed: t.kills.missed,
		Started: pointer(t.presence.started), StartTime: pointer(t.presence.startTime),
		Attachment: savedAttachment{
			PID: a.PID, Payload: rawText(a.Payload), Mirrored: a.Mirrored,
			Interfaces: convert(a.Interfaces, func(name string) rawText { return rawText(name) }),
		},
		Reading:  saveReading(&t.previous),
		CPUMarks: convert(t.cpuMarks.past, saveMarks), MemoryMarks: convert(t.memoryMarks.past, saveMarks),
	}
	if t.histogram != nil {
		saved.Histogram = new(savedHistogram(*t.histogram))
	}
	return saved
}

func saveReading(r *reading) savedReading {
	flow := func(f procfs.Flow[uint64]) [4]uint64 { return [4]uint64{f.Bytes, f.Packets, f.Errors, f.Drops} }
	saved := savedReading{
		At: pointer(r.at), NetworkAt: pointer(r.network.at), NodeAt: pointer(r.nodeAt), Namespace: r.network.namespace,
		CPU: [6]*uint64{
			pointer(r.cpu.Usage), pointer(r.cpu.User), pointer(r.cpu.System),
			pointer(r.cpu.Periods), pointer(r.cpu.ThrottledPeriods), pointer(r.cpu.ThrottledTime),
		},
		Stalls: [3]*uint64{pointer(r.pressure.CPU.Some), pointer(r.pressure.Memory.Some), pointer(r.pressure.IO.Some)},
		Devices: convert(r.devices, func(d Device) savedDevice {
			return savedDevice{Name: rawText(d.Name), Total: [4]uint64{d.Total.ReadBytes, d.Total.WrittenBytes, d.Total.Reads, d.Total.Writes}}
		}),
		NICs: convert(r.network.nics, func(n NIC) savedNIC {
			return savedNIC{Name: rawText(n.Name), Received: flow(n.Total.Received), Sent: flow(n.Total.Sent)}
		}),
	}
	if t := r.node.Times.Value; r.node.Times.OK {
		saved.Node = &[5]uint64{t.User, t.Nice, t.System, t.IRQ, t.SoftIRQ}
	}
	return saved
}

func saveApp(a *app) savedApp {
	return savedApp{
		savedCounts: savedCounts{Name: saveName(a.name), Starts: a.starts, Exits: a.exits, Kills: a.kills},
		HeldUntil:   a.heldUntil, Active: a.active, ExitCode: pointer(a.exitCode), LastKill: a.lastKill,
	}
}

func saveDistribution(d Distribution) savedDistribution {
	return savedDistribution{savedHistogram: savedHistogram(d.Histogram), Schema: d.Exponential.Schema, Zeros: d.Exponential.Zeros, Native: d.Exponential.Counts}
}
