package page_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// A node is a tree of plain files whose values stand still, so that a test knows what the page must show.
type node struct {
	t    *testing.T
	root string
}

// newV1Node has no cgroup.controllers, as under cgroup v1.
func newV1Node(t *testing.T) node {
	n := node{t, t.TempDir()}
	n.write("proc/stat", "cpu  10 0 10 80 0 0 0 0 0 0\ncpu0 5 0 5 40 0 0 0 0 0 0\ncpu1 5 0 5 40 0 0 0 0 0 0\nbtime 1700000000\n")
	n.write("proc/meminfo", "MemTotal: 8388608 kB\n")
	n.write("sys/fs/cgroup/memory/tasks", "")
	n.write("dev/null", "")
	return n
}

func newNode(t *testing.T) node {
	n := newV1Node(t)
	n.write("sys/fs/cgroup/cgroup.controllers", "cpu io memory pids\n")
	return n
}

func (n node) write(name, text string) {
	path := filepath.Join(n.root, name)
	harness.Must(n.t, os.MkdirAll(filepath.Dir(path), 0o755))
	harness.Must(n.t, os.WriteFile(path, []byte(text), 0o644))
}

// addUnit adds an idle service. With no usage, it lacks its memory files.
func (n node) addUnit(name string, usedMiB, limitMiB int) {
	dir := "sys/fs/cgroup/system.slice/" + name + ".service/"
	n.write(dir+"cpu.stat", "usage_usec 30\nuser_usec 20\nsystem_usec 10\n")
	n.write(dir+"cgroup.events", "populated 1\n")
	if usedMiB > 0 {
		n.write(dir+"memory.current", fmt.Sprintln(usedMiB<<20))
		n.write(dir+"memory.max", fmt.Sprintln(limitMiB<<20))
		n.write(dir+"memory.stat", fmt.Sprintf("anon %d\nfile 0\nkernel 0\nshmem 0\ninactive_file 0\npgmajfault 0\n", usedMiB<<20))
	}
}

func (n node) stopUnit(name string) {
	n.write("sys/fs/cgroup/system.slice/"+name+".service/cgroup.events", "populated 0\n")
}

func (n node) serve(args ...string) *harness.Exporter {
	return harness.StartExporter(n.t, append(args, "--metrics.step=1s", "--path.rootfs="+n.root,
		"--path.procfs="+n.root+"/proc", "--path.sysfs="+n.root+"/sys",
		"--path.cgroupfs="+n.root+"/sys/fs/cgroup", "--path.devfs="+n.root+"/dev")...)
}

// A document is a JSON object with its fields left undecoded.
type document map[string]json.RawMessage

// A proxy serves an exporter under a path prefix, and nothing outside it.
type proxy struct {
	url string
	// polls counts the requests for /state, and edit, if set, changes the replies.
	polls atomic.Int64
	edit  atomic.Pointer[func(document) error]
}

func startProxy(t testing.TB, exporter *harness.Exporter) *proxy {
	const prefix = "/nodes/7"
	p := &proxy{}
	server := httptest.NewServer(http.StripPrefix(prefix, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: exporter.Address})
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: p.modify,
	}))
	t.Cleanup(server.Close)
	p.url = server.URL + prefix + "/"
	return p
}

func (p *proxy) editState(edit func(document) error) {
	p.edit.Store(&edit)
}

func (p *proxy) modify(reply *http.Response) error {
	if reply.Request.URL.Path != "/state" {
		return nil
	}
	p.polls.Add(1)
	edit := p.edit.Load()
	if edit == nil {
		return nil
	}
	defer reply.Body.Close()
	var state document
	if err := json.NewDecoder(reply.Body).Decode(&state); err != nil {
		return err
	}
	if err := (*edit)(state); err != nil {
		return err
	}
	body, err := json.Marshal(state)
	reply.Body = io.NopCloser(bytes.NewReader(body))
	reply.Header.Del("Content-Length")
	return err
}
