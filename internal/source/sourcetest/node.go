// Package sourcetest is for the tests of runtimes. node.go is a host of plain directories with a Finder on it, and
// servers.go and engine.go have daemons to put on its sockets.
package sourcetest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// Three container ids.
var (
	IDA = strings.Repeat("a1", 32)
	IDB = strings.Repeat("b2", 32)
	IDC = strings.Repeat("c3", 32)
)

// Node is a host made of plain directories, and a Finder on it.
type Node struct {
	*source.Finder
	Env  *adapter.Env
	TB   testing.TB
	Root string
	// Reports are all that Discover has returned.
	Reports []runs.Report

	mu     sync.Mutex
	logged bytes.Buffer
}

// Cgroups that several tests use.
const (
	UserManager = "/user.slice/user-1000.slice/user@1000.service"
	PodSlice    = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice"
)

// Short is what Names gives for the container IDA while nothing names it.
func Short(orchestrator string) string { return IDA + " a1a1a1a1a1a1/ " + orchestrator }

// NewNode returns an empty node with every runtime. Their sockets and directories are at the defaults, below Root.
func NewNode(tb testing.TB, adjust ...func(*adapter.Config)) *Node {
	tb.Helper()
	return NewNodeOf(tb, source.Runtimes(), adjust...)
}

// NewNodeOf is NewNode with other runtimes.
func NewNodeOf(tb testing.TB, runtimes []adapter.Runtime, adjust ...func(*adapter.Config)) *Node {
	tb.Helper()
	root, err := os.MkdirTemp("", "node") //nolint:usetesting // A test's name would make socket paths too long.
	Must(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(root) })
	n := &Node{TB: tb, Root: root}
	config := adapter.Config{
		Paths:  procfs.Paths{Cgroup: root + "/cgroup", Proc: root + "/proc", Sys: root + "/sys"},
		RootFS: root, Settings: adapter.Settings{},
		Labels: adapter.LabelFilter{Include: regexp.MustCompile(adapter.DefaultLabelInclude), ExcludeTools: true}, Limit: 10000, LabelBytes: 1024,
		Logger: log.NewLogfmtLogger(n),
	}
	for _, r := range runtimes {
		for _, setting := range r.Settings {
			config.Settings[setting] = new(setting.Default)
			if setting.Kind.IsPath() {
				config.Settings[setting] = new(root + setting.Default)
			}
		}
	}
	for _, change := range adjust {
		change(&config)
	}
	n.Env = adapter.NewEnv(config)
	// A loaded machine must not make the start miss a daemon, or a step miss a file.
	n.Env.StartTimeout, n.Env.FileTimeout, n.Env.RetryCeiling = time.Minute, time.Minute, 100*time.Millisecond
	n.Finder = source.New(n.Env, runtimes...)
	tb.Cleanup(n.Close)
	n.Mkdir("")
	return n
}

// Setting returns a setting's value.
func (n *Node) Setting(setting *adapter.Setting) string {
	return n.Env.Settings.Get(setting)
}

// Start starts the clients, and waits for each one's first try.
func (n *Node) Start() {
	n.Finder.Start(n.TB.Context())
}

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Write collects the log.
func (n *Node) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.logged.Write(line)
}

// WantLogged checks how often the log has a text.
func (n *Node) WantLogged(text string, times int) {
	n.TB.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if got := strings.Count(n.logged.String(), text); got != times {
		n.TB.Errorf("%q is logged %d times, want %d:\n%s", text, got, times, &n.logged)
	}
}

// Mkdir makes cgroups.
func (n *Node) Mkdir(cgroups ...string) {
	for _, path := range cgroups {
		Must(n.TB, os.MkdirAll(n.Root+"/cgroup"+path, 0o755))
	}
}

// Rmdir removes a cgroup and those below it.
func (n *Node) Rmdir(cgroup string) {
	Must(n.TB, os.RemoveAll(n.Root+"/cgroup"+cgroup))
}

// LongAgo is when WriteFile says that it wrote.
var LongAgo = time.Date(1999, 1, 2, 3, 4, 5, 0, time.UTC)

