// Package machines finds VMs, and containers that hold a whole system. Each file is one runtime.
package machines

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

const byLXC = "lxc"

// LXC claims the lxc.payload.NAME of LXC, LXD and Incus, and the lxc/NAME and lxc.payload/NAME of older settings.
var LXC = adapter.Runtime{Name: byLXC, Orchestrators: []string{byLXC}, New: func(e *adapter.Env) adapter.Adapter {
	return adapter.Adapter{Match: lxc{env: e}.match}
}}

// retrySuffix is what LXC adds to a cgroup's name while the last run's is still there.
var retrySuffix = regexp.MustCompile(`-[1-9][0-9]{0,2}$`)

type lxc struct {
	env *adapter.Env
}

func (l lxc) match(c *cgrouptree.Cgroup) *adapter.Claim {
	name, ok := cgrouptree.Between(c.Name, "lxc.payload.", "")
	if !ok {
		if c.Parent.Path != "/lxc" && c.Parent.Path != "/lxc.payload" {
			return nil
		}
		name = c.Name
	}
	claim := &adapter.Claim{Target: lxcTarget(name)}
	if !retrySuffix.MatchString(name) {
		return claim
	}

	monitor := l.env.Paths.Cgroup + strings.Replace(c.Path, "/lxc.payload", "/lxc.monitor", 1)
	reader := filecache.NewReader(l.env, byLXC, monitor, func() (string, error) { return l.ownName(name, l.env.Paths.Cgroup+c.Path, monitor), nil })
	var own workload.Target
	firstStep := l.env.Step
	claim.Name = func(t *workload.Target) {
		if own.ID == "" && reader.Latest() != "" {
			own = lxcTarget(reader.Latest())
		}
		if own.ID != "" {
			*t = own
		} else {
			t.Pending = l.env.MayWait(firstStep)
		}
	}
	return claim
}

func lxcTarget(name string) workload.Target {
	return adapter.Machine(byLXC, workload.Container, "lxc-", name)
}

// ownName tells the second cgroup of web from the first of web-1, by the container's monitor. That has a cgroup of its
// own, with a suffix of its own.
func (l lxc) ownName(name, payload, monitor string) string {
	suffix := retrySuffix.FindString(name)
	plain := strings.TrimSuffix(name, suffix)
	if _, err := os.Lstat(monitor); err == nil {
		if l.monitoredIn(monitor) == plain {
			return plain
		}
	} else if _, err := os.Lstat(strings.TrimSuffix(monitor, suffix)); err == nil && !hasEnded(payload) {
		return plain // A web-1 that runs would have a monitor.
	}
	return name
}

func hasEnded(cgroup string) bool {
	events, err := filecache.ReadRegular(cgroup+"/cgroup.events", limits.MaxNameBytes)
	return err != nil || bytes.Contains(events, []byte("populated 0"))
}

// monitoredIn reads the name in the title of a cgroup's process: "[lxc monitor] /var/lib/lxc web".
func (l lxc) monitoredIn(cgroup string) string {
	pids, _ := filecache.ReadRegular(cgroup+"/cgroup.procs", limits.MaxNameBytes) // Without them, the name cannot be told.
	for pid := range strings.FieldsSeq(string(pids)) {
		title, _ := filecache.ReadRegular(filepath.Join(l.env.Paths.Proc, pid, "cmdline"), limits.MaxNameBytes)
		title, _, _ = bytes.Cut(title, []byte{0})
		if bytes.HasPrefix(title, []byte("[lxc monitor] ")) {
			return string(title[bytes.LastIndexByte(title, ' ')+1:])
		}
	}
	return ""
}
