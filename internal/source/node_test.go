package source

import (
	"bytes"
	"flag"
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
	"go.uber.org/goleak"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still choose another.
	goleak.VerifyTestMain(m)
}

var idA, idB, idC = strings.Repeat("a1", 32), strings.Repeat("b2", 32), strings.Repeat("c3", 32)

// node is a host made of plain directories, and a Finder on it.
type node struct {
	*Finder
	tb   testing.TB
	root string
	// events are all that Discover has returned.
	events []workload.Event

	mu     sync.Mutex
	logged bytes.Buffer
}

func newNode(tb testing.TB, adjust ...func(*Config)) *node {
	tb.Helper()
	root, err := os.MkdirTemp("", "node") //nolint:usetesting // A test's name would make socket paths too long.
	must(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(root) })
	n := &node{tb: tb, root: root}
	config := Config{
		Paths:  procfs.Paths{Cgroup: root + "/cgroup", Proc: root + "/proc", Sys: root + "/sys"},
		RootFS: root, EruMetaDir: root + "/meta", EruNamespace: "eru",
		DockerSocket: root + "/run/docker.sock", PodmanSocket: root + "/run/podman.sock",
		ContainerdSocket: root + "/run/containerd.sock", CocoonSocket: root + "/run/cocoon.sock",
		LabelExclude: regexp.MustCompile(DefaultLabelExclude), Limit: 10000, LabelBytes: 1024,
		Logger: log.NewLogfmtLogger(n),
	}
	for _, change := range adjust {
		change(&config)
	}
	n.Finder = New(config)
	// A loaded machine must not make a step miss a file.
	n.env.filePatience, n.env.retryCeiling = time.Minute, 100*time.Millisecond
	tb.Cleanup(n.Close)
	n.mkdir("")
	must(tb, os.Mkdir(root+"/run", 0o755))
	return n
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func (n *node) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.logged.Write(line)
}

func (n *node) wantLogged(text string, times int) {
	n.tb.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if got := strings.Count(n.logged.String(), text); got != times {
		n.tb.Errorf("%q is logged %d times, want %d:\n%s", text, got, times, &n.logged)
	}
}

func (n *node) mkdir(cgroups ...string) {
	for _, path := range cgroups {
		must(n.tb, os.MkdirAll(n.root+"/cgroup"+path, 0o755))
	}
}

func (n *node) rmdir(cgroup string) {
	must(n.tb, os.RemoveAll(n.root+"/cgroup"+cgroup))
}

var longAgo = time.Date(1999, 1, 2, 3, 4, 5, 0, time.UTC)

// write leaves a file that has long settled.
func (n *node) write(path, text string) {
	path = filepath.Join(n.root, path)
	must(n.tb, os.MkdirAll(filepath.Dir(path), 0o755))
	// A new inode, since the test is quicker than the file system's clock.
	must(n.tb, os.WriteFile(path+".new", []byte(text), 0o644))
	must(n.tb, os.Chtimes(path+".new", longAgo, longAgo))
	must(n.tb, os.Rename(path+".new", path))
}

func (n *node) listen(socket string) net.Listener {
	listener, err := net.Listen("unix", socket)
	must(n.tb, err)
	return listener
}

// start starts the clients, and waits for each one's first try however long it takes.
func (n *node) start() {
	n.Start(n.tb.Context())
	for _, r := range n.runtimes {
		if r.daemon != nil {
			<-r.daemon.tried
		}
	}
}

// found is the result of one step.
type found struct{ workload.Discovery }

func (n *node) step() found {
	discovery := n.Discover()
	discovery.Targets = slices.Clone(discovery.Targets)
	n.events = append(n.events, discovery.Events...)
	return found{discovery}
}

// until steps until done holds.
func (n *node) until(what string, done func(found) bool) found {
	n.tb.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		f := n.step()
		if done(f) {
			return f
		}
		if time.Now().After(deadline) {
			n.tb.Fatalf("never saw %s: %q, %+v, %+v", what, f.names(), f.Statuses, n.events)
		}
	}
}

func (n *node) await(names ...string) {
	n.tb.Helper()
	slices.Sort(names)
	n.until(fmt.Sprintf("%q", names), func(f found) bool { return slices.Equal(f.names(), names) })
}

func (n *node) awaitState(source string, state workload.SourceState) {
	n.tb.Helper()
	n.until(source+" "+string(state), func(f found) bool { return f.status(source).State == state })
}

// want steps once, and checks what names gives.
func (n *node) want(names ...string) found {
	n.tb.Helper()
	f := n.step()
	slices.Sort(names)
	if got := f.names(); !slices.Equal(got, names) {
		n.tb.Fatalf("step %d:\n got %q\nwant %q", n.env.step, got, names)
	}
	return f
}

// names gives "ID appname/entrypoint orchestrator" for each target that is not pending.
func (f found) names() []string {
	var names []string
	for _, t := range f.Targets {
		if !t.Pending {
			names = append(names, t.ID+" "+t.Appname+"/"+t.Entrypoint+" "+t.Orchestrator)
		}
	}
	slices.Sort(names)
	return names
}

func (f found) target(id string) *workload.Target {
	for _, t := range f.Targets {
		if t.ID == id {
			return t
		}
	}
	return &workload.Target{}
}

func (f found) status(source string) workload.SourceStatus {
	for _, status := range f.Statuses {
		if status.Name == source {
			return status
		}
	}
	return workload.SourceStatus{}
}

func (f found) refused(limit string) uint64 {
	return f.Refusals[slices.IndexFunc(f.Refusals, func(r workload.Refusal) bool { return r.Limit == limit })].Count
}

// equal compares values by how they print, which takes a nil slice for an empty one.
func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w {
		tb.Errorf("%s:\n got %s\nwant %s", what, g, w)
	}
}
