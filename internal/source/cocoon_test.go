package source

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
)

const cocoonSync = ": hello\r\nevent: sync\r\ndata: {\"vms\":\r\ndata: [{\"name\": \"7be1\", \"state\": \"running\", \"live\": false}]}\r\n\r\n"

func cocoonChange(kind, state string) string {
	return `event: change` + "\n" + `data: {"type": "` + kind + `", "vm": {"name": "7be1", "state": "` + state + `", "live": true}}` + "\n\n"
}

func TestCocoonDecidesWhileItAnswers(t *testing.T) {
	n := newNode(t)
	n.mkdir(podCgroup)
	n.write("/meta/7be1.json", meta(`"kind": "vm"`))
	lines := make(chan string, 1)
	lines <- cocoonSync
	stop := n.serve(n.env.CocoonSocket, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/events" {
			stream(w, r, lines)
		}
	})
	n.start()
	equal(t, "stopped", n.want(asPod).target("7be1").Stopped, true)

	await := func(stopped bool) {
		t.Helper()
		n.until("the daemon's word", func(f found) bool { return f.target("7be1").Stopped == stopped })
	}
	for i, line := range []string{
		cocoonChange("MODIFIED", "running"), cocoonChange("MODIFIED", "stopped"),
		cocoonChange("ADDED", "running"), cocoonChange("DELETED", "running"),
	} {
		lines <- line
		await(i%2 == 1)
	}
	stop()
	await(false)
	n.awaitState("cocoon", workload.SourceDown)
}

func TestBadCocoon(t *testing.T) {
	for reason, answer := range map[string]http.HandlerFunc{
		"too large":              endless("event: sync\ndata: "),
		"no list of VMs in time": func(w http.ResponseWriter, r *http.Request) { stream(w, r, nil) },
	} {
		n := newNode(t)
		if reason != "too large" {
			n.env.requestTimeout = 100 * time.Millisecond
		}
		n.serve(n.env.CocoonSocket, answer)
		n.start()
		n.until(reason, func(f found) bool { return strings.Contains(f.status("cocoon").Reason, reason) })
	}
}

func FuzzCocoonStream(f *testing.F) {
	f.Add([]byte(cocoonSync + cocoonChange("DELETED", "running")))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, synced := &cocoon{}, false
		if err := c.read(bytes.NewReader(data), func() { synced = true }); err == nil {
			t.Fatal("the stream ended with no error")
		}
		if !synced && c.stopped("7be1") {
			t.Fatal("a VM is stopped with no list")
		}
	})
}
