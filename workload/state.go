package workload

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/workloadexporter/workload_exporter/workload/internal/need"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// ErrNewerState is the cause when a later release has written the state, in a format that this one does not know.
var ErrNewerState = saved.ErrNewer

// MarshalState returns what a later Sampler needs to go on where this one is.
func (s *Sampler) MarshalState() ([]byte, error) {
	return json.Marshal(s.saveState())
}

// saveState shares nothing that a step changes, so that encoding it holds up none.
func (s *Sampler) saveState() *saved.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.reader.Clock.Now()
	bootID, _ := s.reader.FS.BootID() // Without it, the next start restores only what does not depend on the boot.
	state := &saved.State{
		Version: saved.Version, BootID: bootID, Uptime: now.Uptime, Time: now.Wall,
		CPU: s.summary.cpu.Save(), WorkingSet: s.summary.workingSet.Save(),
	}
	for _, cgroup := range slices.Sorted(maps.Keys(s.tracks)) {
		t := s.tracks[cgroup]
		one := saved.Workload{Inode: t.inode, Running: t.running}
		t.lifecycle.Save(&one)
		t.cpu.Save(&one)
		t.network.Save(&one)
		t.stats.Save(&one)
		state.Workloads = append(state.Workloads, one)
	}
	s.lifecycle.Save(state)
	s.rest.Save(state)
	s.incidents.Save(state)
	state.Counting = state.Counting && s.reader.On.Any(need.Lifecycle)
	return state
}

// RestoreState takes over what MarshalState returned. It must come before the first step. After an error the
// Sampler is as it was.
func (s *Sampler) RestoreState(data []byte) error {
	state, err := saved.Parse(data)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reader.Step.Number > 0 {
		return errors.New("the sampler has already taken a step")
	}
	bootID, _ := s.reader.FS.BootID()
	since := state.Downtime(bootID, s.reader.Clock.Now())
	for i := range state.Workloads {
		t := s.restoreTrack(&state.Workloads[i], since)
		s.tracks[t.target.Cgroup] = t
	}
	s.lifecycle.Restore(state, since)
	s.cpu.Restore(state, since)
	s.incidents.Restore(state)
	if s.reader.On.Any(need.Rest) {
		s.rest.Restore(state, since)
	}
	s.summary.cpu.Restore(&state.CPU)
	s.summary.workingSet.Restore(&state.WorkingSet)
	return nil
}

func (s *Sampler) restoreTrack(from *saved.Workload, since saved.Downtime) *track {
	t := &track{running: from.Running}
	if since.SameBoot {
		t.inode = from.Inode
	}
	t.lifecycle.Restore(from, since)
	t.cpu.Restore(from, since)
	t.stats.Restore(from, since, s.config.HistogramBounds)
	who := t.lifecycle.Identity
	t.retarget(&Target{
		ID: who.ID, App: appOfPhase(who.App), Name: who.Name, Image: who.Image, Namespace: who.Namespace, Cgroup: who.Cgroup,
		Attachment: Attachment(t.network.Restore(from, since)),
	})
	return t
}
