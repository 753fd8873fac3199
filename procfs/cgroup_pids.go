package procfs

var (
	pidsCurrentFile     = &cgroupFile{name: "pids.current", controller: pidsController}
	pidsMaxFile         = &cgroupFile{name: "pids.max", controller: pidsController, steady: written}
	pidsEventsFile      = &cgroupFile{name: "pids.events", controller: pidsController, steady: notified}
	pidsLocalEventsFile = &cgroupFile{name: "pids.events.local", controller: pidsController, steady: notified, recent: true}
)

// PIDsCurrent reads pids.current, which counts threads.
func (c *Cgroup) PIDsCurrent() (Maybe[uint64], error) {
	return parseCgroupFile(c, pidsCurrentFile, parseCount)
}

// PIDsMax reads pids.max, which may be Unlimited.
func (c *Cgroup) PIDsMax() (Maybe[uint64], error) {
	return parseCgroupFile(c, pidsMaxFile, parseLimit)
}

// PIDsRefused reads pids.events. Since Linux 6.11 it counts the forks that a limit at or below the cgroup has refused.
// Before, it counts those of the cgroup's own processes, whichever limit refused them.
//
//	max 179
func (c *Cgroup) PIDsRefused() (Maybe[uint64], error) {
	return parseCgroupFile(c, pidsEventsFile, parsePIDsEvents)
}

// PIDsRefusedHere reads pids.events.local, which came with Linux 6.11 and counts for the cgroup's own limit alone.
func (c *Cgroup) PIDsRefusedHere() (Maybe[uint64], error) {
	return parseCgroupFile(c, pidsLocalEventsFile, parsePIDsEvents)
}

func parsePIDsEvents(text []byte) (refused Maybe[uint64], err error) {
	err = parseKeyed(text, []key{required("max", &refused)})
	return refused, err
}
