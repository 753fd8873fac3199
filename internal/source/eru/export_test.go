package eru

import (
	"io"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
)

func ParseMeta(e *adapter.Env, data []byte) (filecache.Targets, error) {
	return (&metaDir{env: e}).parse(filecache.File{Data: data})
}

// ReadCocoon reads a stream of events, and then says whether a VM is stopped.
func ReadCocoon(stream io.Reader, vm string) (synced, stopped bool, err error) {
	c := &cocoon{}
	err = c.read(stream, func() { synced = true })
	return synced, c.stopped(vm), err
}
