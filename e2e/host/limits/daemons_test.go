package limits_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func listen(t *testing.T, n harness.Node, socket string) net.Listener {
	t.Helper()
	n.Mkdir(path.Dir(socket))
	listener, err := net.Listen("unix", n.Path(socket))
	harness.Must(t, err)
	return listener
}

func serve(t *testing.T, listener net.Listener, handler http.HandlerFunc) {
	server := &http.Server{Handler: handler}
	go server.Serve(listener) //nolint:errcheck // It is closed.
	t.Cleanup(func() { _ = server.Close() })
}

// A reply writes a body.
type reply func(io.Writer)

func fixed(body string) reply {
	return func(w io.Writer) { _, _ = io.WriteString(w, body) }
}

// endless follows opening with item after item, until the client leaves.
func endless(opening string, item func(int) string) reply {
	return func(w io.Writer) {
		_, err := io.WriteString(w, opening)
		for i := 0; err == nil; i++ {
			_, err = io.WriteString(w, item(i))
		}
	}
}

func filler(int) string { return strings.Repeat("x", 1<<16) }

// newDockerNode has one container, and a Docker that gives these replies.
func newDockerNode(t *testing.T, list, events reply) harness.Node {
	t.Helper()
	n := newNode(t)
	n.AddCgroup("docker/"+containerID, 7, 10)
	serve(t, listen(t, n, "run/docker.sock"), func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/containers/json":
			list(w)
		case "/events":
			_ = http.NewResponseController(w).Flush()
			events(w)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})
	return n
}

func TestRepliesOfDocker(t *testing.T) {
	t.Parallel()
	entries := func(fields string) reply {
		return endless("[", func(i int) string { return fmt.Sprintf(`{"Id": "%064x"%s},`, i, fields) })
	}
	for name, docker := range map[string]struct {
		list, events reply
		capMiB       int
	}{
		"an endless entry":     {endless(`[{"Id": "`, filler), fixed(""), usualMiB},
		"an endless event":     {fixed("[]"), endless(`{"Action": "`, filler), usualMiB},
		"a long name":          {fixed(`[{"Id": "` + containerID + `", "Names": ["` + strings.Repeat("x", 3*mib) + `"]}]`), fixed(""), usualMiB},
		"endless empty ones":   {endless("[", func(int) string { return "{}," }), fixed(""), usualMiB},
		"endless small ones":   {entries(""), fixed(""), 256},
		"endless large ones":   {entries(`, "Command": "` + strings.Repeat("x", mib) + `"`), fixed(""), usualMiB},
		"endless longest ones": {entries(`, "Image": "` + strings.Repeat("x", 3500) + `"`), fixed(""), 320},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newDockerNode(t, docker.list, docker.events)
			check(t, unnamed(startCapped(t, n, docker.capMiB).refusing(t, "daemon_reply_size")))
		})
	}
}

func TestLabelsOfAContainer(t *testing.T) {
	t.Parallel()
	n := newDockerNode(t, fixed(`[{"Id": "`+containerID+`", "Labels": {`+repeat(`"%x":""`, ",", 350_000)+`}}]`), fixed(""))
	checkLabelsCut(t, startCapped(t, n, 256, "--workload.label-include=.*").refusing(t, "label_bytes"), containerID)
}

func TestEventsOfDocker(t *testing.T) {
	t.Parallel()
	const exit = `{"Type": "container", "Action": "die", "Actor": {"ID": "%064x", "Attributes": {"name": "job%[1]d"}}}`
	// The first step's events are of what was there before, so they must come after it.
	started := make(chan struct{})
	n := newDockerNode(t, fixed("[]"), func(w io.Writer) {
		select {
		case <-started:
			fixed(repeat(exit, "\n", 200_000))(w)
		case <-t.Context().Done():
		}
	})
	e := startCapped(t, n, usualMiB, "--metrics.step=3s")
	close(started)
	e.refusing(t, "daemon_events")
	s := e.refusing(t, "kept_apps")
	check(t, unnamed(s), harness.Between("apps", float64(len(s.Select("workload_exits_total"))), 5000, 5002))
}

func TestChurnOfOneApp(t *testing.T) {
	t.Parallel()
	const exit, batch = `{"Type": "container", "Action": "die", "Actor": {"ID": "%064x", "Attributes": {"name": "job"}}}`, 1000
	n := newDockerNode(t, fixed("[]"), endless("", func(i int) string {
		// About as many in each step as it takes in.
		if i%batch == 0 {
			time.Sleep(100 * time.Millisecond)
		}
		return fmt.Sprintf(exit, i)
	}))
	s := startCapped(t, n, 256).refusing(t, "kept_apps")
	check(t, unnamed(s), harness.Near("apps", float64(len(s.Select("workload_exits_total"))), 3, 0))
}

func TestRepliesOfCocoon(t *testing.T) {
	t.Parallel()
	changes := func(name string) reply {
		return endless("event: sync\ndata: {}\n\n", func(i int) string {
			return fmt.Sprintf("event: change\ndata: {\"vm\": {\"name\": \"%d%s\"}}\n\n", i, name)
		})
	}
	for name, events := range map[string]reply{
		"an endless line": endless("data: ", filler),
		"endless VMs":     changes(""),
		"long names":      changes(strings.Repeat("x", mib)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newGreedyNode(t)
			serve(t, listen(t, n, "run/cocoond.sock"), func(w http.ResponseWriter, _ *http.Request) { events(w) })
			check(t, measured(startCapped(t, n, usualMiB).refusing(t, "daemon_reply_size")))
		})
	}
}

func TestReplyOfContainerd(t *testing.T) {
	t.Parallel()
	n := newGreedyNode(t)
	huge := wrapperspb.Bytes(make([]byte, usualMiB<<20))
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return stream.SendMsg(huge) }))
	go server.Serve(listen(t, n, "run/containerd/containerd.sock")) //nolint:errcheck // It is stopped.
	t.Cleanup(server.Stop)
	check(t, measured(startCapped(t, n, usualMiB).refusing(t, "daemon_reply_size")))
}