// WriteFile leaves a file that has long settled.
func (n *Node) WriteFile(path, text string) {
	path = filepath.Join(n.Root, path)
	Must(n.TB, os.MkdirAll(filepath.Dir(path), 0o755))
	// A new inode, since the test is quicker than the file system's clock.
	Must(n.TB, os.WriteFile(path+".new", []byte(text), 0o644))
	Must(n.TB, os.Chtimes(path+".new", LongAgo, LongAgo))
	Must(n.TB, os.Rename(path+".new", path))
}

// Listen opens a socket.
func (n *Node) Listen(socket string) net.Listener {
	Must(n.TB, os.MkdirAll(filepath.Dir(socket), 0o755))
	listener, err := net.Listen("unix", socket)
	Must(n.TB, err)
	return listener
}

// Found is the result of one step.
type Found struct{ workload.Discovery }

// Step takes a step.
func (n *Node) Step() Found {
	discovery := n.Discover()
	discovery.Targets = slices.Clone(discovery.Targets)
	n.Reports = append(n.Reports, discovery.Reports...)
	return Found{discovery}
}

// Until steps until done holds.
func (n *Node) Until(what string, done func(Found) bool) Found {
	n.TB.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		f := n.Step()
		if done(f) {
			return f
		}
		if time.Now().After(deadline) {
			n.TB.Fatalf("never saw %s: %q, %+v, %+v", what, f.Names(), f.Statuses, n.Reports)
		}
	}
}

// Await steps until Names gives these.
func (n *Node) Await(names ...string) {
	n.TB.Helper()
	slices.Sort(names)
	n.Until(fmt.Sprintf("%q", names), func(f Found) bool { return slices.Equal(f.Names(), names) })
}

// AwaitState steps until a source is in a state.
func (n *Node) AwaitState(source string, state workload.SourceState) {
	n.TB.Helper()
	n.Until(source+" "+string(state), func(f Found) bool { return f.Status(source).State == state })
}

// Want steps once, and checks what Names gives.
func (n *Node) Want(names ...string) Found {
	n.TB.Helper()
	f := n.Step()
	slices.Sort(names)
	if got := f.Names(); !slices.Equal(got, names) {
		n.TB.Fatalf("step %d:\n got %q\nwant %q", n.Env.Step, got, names)
	}
	return f
}

// Names gives "ID appname/entrypoint orchestrator" for each target that is not pending.
func (f Found) Names() []string {
	var names []string
	for _, t := range f.Targets {
		if !t.Pending {
			names = append(names, t.ID+" "+t.Appname+"/"+t.Entrypoint+" "+t.Orchestrator)
		}
	}
	slices.Sort(names)
	return names
}

// Target returns the target with an id, or an empty one.
func (f Found) Target(id string) *workload.Target {
	for _, t := range f.Targets {
		if t.ID == id {
			return t
		}
	}
	return &workload.Target{}
}

// Status returns the status of a source, or an empty one.
func (f Found) Status(source string) workload.SourceStatus {
	for _, status := range f.Statuses {
		if status.Name == source {
			return status
		}
	}
	return workload.SourceStatus{}
}

// Refused returns a limit's count.
func (f Found) Refused(limit string) uint64 {
	return f.Refusals[slices.IndexFunc(f.Refusals, func(r workload.Refusal) bool { return r.Limit == limit })].Count
}

// Equal compares values by how they print, which takes a nil slice for an empty one.
func Equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w {
		tb.Errorf("%s:\n got %s\nwant %s", what, g, w)
	}
}

// SetDescendants writes a cgroup's cgroup.stat.
func (n *Node) SetDescendants(cgroup string, count int) {
	n.WriteFile("/cgroup"+cgroup+"/cgroup.stat", fmt.Sprintf("nr_descendants %d\nnr_dying_descendants 3\n", count))
}

// AddMany makes numbered cgroups.
func (n *Node) AddMany(format string, count int) {
	for i := range count {
		n.Mkdir(fmt.Sprintf(format, i))
	}
}
