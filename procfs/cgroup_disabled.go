package procfs

// Disabled is the controllers that a cgroup has not enabled for its children. The zero value has none.
type Disabled struct {
	controllers controllers
}

// controllers is a set of them.
type controllers uint8

const (
	cpuController controllers = 1 << iota
	cpusetController
	ioController
	memoryController
	pidsController
)

var controllersByName = map[string]controllers{
	"cpu": cpuController, "cpuset": cpusetController, "io": ioController, "memory": memoryController, "pids": pidsController,
}

var subtreeControlFile = &cgroupFile{name: "cgroup.subtree_control"}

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
	disabled := Disabled{^controllers(0)}
	for name, rest := nextField(text); len(name) > 0; name, rest = nextField(rest) {
		disabled.controllers &^= controllersByName[string(name)]
	}
	return disabled
}

// Skip takes the parent's word that some files are not there. An open that fails costs as much as several reads
// of a held file, and most units lack two or three files.
func (c *Cgroup) Skip(disabled Disabled) {
	if disabled != c.off {
		c.forget()
	}
	c.off = disabled
}
