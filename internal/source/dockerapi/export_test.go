package dockerapi

import (
	"context"
	"io"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
)

const IDsPerCall, DockersMemory, DockersQueue = idsPerCall, dockersMemory, dockersQueue

// Offline is a client that is handed the daemon's replies.
type Offline struct {
	*daemon.Containers
	client *client
}

func NewOffline(e *adapter.Env) Offline {
	cl := newClient(e, "unused", RootUID, Dialect{Orchestrator: "docker", Slice: "/system.slice", ScopePrefix: "docker-", Dir: "/docker"})
	cl.known.Daemon.SetUp()
	return Offline{cl.known, cl}
}

func (o Offline) TakeList(body io.Reader) error {
	var listings []*listing
	err := DecodeContainers(body, o.client.listings(func(l listing) { listings = append(listings, &l) }), o.client.refuseEntry)
	o.client.newSession(context.Background()).replaceRecords(listings)
	return err
}

func (o Offline) ApplyEvents(body io.Reader) {
	s, next := o.client.newSession(context.Background()), o.client.eventDecoder(body)
	for e, err := next(); err == nil; e, err = next() {
		_ = s.apply(e)
	}
}
