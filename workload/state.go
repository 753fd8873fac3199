package workload

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// Records are the values of a state file by key. Among changes, a nil value deletes its key. The sampler uses no key
// that begins with "x".
type Records = saved.Records

// saveChanges writes nothing on a quiet node.
func (s *Sampler) saveChanges(snapshot *Snapshot) {
	var others Records
	if s.config.BeforePublish != nil {
		others = s.config.BeforePublish(snapshot)
	}
	if l := &s.lifecycle; s.save != nil && (l.book.MustSave() || l.killsChanged || len(others) > 0 || s.reader.Step.Number == 1) {
		changes := s.changes()
		maps.Copy(changes, others)
		s.save(changes)
	}
}

func (s *Sampler) changes() Records {
	l, changes := &s.lifecycle, Records{}
	bootID, _ := s.reader.FS.BootID() // Without it, the next start restores only what does not depend on the boot.
	node := &saved.Node{BootID: bootID, Uptime: l.now.Uptime, Time: l.now.Wall, Counting: l.on && !l.countedAt.IsZero()}
	l.kills.Save(node)
	changes.Put(saved.NodeKey, node)
	changes.Delete(saved.ReadingsKey)
	l.book.Save(changes)
	l.killsChanged = false
	return changes
}

// SaveForStop saves the readings too, after the last step. They change at every step, so a crash loses them.
func (s *Sampler) SaveForStop() {
	s.stepping.Lock()
	defer s.stepping.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.save == nil || s.reader.Step.Number == 0 {
		return
	}
	if l := &s.lifecycle; l.on && s.reader.Node.CgroupV2 {
		// What the runtimes have said since the last step may be all that tells of a shutdown.
		discovery, now := s.discover(), s.reader.Clock.Now()
		l.book.Note(&runs.Step{Time: now.Wall, Uptime: now.Uptime, Facts: runs.Facts{Reports: discovery.Reports, Heard: discovery.Heard}})
	}
	state := &saved.State{CPU: s.summary.cpu.Save(), WorkingSet: s.summary.workingSet.Save()}
	for _, cgroup := range slices.Sorted(maps.Keys(s.tracks)) {
		t := s.tracks[cgroup]
		one := saved.Workload{Cgroup: saved.Text(cgroup), Inode: t.inode}
		if counted := t.cpu.Counted(); counted.OK {
			one.CountedCPU = new(uint64(counted.Value.Microseconds()))
		}
		t.network.Save(&one)
		t.stats.Save(&one)
		state.Workloads = append(state.Workloads, one)
	}
	s.rest.Save(state)
	changes := s.changes()
	changes[saved.ReadingsKey], _ = json.Marshal(state) // It has plain values only.
	s.save(changes)
}

// Restore goes on from the records of an earlier Sampler, of which there may be none, and hands all later changes to
// save. It must come before the first step. After an error the Sampler is as it was.
func (s *Sampler) Restore(records Records, save func(Records)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reader.Step.Number > 0 {
		return errors.New("the sampler has already taken a step")
	}
	if records[saved.NodeKey] == nil {
		s.save = save
		_, err := s.lifecycle.book.Restore(nil)
		return err
	}
	var node saved.Node
	l, readings := newLifecycle(s.config), &saved.State{}
	living, err := l.book.Restore(records)
	err = errors.Join(err, records.Get(saved.NodeKey, &node))
	clean := records[saved.ReadingsKey] != nil
	if clean && err == nil {
		readings, err = saved.ParseState(records[saved.ReadingsKey])
	}
	if err != nil {
		return err
	}

	bootID, _ := s.reader.FS.BootID()
	now := s.reader.Clock.Now()
	since := node.Downtime(bootID, now)
	since.Continued = since.Continued && l.on
	s.lifecycle, s.save = l, save
	s.lifecycle.kills.Restore(&node, since)
	s.cpu.Restore(&node, since)
	counted := s.restoreReadings(readings, since)
	if clean {
		s.summary.cpu.Restore(&readings.CPU)
		s.summary.workingSet.Restore(&readings.WorkingSet)
	}
	if since.Continued {
		s.lifecycle.previous, s.lifecycle.countedAt = clock.Instant{Wall: node.Time}, node.Time
	}
	reboot := runs.Crashed
	if sawShutdown := l.book.Resume(since); sawShutdown {
		reboot = runs.ShutDown
	} else if clean {
		reboot = runs.Unwatched
	}
	booted := now.Wall.Add(-now.Uptime)
	if since.Continued && !since.SameBoot && reboot == runs.Crashed {
		l.book.AddIncident(runs.NodeDownIncident, runs.Who{}, booted)
	}
	for _, life := range living {
		if !since.SameBoot {
			life.Reboot, life.Before = reboot, booted
		}
		s.restoreLife(life, counted[life.Cgroup], clean, since)
	}
	return nil
}

// restoreReadings returns how much of each cgroup's CPU time had been counted.
func (s *Sampler) restoreReadings(from *saved.State, since saved.Downtime) map[string]procfs.Maybe[time.Duration] {
	counted := map[string]procfs.Maybe[time.Duration]{}
	for i := range from.Workloads {
		one, t := &from.Workloads[i], &track{}
		cgroup := string(one.Cgroup)
		if one.CountedCPU != nil {
			counted[cgroup] = procfs.Some(time.Duration(*one.CountedCPU) * time.Microsecond)
		}
		if since.SameBoot {
			t.inode = one.Inode
			t.cpu.Suspend()
		}
		if since.SameBoot && since.Continued {
			t.cpu.Resume(counted[cgroup])
		}
		t.stats.Restore(one, since, s.config.HistogramBounds)
		t.retarget(&Target{Cgroup: cgroup, Pending: true, Attachment: Attachment(t.network.Restore(one, since))})
		s.tracks[cgroup] = t
	}
	if s.reader.On.Any(need.Rest) {
		s.rest.Restore(from, since)
	}
	return counted
}

// restoreLife takes over a life that lasted when the state was saved.
func (s *Sampler) restoreLife(life runs.Life, counted procfs.Maybe[time.Duration], clean bool, since saved.Downtime) {
	l, t := &s.lifecycle, s.tracks[life.Cgroup]
	spent := procfs.Maybe[time.Duration]{Value: counted.Value - life.CPUBefore.Value, OK: counted.OK && life.CPUBefore.OK}
	lost := !clean && life.CPUBefore.OK
	if !since.SameBoot || !since.Continued {
		l.spend(life.Who, spent)
		if lost {
			l.book.LoseCPU(life.Who)
		}
		if since.Continued {
			l.facts.Lives = append(l.facts.Lives, life)
		} else {
			l.book.Forget(&life)
		}
		return
	}
	target := &Target{
		ID: life.ID, App: life.App, Name: life.Name, Image: life.Image, Namespace: life.Namespace, Slot: life.Slot,
		Pod: life.Pod, OwnerKind: life.OwnerKind, Provisional: life.Unnamed,
		Cgroup: life.Cgroup, Source: life.Source, Run: life.Run, Attachment: Attachment{Sandbox: life.Sandbox},
	}
	if t == nil {
		t = &track{}
		s.tracks[life.Cgroup] = t
		t.cpu.Resume(life.CPUBefore)
	} else {
		target.Attachment = t.target.Attachment
	}
	t.retarget(target)
	t.inode, t.running, t.life, t.lostCPU = life.Inode, true, life, lost
	t.spend(spent)
}
