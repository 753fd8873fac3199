package incident

import "github.com/workloadexporter/workload_exporter/workload/internal/saved"

// Save writes the list.
func (l *Log) Save(to *saved.State) {
	to.Incidents, to.IncidentsSince = saved.Convert(l.list, Incident.Save), l.since
}

// Restore takes over what Save wrote.
func (l *Log) Restore(from *saved.State) {
	l.list, l.since, l.changed = saved.Convert(from.Incidents, Restore), from.IncidentsSince, true
	for len(l.list) > maxIncidents {
		l.dropOldest()
	}
}

// Save returns the incident as the state file has it.
func (i Incident) Save() saved.Incident {
	return saved.Incident{
		Who: i.Who.Save(), Time: i.Time, FirstTime: i.FirstTime, Count: i.Count, Kind: string(i.Kind), Cause: i.Cause,
		ExitCode: saved.Pointer(i.ExitCode), Signal: saved.Pointer(i.Signal), Ran: saved.Pointer(i.Ran), CPUTime: saved.Pointer(i.CPUTime),
		MemoryPeak: saved.Pointer(i.MemoryPeak), MemoryLimit: saved.Pointer(i.MemoryLimit), MemoryLimitCgroup: saved.Text(i.MemoryLimitCgroup),
	}
}

// Restore undoes Incident.Save.
func Restore(i saved.Incident) Incident {
	return Incident{
		Who: RestoreWho(i.Who), Time: i.Time, FirstTime: i.FirstTime, Count: i.Count, Kind: Kind(i.Kind), Cause: i.Cause,
		ExitCode: saved.Maybe(i.ExitCode), Signal: saved.Maybe(i.Signal), Ran: saved.Maybe(i.Ran), CPUTime: saved.Maybe(i.CPUTime),
		MemoryPeak: saved.Maybe(i.MemoryPeak), MemoryLimit: saved.Maybe(i.MemoryLimit), MemoryLimitCgroup: string(i.MemoryLimitCgroup),
	}
}

// Save returns the names as the state file has them.
func (w Who) Save() saved.Who {
	return saved.Who{ID: saved.Text(w.ID), App: w.App.Save(), Name: saved.Text(w.Name), Image: saved.Text(w.Image), Namespace: saved.Text(w.Namespace)}
}

// RestoreWho undoes Who.Save.
func RestoreWho(w saved.Who) Who {
	return Who{ID: string(w.ID), App: RestoreApp(w.App), Name: string(w.Name), Image: string(w.Image), Namespace: string(w.Namespace)}
}

// Save returns the app's name as the state file has it.
func (a App) Save() saved.AppName {
	return saved.AppName{
		Appname: saved.Text(a.Appname), Entrypoint: saved.Text(a.Entrypoint), Orchestrator: saved.Text(a.Orchestrator), Namespace: saved.Text(a.Namespace),
	}
}

// RestoreApp undoes App.Save.
func RestoreApp(a saved.AppName) App {
	return App{Appname: string(a.Appname), Entrypoint: string(a.Entrypoint), Orchestrator: string(a.Orchestrator), Namespace: string(a.Namespace)}
}
