package dockerapi

import (
	"io"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
)

// Offline is a client that is handed the daemon's replies.
type Offline struct {
	*daemon.Containers
	client *client
}

func NewOffline(e *adapter.Env) Offline {
	cl := newClient(e, "unused", Dialect{
		Orchestrator: "docker",
		Places:       func(id string) []string { return []string{"/system.slice/docker-" + id + ".scope", "/docker/" + id} },
	})
	return Offline{cl.known, cl}
}

func (o Offline) DecodeList(body io.Reader) (map[string]*daemon.Container, error) {
	return o.client.decodeList(body)
}

func (o Offline) ApplyEvents(body io.Reader) {
	next := eventDecoder(body)
	for e, err := next(); err == nil; e, err = next() {
		o.client.apply(e)
	}
}
