package procfs

var (
	pidsCurrentFile = &cgroupFile{name: "pids.current", controller: pidsController}
	pidsMaxFile     = &cgroupFile{name: "pids.max", controller: pidsController, steady: written}
)

// PIDsCurrent reads pids.current, which counts threads.
func (c *Cgroup) PIDsCurrent() (Maybe[uint64], error) {
	return parseCgroupFile(c, pidsCurrentFile, parseCount)
}

// PIDsMax reads pids.max, which may be Unlimited.
func (c *Cgroup) PIDsMax() (Maybe[uint64], error) {
	return parseCgroupFile(c, pidsMaxFile, parseLimit)
}
