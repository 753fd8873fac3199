package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// ErrNewerState is the cause when a later release has written the state, in a format that this one does not know.
var ErrNewerState = errors.New("the state is in a newer format")

// shortRestart is the longest downtime across which there are rates. An average over more would not be current.
const shortRestart = 5 * time.Minute

// RestoreState takes over what MarshalState returned. It must come before the first step. After an error the
// Sampler is as it was.
func (s *Sampler) RestoreState(data []byte) error {
	state, err := parseState(data)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.step > 0 {
		return errors.New("the sampler has already taken a step")
	}

	now := s.clock.now()
	bootID, _ := s.fs.BootID()
	bootsKnown := bootID != "" && state.BootID != ""
	r := restorer{Sampler: s, sameBoot: bootsKnown && bootID == state.BootID && now.uptime >= state.Uptime}
	if !r.sameBoot {
		r.shift = now.uptime - max(0, now.wall.Sub(state.Time)) - state.Uptime
	}
	r.recent = r.sameBoot && now.uptime-state.Uptime <= shortRestart
	// After a reboot all that runs has started, and every kill is new. When that cannot be told, this is a first start.
	s.lifecycle.continued = state.Counting && (r.sameBoot || bootsKnown && bootID != state.BootID)

	for i := range state.Workloads {
		r.workload(&state.Workloads[i])
	}
	r.counters(state)
	restoreDistribution(&s.summary.cpu, &state.CPU)
	restoreDistribution(&s.summary.workingSet, &state.WorkingSet)
	return nil
}

func parseState(data []byte) (*savedState, error) {
	// The version alone first: a newer format need not fit these types.
	var header struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(data, &header); {
	case err != nil:
		return nil, fmt.Errorf("not a saved state: %w", err)
	case header.Version > stateVersion:
		return nil, fmt.Errorf("%w: version %d, and this release knows up to %d", ErrNewerState, header.Version, stateVersion)
	case header.Version < 1:
		return nil, errors.New("not a saved state: it has no version")
	}
	state := &savedState{}
	err := json.Unmarshal(data, state)
	if err == nil {
		err = state.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the saved state is damaged: %w", err)
	}
	return state, nil
}

type restorer struct {
	*Sampler
	sameBoot, recent bool
	// shift turns a saved uptime into one of this boot.
	shift time.Duration
}

func (r restorer) workload(saved *savedWorkload) {
	marks := func(m savedMarks) datedMarks {
		return datedMarks{Watermarks: Watermarks{High: m.High, Low: m.Low}, at: m.At + r.shift}
	}
	a := &saved.Attachment
	t := &track{
		target: &Target{ID: string(saved.ID), App: saved.Name.app(), Cgroup: string(saved.Cgroup), Attachment: Attachment{
			PID: a.PID, Payload: string(a.Payload), Mirrored: a.Mirrored,
			Interfaces: convert(a.Interfaces, func(name rawText) string { return string(name) }),
		}},
		running:     saved.Running,
		cpuMarks:    extremes{past: convert(saved.CPUMarks, marks)},
		memoryMarks: extremes{past: convert(saved.MemoryMarks, marks)},
	}
	if h := saved.Histogram; h != nil && slices.Equal(h.Bounds, r.config.HistogramBounds) {
		t.histogram = new(Histogram(*h))
	}
	if r.sameBoot {
		t.inode, t.presence.started, t.presence.startTime = saved.Inode, maybe(saved.Started), maybe(saved.StartTime)
	}
	if r.sameBoot && r.lifecycle.continued {
		t.kills.booked, t.kills.missed = maybe(saved.Kills), saved.KillsMissed
	}
	if r.recent {
		t.previous = restoreReading(&saved.Reading)
	}
	r.tracks[t.target.Cgroup] = t
}

func restoreReading(saved *savedReading) reading {
	flow := func(f [4]uint64) procfs.Flow[uint64] {
		return procfs.Flow[uint64]{Bytes: f[0], Packets: f[1], Errors: f[2], Drops: f[3]}
	}
	r := reading{
		at: maybe(saved.At), nodeAt: maybe(saved.NodeAt),
		cpu: procfs.CPUStat{
			Usage: maybe(saved.CPU[0]), User: maybe(saved.CPU[1]), System: maybe(saved.CPU[2]),
			Periods: maybe(saved.CPU[3]), ThrottledPeriods: maybe(saved.CPU[4]), ThrottledTime: maybe(saved.CPU[5]),
		},
		devices: convert(saved.Devices, func(d savedDevice) Device {
			return Device{Name: string(d.Name), Total: procfs.IO[uint64]{ReadBytes: d.Total[0], WrittenBytes: d.Total[1], Reads: d.Total[2], Writes: d.Total[3]}}
		}),
		network: networkReading{at: maybe(saved.NetworkAt), namespace: saved.Namespace, nics: convert(saved.NICs, func(n savedNIC) NIC {
			return NIC{Name: string(n.Name), Total: procfs.Traffic[uint64]{Received: flow(n.Received), Sent: flow(n.Sent)}}
		})},
	}
	r.pressure.CPU.Some, r.pressure.Memory.Some, r.pressure.IO.Some = maybe(saved.Stalls[0]), maybe(saved.Stalls[1]), maybe(saved.Stalls[2])
	if t := saved.Node; t != nil {
		r.node.Times = procfs.Some(procfs.CPUTimes{User: t[0], Nice: t[1], System: t[2], IRQ: t[3], SoftIRQ: t[4]})
	}
	return r
}

func (r restorer) counters(state *savedState) {
	l := r.lifecycle
	for _, a := range state.Apps {
		l.apps.byName[a.Name.app()] = &app{
			name: a.Name.app(), heldUntil: a.HeldUntil + r.shift, active: a.Active + r.shift,
			starts: a.Starts, exits: a.Exits, kills: a.Kills, exitCode: maybe(a.ExitCode), lastKill: a.LastKill,
		}
	}
	for _, u := range state.Unbooked {
		h := l.history(string(u.ID), u.Name.app(), false)
		h.starts.seen, h.exits.seen, h.kills = h.starts.seen+u.Starts, h.exits.seen+u.Exits, h.kills+u.Kills
	}
	for _, saved := range state.Slices {
		one := &slice{path: string(saved.Path), inode: saved.Inode, total: maybe(saved.Kills), ahead: saved.Ahead}
		l.ledger.unclaimed = append(l.ledger.unclaimed, batch{slice: one, kills: saved.Unclaimed})
		if r.sameBoot && l.continued {
			l.ledger.slices[one.path] = one
		}
	}
}

func restoreDistribution(d *Distribution, saved *savedDistribution) {
	if slices.Equal(saved.Bounds, d.Histogram.Bounds) && saved.Schema == d.Exponential.Schema {
		d.Histogram, d.Exponential.Zeros = Histogram(saved.savedHistogram), saved.Zeros
		maps.Copy(d.Exponential.Counts, saved.Native)
	}
}
