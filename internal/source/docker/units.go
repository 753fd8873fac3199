package docker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
)

const (
	serviceUnit, socketUnit = "docker.service", "docker.socket"

	// stopTime is how long a Docker that has closed its event stream may still be shutting down.
	stopTime = 30 * time.Second

	errAsleep daemon.AsleepError = "docker.service is stopped, and a call to its socket would start it"
)

// units are the system's two for Docker, which people put in any slice.
type units struct {
	cgroupRoot string
	// cgroups has the path where each was last seen, by its name. The walk reports them, but it starts after the first session.
	cgroups  sync.Map
	searched sync.Once

	// hasStopped is systemd's word on docker.service. Nothing else shows that a Docker which still sends events has
	// stopped taking calls.
	hasStopped func() bool
	lastHangUp atomic.Pointer[hangUp]
}

// A hangUp is the end of the event stream of the Docker whose cgroup has that inode.
type hangUp struct {
	service uint64
	at      time.Time
}

// checkAwake leaves a stopped Docker stopped. systemd keeps listening on its socket, and starts it for any caller, even
// for one that came during the shutdown and has long given up.
func (u *units) checkAwake() error {
	u.searched.Do(u.search)
	if u.inode(socketUnit) == 0 {
		return nil
	}
	service, last := u.inode(serviceUnit), u.lastHangUp.Load()
	if service == 0 || u.hasStopped() || last != nil && last.service == service && time.Since(last.at) < stopTime {
		return errAsleep
	}
	return nil
}

// politely runs a session if Docker is awake, and notes when it hangs up.
func (u *units) politely(ctx context.Context, session func(context.Context) error) error {
	if err := u.checkAwake(); err != nil {
		return err
	}
	service := u.inode(serviceUnit)
	err := session(ctx)
	if errors.Is(err, daemon.ErrStreamEnded) {
		u.lastHangUp.Store(&hangUp{service, time.Now()})
	}
	return err
}

func (u *units) search() {
	const maxSlices = 4
	for _, unit := range []string{serviceUnit, socketUnit} {
		for depth := 0; depth <= maxSlices && u.inode(unit) == 0; depth++ {
			if found, _ := fs.Glob(os.DirFS(u.cgroupRoot), strings.Repeat("*.slice/", depth)+unit); len(found) > 0 {
				u.cgroups.Store(unit, "/"+found[0])
			}
		}
	}
}

// inode returns zero for a unit that has no cgroup.
func (u *units) inode(unit string) uint64 {
	cgroup, _ := u.cgroups.LoadOrStore(unit, "/system.slice/"+unit)
	var st unix.Stat_t
	if unix.Stat(u.cgroupRoot+cgroup.(string), &st) != nil {
		return 0
	}
	return st.Ino
}
