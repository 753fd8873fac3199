package runs

import (
	"slices"
	"time"
	"unique"
)

const (
	maxAge     = 7 * 24 * time.Hour
	runsPerApp = 20
	maxRuns    = 5000
)

// An archive has the runs that no fact can correct any more.
type archive struct {
	book *Book
	// byApp is oldest first, and latest has the last of each slot.
	byApp  map[AppName][]*archived
	latest map[string]*archived
	count  int
}

type archived struct {
	Run
	// Floor is that of its timeline, so that a runtime's old record is not taken for a new run.
	Floor time.Time `json:"floor,omitzero"`
}

func (a *archive) add(one *archived) {
	a.insert(one)
	a.book.touched.note(runKey(one.Serial, appNameOf(&one.Who)))
	if name := appNameOf(&one.Who); len(a.byApp[name]) > runsPerApp {
		a.dropOldest(name)
	}
}

func (a *archive) insert(one *archived) {
	// Most words recur, and each that comes from the store is a copy.
	for _, word := range []*string{&one.Appname, &one.Entrypoint, &one.Orchestrator, &one.Namespace, &one.Image, (*string)(&one.State), (*string)(&one.Cause)} {
		*word = unique.Make(*word).Value()
	}
	name := appNameOf(&one.Who)
	at, _ := slices.BinarySearchFunc(a.byApp[name], one, func(x, y *archived) int { return compareEnds(&x.Run, &y.Run) })
	a.byApp[name] = slices.Insert(a.byApp[name], at, one)
	if last := a.latest[one.slot()]; last == nil || !last.Floor.After(one.Floor) {
		a.latest[one.slot()] = one
	}
	a.count++
	a.book.viewsChanged = true
}

func (a *archive) dropOldest(name AppName) {
	one, b := a.byApp[name][0], a.book
	a.byApp[name] = slices.Delete(a.byApp[name], 0, 1)
	if len(a.byApp[name]) == 0 {
		delete(a.byApp, name)
	}
	if a.latest[one.slot()] == one {
		delete(a.latest, one.slot())
		// Nothing else would tell a record of it from a new run.
		if b.timelines[one.slot()] == nil && one.EndedBy.Before(b.wall) {
			b.meta.Since, b.meta.Horizon = later(b.meta.Since, one.EndedBy), later(b.meta.Horizon, one.EndedBy)
		}
	}
	a.count--
	b.touched.note(runKey(one.Serial, name))
	b.viewsChanged = true
}

// expire drops what is too old, and then takes from the apps that have the most until the rest fits.
func (a *archive) expire() {
	for name := range a.byApp {
		for len(a.byApp[name]) > 0 && a.book.wall.Sub(a.byApp[name][0].EndedBy) > maxAge {
			a.dropOldest(name)
		}
	}
	if a.count <= maxRuns {
		return
	}
	var all []*archived
	for _, list := range a.byApp {
		all = append(all, list...)
	}
	slices.SortFunc(all, func(x, y *archived) int { return compareEnds(&x.Run, &y.Run) })
	for _, i := range surplus(len(all), maxRuns, func(i int) AppName { return appNameOf(&all[i].Who) }) {
		a.dropOldest(appNameOf(&all[i].Who))
	}
}

func (a *archive) appendTo(runs []*Run) []*Run {
	for _, list := range a.byApp {
		for _, one := range list {
			runs = append(runs, &one.Run)
		}
	}
	return runs
}

// surplus picks which of some items, oldest first, must go for the rest to fit a limit. Each app keeps its latest
// before any keeps two, so that one app's crash loop pushes out no other's. All users' apps count as one.
func surplus(count, limit int, appOf func(int) AppName) []int {
	if count <= limit {
		return nil
	}
	newer, seen, order := make([]int, count), map[AppName]int{}, make([]int, count)
	for i := count - 1; i >= 0; i-- {
		name := appOf(i)
		if name.isUsers() {
			name = AppName{Namespace: userNamespace}
		}
		newer[i], order[i] = seen[name], i
		seen[name]++
	}
	slices.SortStableFunc(order, func(x, y int) int { return newer[y] - newer[x] })
	return order[:count-limit]
}
