package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// ErrNewerState is the cause when a later release has written the state, in a format that this one does not know.
var ErrNewerState = errors.New("the state is in a newer format")

// Versions 1 and 2 of the state file were one JSON document. These are its parts beside the readings.
type (
	oldState struct {
		saved.Node
		Workloads []struct {
			oldWho
			Cgroup     saved.Text `json:"cgroup"`
			Inode      uint64     `json:"inode"`
			Running    bool       `json:"running"`
			CountedCPU *uint64    `json:"counted_cpu_usec"`
			Health     saved.Text `json:"health"`
		} `json:"workloads"`
		Apps []oldApp `json:"apps"`
		// Waiting had yet to be added to their apps.
		Waiting []struct {
			oldWho
			oldCounts
			Outcomes []oldIncident `json:"outcomes"`
		} `json:"unbooked"`
		TopLevel []struct {
			Path      saved.Text `json:"path"`
			Inode     uint64     `json:"inode"`
			Kills     *uint64    `json:"oom_kills"`
			Ahead     uint64     `json:"ahead"`
			Unclaimed uint64     `json:"unclaimed"`
		} `json:"slices"`
		Incidents      []oldIncident `json:"incidents"`
		IncidentsSince time.Time     `json:"incidents_since"`
	}
	oldName struct {
		Appname      saved.Text `json:"appname"`
		Entrypoint   saved.Text `json:"entrypoint"`
		Orchestrator saved.Text `json:"orchestrator"`
		Namespace    saved.Text `json:"namespace"`
	}
	oldWho struct {
		ID        saved.Text `json:"id"`
		App       oldName    `json:"app"`
		Name      saved.Text `json:"name"`
		Image     saved.Text `json:"image"`
		Namespace saved.Text `json:"namespace"`
	}
	oldCounts struct {
		Starts  uint64         `json:"starts"`
		Exits   uint64         `json:"exits"`
		Kills   uint64         `json:"oom_kills"`
		CPUTime *time.Duration `json:"cpu_time"`
	}
	oldApp struct {
		Name oldName `json:"app"`
		oldCounts
		HeldUntil time.Duration `json:"held_until"`
		Active    time.Duration `json:"active"`
		ExitCode  *int          `json:"exit_code"`
		LastKill  time.Time     `json:"last_oom_kill"`
		Causes    []struct {
			Cause     runs.Cause    `json:"cause"`
			Count     uint64        `json:"count"`
			HeldUntil time.Duration `json:"held_until"`
		} `json:"causes"`
		LastExit       time.Time  `json:"last_exit"`
		LastCause      runs.Cause `json:"last_cause"`
		LastMemoryPeak *uint64    `json:"last_memory_peak"`
	}
	oldIncident struct {
		oldWho
		Time              time.Time         `json:"time"`
		FirstTime         time.Time         `json:"first_time"`
		Count             uint64            `json:"count"`
		Kind              runs.IncidentKind `json:"kind"`
		Cause             runs.Cause        `json:"cause"`
		ExitCode          *int              `json:"exit_code"`
		Signal            *int              `json:"signal"`
		Ran               *time.Duration    `json:"ran"`
		CPUTime           *time.Duration    `json:"cpu_time"`
		MemoryPeak        *uint64           `json:"memory_peak"`
		MemoryLimit       *uint64           `json:"memory_limit"`
		MemoryLimitCgroup saved.Text        `json:"memory_limit_cgroup"`
	}
)

// Migrate turns a state file of version 1 or 2 into records.
func Migrate(document []byte) (Records, error) {
	// The version alone first: a newer format need not fit these types.
	var header struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(document, &header); {
	case err != nil:
		return nil, fmt.Errorf("not a saved state: %w", err)
	case header.Version > 2:
		return nil, fmt.Errorf("%w: version %d", ErrNewerState, header.Version)
	case header.Version < 1:
		return nil, errors.New("not a saved state: it has no version")
	}
	var old oldState
	readings, err := saved.ParseState(document)
	if err = cmp.Or(err, json.Unmarshal(document, &old)); err != nil {
		return nil, fmt.Errorf("the saved state is damaged: %w", err)
	}

	totals, incidents := old.totals()
	for _, top := range old.TopLevel {
		tally := saved.Tally{Path: string(top.Path), Inode: top.Inode, All: saved.Counts{Kills: saved.Maybe(top.Kills).Value + top.Ahead}}
		tally.Unread, tally.Shallow = top.Kills == nil, tally.All.Kills > 0
		old.Tallies, old.LocalEvents = append(old.Tallies, tally), old.LocalEvents || top.Path == "/"
		totals = append(totals, runs.Totals{Kills: top.Unclaimed})
	}
	var living []runs.Life
	for _, w := range old.Workloads {
		if counted := saved.Maybe(w.CountedCPU); w.Running && w.ID != "" {
			living = append(living, runs.Life{
				Who: w.who(), Cgroup: string(w.Cgroup), Inode: w.Inode, First: old.Time, Health: string(w.Health),
				CPUBefore: procfs.Maybe[time.Duration]{Value: time.Duration(counted.Value) * time.Microsecond, OK: counted.OK},
			})
		}
	}
	book, records := runs.NewBook(runs.Config{Logger: log.NewNopLogger()}), Records{}
	book.Import(old.Time, totals, incidents, old.IncidentsSince, living)
	book.Save(records)
	records.Put(saved.NodeKey, &old.Node)
	records[saved.ReadingsKey], err = json.Marshal(readings)
	return records, err
}

