package watch

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
)

const (
	// maxDirectories bounds the cgroups in which new ones are looked for.
	maxDirectories = 2048
	// maxUnfollowed bounds the living cgroups that are watched before a step has seen them, and maxYoung those and the
	// ended ones together.
	maxUnfollowed   = 512
	maxYoung        = 8192
	birthsPerSecond = 200
	maxInner        = 8
)

// share is how much of a bound a cgroup may fill. Users' cgroups leave half to the system's.
func share(bound int, cgroup string) int {
	if cgrouppath.IsUsers(cgroup) {
		return bound / 2
	}
	return bound
}

// A Role is what a cgroup is to the sampler.
type Role int

// The roles.
const (
	NoWorkload Role = iota
	// OpenWorkload may hold other workloads, as a unit does, and SealedWorkload may not.
	OpenWorkload
	SealedWorkload
)

// Harvest returns the cgroups that have come, run and gone without a call of Follow. It comes after a step's reads.
func (w *Watcher) Harvest(fs *procfs.FS, roleOf func(cgroup string) Role) (ended []Life) {
	w.CatchUp()
	w.mu.Lock()
	w.beginRound()
	var living []*Watch
	for id, one := range w.young {
		if !one.gone {
			living = append(living, one)
			continue
		}
		delete(w.young, id)
		if !one.followed && one.life.Ran {
			ended = append(ended, one.life)
		}
	}
	survey := !w.surveyed && w.inotify != nil
	w.surveyed = true
	w.mu.Unlock()

	for _, one := range living {
		w.growUp(one, roleOf(one.life.Cgroup))
	}
	if survey {
		w.survey(fs, roleOf)
	}
	slices.SortFunc(ended, func(a, b Life) int { return a.Born.Compare(b.Born) })
	return ended
}

// growUp drops the watches that a cgroup turns out not to need.
func (w *Watcher) growUp(one *Watch, role Role) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// One that was born after this step's walk is for the next step to follow. A unit may be about to start a container,
	// and an empty cgroup to become a workload.
	one.harvests++
	if one.gone || one.harvests == 1 && (role == OpenWorkload || !one.followed && (role == SealedWorkload || !one.life.Ran)) {
		w.unmute(one)
		return
	}
	cgroup := one.life.Cgroup
	delete(w.young, cgroupID{cgroup, one.life.Inode})
	if !one.followed {
		w.release(one)
	}
	switch {
	case role == SealedWorkload:
		for dir := range w.directories {
			if cgrouppath.Within(dir, cgroup) && (dir != cgroup || !slices.Contains(one.life.Inner, crunChild(cgroup))) {
				w.unwatchDirectory(dir)
			}
		}
	case role == OpenWorkload && len(one.life.Inner) == 0:
		w.unwatchDirectory(cgroup)
	}
}

// crunChild is where crun puts a container's processes, and so what systemd-oomd marks.
func crunChild(cgroup string) string {
	return path.Join(cgroup, cgrouppath.CrunChild)
}

// survey watches every cgroup in which a workload may appear or be marked, and no other.
func (w *Watcher) survey(fs *procfs.FS, roleOf func(cgroup string) Role) {
	w.mu.Lock()
	stale := maps.Clone(w.directories)
	w.mu.Unlock()
	// Breadth first, so that a thicket which some user has made cannot use up the bound.
	for queue, found := []string{"/"}, 0; len(queue) > 0 && found < maxDirectories; queue = queue[1:] {
		cgroup, role := queue[0], NoWorkload
		if found >= share(maxDirectories, cgroup) {
			continue
		}
		if cgroup != "/" {
			role = roleOf(cgroup)
		}
		children, _ := fs.Children(cgroup, 4*maxDirectories) // The source has the same trouble, and reports it.
		if role == SealedWorkload && !slices.Contains(children, crunChild(cgroup)) || role == OpenWorkload && len(children) == 0 {
			continue
		}
		found++
		if role != SealedWorkload && len(queue) < share(8*maxDirectories, cgroup+"/") {
			queue = append(queue, children...)
		}
		delete(stale, cgroup)
		w.mu.Lock()
		w.watchDirectory(cgroup)
		w.mu.Unlock()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for dir, descriptor := range stale {
		if w.directories[dir] == descriptor && w.living[dir] == nil {
			w.unwatchDirectory(dir)
		}
	}
}

// born starts to watch a new cgroup, and those that are in it already.
func (w *Watcher) born(cgroup string) {
	if w.births.Tokens() < float64(maxUnfollowed-share(maxUnfollowed, cgroup)) || !w.births.Allow() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.refuse()
		return
	}
	c, err := w.fs.Cgroup(cgroup)
	if err != nil {
		return
	}
	c.Close()
	one := w.admit(cgroupID{cgroup, c.Inode()})
	if one == nil {
		return
	}
	w.refresh(one)
	children, _ := w.fs.Children(cgroup, maxUnfollowed)
	for _, child := range children {
		w.born(child)
	}
}

// admit returns nil for a cgroup that is known already, or one too many.
func (w *Watcher) admit(id cgroupID) *Watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	if known := w.living[id.path]; w.inotify == nil || w.young[id] != nil || known != nil && known.life.Inode == id.inode {
		return nil
	}
	if w.unfollowed >= share(maxUnfollowed, id.path) || len(w.young) >= share(maxYoung, id.path) {
		w.refuse()
		return nil
	}
	now := time.Now()
	one := &Watch{life: Life{Cgroup: id.path, Inode: id.inode, Born: now, Began: now}, nextPoll: now.Add(minPollInterval)}
	w.young[id], w.polled[one] = one, struct{}{}
	w.unfollowed++
	w.begin(one)
	w.watchDirectory(id.path)
	for dir := path.Dir(id.path); dir != "/"; dir = path.Dir(dir) {
		if outer := w.living[dir]; outer != nil && len(outer.life.Inner) < maxInner {
			outer.life.Inner = append(outer.life.Inner, id.path)
		}
	}
	return one
}

func (w *Watcher) refuse() {
	w.refused, w.surveyed = w.refused+1, false
}

// removed takes the news that a cgroup is gone, which may come after a successor has been seen.
func (w *Watcher) removed(cgroup string) {
	var successor unix.Stat_t
	err := unix.Stat(filepath.Join(w.paths.Cgroup, cgroup), &successor)
	w.mu.Lock()
	defer w.mu.Unlock()
	one := w.living[cgroup]
	w.noteDeparture(cgroup)
	if one != nil && err == nil && one.life.Inode == successor.Ino {
		return
	}
	w.unwatchDirectory(cgroup)
	if one != nil {
		w.bury(one, time.Now())
	}
}

// marked looks for the attribute that systemd-oomd sets on a cgroup just before it kills all that is in it.
func (w *Watcher) marked(cgroup string) {
	if _, err := unix.Getxattr(filepath.Join(w.paths.Cgroup, cgroup), "user.oomd_ooms", nil); err != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for dir, one := range w.living {
		if cgrouppath.Within(dir, cgroup) || cgroup == crunChild(dir) {
			one.life.KilledByDaemon = true
		}
	}
}
