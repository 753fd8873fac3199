package eru_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/eru"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

const cocoonSync = ": hello\r\nevent: sync\r\ndata: {\"vms\":\r\ndata: [{\"name\": \"7be1\", \"state\": \"running\", \"live\": false}]}\r\n\r\n"

func cocoonChange(kind, state string) string {
	return `event: change` + "\n" + `data: {"type": "` + kind + `", "vm": {"name": "7be1", "state": "` + state + `", "live": true}}` + "\n\n"
}

func TestCocoonDecidesWhileItAnswers(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir(podCgroup)
	n.WriteFile(metaDir+"/7be1.json", meta(`"kind": "vm"`))
	lines := make(chan string, 1)
	lines <- cocoonSync
	stop := n.Serve(n.Setting(eru.CocoonSocket), func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/events" {
			sourcetest.Stream(w, r, lines)
		}
	})
	n.Start()
	sourcetest.Equal(t, "stopped", n.Want(asPod).Target("7be1").Stopped, true)

	await := func(stopped bool) {
		t.Helper()
		n.Until("the daemon's word", func(f sourcetest.Found) bool { return f.Target("7be1").Stopped == stopped })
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
	n.AwaitState("cocoon", workload.SourceDown)
}

func TestBadCocoon(t *testing.T) {
	for reason, answer := range map[string]http.HandlerFunc{
		"too large":              sourcetest.Endless("event: sync\ndata: "),
		"no list of VMs in time": func(w http.ResponseWriter, r *http.Request) { sourcetest.Stream(w, r, nil) },
	} {
		n := sourcetest.NewNode(t)
		if reason != "too large" {
			n.Env.RequestTimeout = 100 * time.Millisecond
		}
		n.Serve(n.Setting(eru.CocoonSocket), answer)
		n.Start()
		n.Until(reason, func(f sourcetest.Found) bool { return strings.Contains(f.Status("cocoon").Reason, reason) })
	}
}

func FuzzCocoonStream(f *testing.F) {
	f.Add([]byte(cocoonSync + cocoonChange("DELETED", "running")))
	f.Fuzz(func(t *testing.T, data []byte) {
		synced, stopped, err := eru.ReadCocoon(bytes.NewReader(data), "7be1")
		if err == nil {
			t.Fatal("the stream ended with no error")
		}
		if !synced && stopped {
			t.Fatal("a VM is stopped with no list")
		}
	})
}
