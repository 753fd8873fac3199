package read

import (
	"errors"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Handle is a cgroup that may not be open.
type Handle struct {
	Cgroup *procfs.Cgroup
}

// Close does nothing to a handle that is not open.
func (h *Handle) Close() {
	if h.Cgroup != nil {
		h.Cgroup.Close()
		h.Cgroup = nil
	}
}

// Use opens the cgroup if need be, and calls use, whose last read must tell whether the cgroup is gone. If one
// from an earlier step is, use is called again for its successor.
func (h *Handle) Use(open func() (*procfs.Cgroup, error), use func(*procfs.Cgroup) error) error {
	for {
		fresh := h.Cgroup == nil
		if fresh {
			var err error
			h.Cgroup, err = open()
			if err != nil {
				return err
			}
		}
		err := use(h.Cgroup)
		if !errors.Is(err, procfs.ErrGone) {
			h.Cgroup.Rest()
			return err
		}
		h.Close()
		if fresh {
			return err
		}
	}
}

// GoneOrNil is the last read for a caller of Use that does not care whether the cgroup is populated.
func GoneOrNil(c *procfs.Cgroup) error {
	if _, err := c.Populated(); errors.Is(err, procfs.ErrGone) {
		return err
	}
	return nil
}
