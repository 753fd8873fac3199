package lifecycle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload/internal/incident"
)

// kubernetes is the only orchestrator whose apps have a namespace.
const kubernetes = "kubernetes"

// AppOf returns the app of a workload with the given names.
func AppOf(appname, entrypoint, orchestrator, namespace string) App {
	if orchestrator != kubernetes {
		namespace = ""
	}
	return App{Appname: appname, Entrypoint: entrypoint, Orchestrator: orchestrator, Namespace: namespace}
}

// namedByID reports whether the app's name is the short id of a container whose runtime has not answered.
func namedByID(who incident.Who) bool {
	const shortID, longID = 12, 64
	return len(who.App.Appname) == shortID && len(who.ID) >= longID && strings.HasPrefix(who.ID, who.App.Appname)
}

// nameArrived moves what was counted under a workload's id to its app, unless a scraper may have seen it.
func (t *Tracker) nameArrived(who incident.Who) {
	standIn := t.apps.standIns[who.ID]
	if standIn == nil || standIn.name == who.App {
		return
	}
	delete(t.apps.standIns, who.ID)
	if t.incidents.Rename(standIn.name, who); t.apps.held(standIn) {
		t.apps.merge(standIn, t.apps.of(who))
	}
}

// findNamespaces lets an app that was saved without a namespace go on under that of its running workloads, where
// there is just one.
func (t *Tracker) findNamespaces(running []*Workload) {
	if t.withoutNamespace = slices.DeleteFunc(t.withoutNamespace, func(a *app) bool { return a.dropped }); len(t.withoutNamespace) == 0 {
		return
	}
	heirs := map[App][]*app{}
	for _, w := range running {
		if name := w.App; name.Namespace != "" && w.app != nil {
			if name.Namespace = ""; !slices.Contains(heirs[name], w.app) {
				heirs[name] = append(heirs[name], w.app)
			}
		}
	}
	for _, old := range t.withoutNamespace {
		if len(heirs[old.name]) != 1 {
			continue
		}
		// Its series are new ones, and a rise from zero would pass for new exits and kills.
		heir := heirs[old.name][0]
		heir.heldUntil = min(heir.heldUntil, old.heldUntil)
		t.apps.merge(old, heir)
		for _, h := range t.histories {
			if h.App == old.name {
				h.App = heir.name
			}
		}
	}
}

// merge adds one app to another, and drops it.
func (a *apps) merge(from, to *app) {
	to.starts, to.exits, to.kills = to.starts+from.starts, to.exits+from.exits, to.kills+from.kills
	to.exitCode = cmp.Or(to.exitCode, from.exitCode)
	addTime(&to.cpuTime, from.cpuTime)
	for _, c := range from.causes {
		to.addCause(c)
	}
	if from.lastKill.After(to.lastKill) {
		to.lastKill = from.lastKill
	}
	if from.lastExit.Time.After(to.lastExit.Time) {
		to.lastExit = from.lastExit
	}
	a.drop(from)
}
