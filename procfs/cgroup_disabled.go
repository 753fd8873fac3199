package procfs

// Disabled is the controllers that a cgroup has not enabled for its children. The zero value has none.
type Disabled struct {
	// files has a bit for each cgroupFile.
	files uint32
}

// controllerFiles leaves out cpu.stat and the pressure files, which every cgroup has.
var controllerFiles = map[string]uint32{
	"cpu":    1 << cpuMaxFile,
	"cpuset": 1 << cpusetFile,
	"io":     1 << ioStatFile,
	"memory": 1<<memoryCurrentFile | 1<<memoryPeakFile | 1<<memoryMaxFile | 1<<memoryStatFile | 1<<memoryEventsFile | 1<<swapCurrentFile,
	"pids":   1<<pidsCurrentFile | 1<<pidsMaxFile,
}

// DisabledBelow reads cgroup.subtree_control. It gives none where that cannot be read or trusted.
//
//	cpu io memory pids
func (c *Cgroup) DisabledBelow() Disabled {
	if !c.kernel {
		return Disabled{}
	}
	text, err := c.read(subtreeControlFile)
	if err != nil {
		return Disabled{}
	}
	var disabled Disabled
	for _, files := range controllerFiles {
		disabled.files |= files
	}
	for name, rest := nextField(text); len(name) > 0; name, rest = nextField(rest) {
		disabled.files &^= controllerFiles[string(name)]
	}
	return disabled
}

// Skip takes the parent's word that some files are not there. An open that fails costs as much as several reads
// of a held file, and most units lack two or three files.
func (c *Cgroup) Skip(disabled Disabled) {
	c.off = disabled
}