func (old *oldState) totals() (totals []runs.Totals, incidents []runs.Incident) {
	date := func(uptime time.Duration) time.Time { return old.Time.Add(uptime - old.Uptime) }
	for _, a := range old.Apps {
		one := a.totals(a.Name)
		one.HeldUntil, one.Active, one.LastKill = date(a.HeldUntil), date(a.Active), a.LastKill
		for _, c := range a.Causes {
			one.Causes = append(one.Causes, runs.CauseCount{Cause: c.Cause, Count: c.Count, HeldUntil: date(c.HeldUntil)})
		}
		if a.ExitCode != nil || !a.LastExit.IsZero() {
			one.LastExit = &runs.Run{Ended: a.LastExit, EndedBy: a.LastExit, MemoryPeak: saved.Maybe(a.LastMemoryPeak)}
			one.LastExit.Cause, one.LastExit.ExitCode = cmp.Or(a.LastCause, runs.UnknownCause), saved.Maybe(a.ExitCode)
		}
		totals = append(totals, one)
	}
	incidents = saved.Convert(old.Incidents, oldIncident.incident)
	exits := map[runs.AppName]uint64{}
	for _, a := range old.Apps {
		exits[a.Name.name()] += a.Exits
	}
	for _, w := range old.Waiting {
		one := w.totals(w.App)
		one.Active, exits[one.Name] = old.Time, exits[one.Name]+w.Exits
		for _, outcome := range w.Outcomes {
			outcome.oldWho = w.oldWho
			if outcome.Kind == runs.ExitIncident {
				one.Causes = append(one.Causes, runs.CauseCount{Cause: outcome.Cause, Count: outcome.Count})
			}
			if outcome.Cause != runs.CompletedCause && outcome.Cause != runs.StoppedCause && outcome.Cause != runs.UnknownCause {
				incidents = append(incidents, outcome.incident())
			}
		}
		totals = append(totals, one)
	}
	// Version 1 had no causes. These counts are not held at zero, since a scraper would take their rise for new exits.
	for _, one := range totals {
		for _, c := range one.Causes {
			exits[one.Name] -= min(exits[one.Name], c.Count)
		}
	}
	for name, count := range exits {
		if count > 0 {
			totals = append(totals, runs.Totals{Name: name, Causes: []runs.CauseCount{{Cause: runs.UnknownCause, Count: count}}})
		}
	}
	return totals, incidents
}

func (n oldName) name() runs.AppName {
	return runs.AppName{App: App{Appname: string(n.Appname), Entrypoint: string(n.Entrypoint), Orchestrator: string(n.Orchestrator)}, Namespace: string(n.Namespace)}
}

func (w oldWho) who() runs.Who {
	return runs.Who{App: w.App.name().App, ID: string(w.ID), Name: string(w.Name), Image: string(w.Image), Namespace: string(cmp.Or(w.Namespace, w.App.Namespace))}
}

func (c oldCounts) totals(name oldName) runs.Totals {
	return runs.Totals{Name: name.name(), Starts: c.Starts, Kills: c.Kills, CPUTime: saved.Maybe(c.CPUTime)}
}

func (i oldIncident) incident() runs.Incident {
	return runs.Incident{
		Who: i.who(), Time: i.Time, FirstTime: cmp.Or(i.FirstTime, i.Time), Count: i.Count, Kind: i.Kind, Cause: i.Cause,
		ExitCode: saved.Maybe(i.ExitCode), Signal: saved.Maybe(i.Signal), Ran: saved.Maybe(i.Ran), CPUTime: saved.Maybe(i.CPUTime),
		MemoryPeak: saved.Maybe(i.MemoryPeak), MemoryLimit: saved.Maybe(i.MemoryLimit), MemoryLimitCgroup: string(i.MemoryLimitCgroup),
	}
}
