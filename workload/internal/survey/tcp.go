package survey

import (
	"cmp"
	"context"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// TCP has the fields of the public type of that name, which says what they mean.
type TCP struct {
	ReadTime                 time.Time
	Sockets                  procfs.Maybe[procfs.TCPSockets]
	Retransmits, ListenDrops procfs.Maybe[uint64]
}

// NewTCP returns a Survey of the network namespaces that workloads report.
func NewTCP(paths procfs.Paths) *Survey[TCP] {
	count := func(ctx context.Context, files *procfs.FS, workloads []Workload) (results[TCP], error) {
		found := results[TCP]{}
		for _, w := range workloads {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if w.Namespace != 0 {
				found[w.Key] = readTCP(files, w.NamespacePID, w.Namespace)
			}
		}
		return found, nil
	}
	return &Survey[TCP]{fs: procfs.New(paths, 0), count: count}
}

func readTCP(files *procfs.FS, pid int, namespace uint64) result[TCP] {
	tcp := &TCP{ReadTime: time.Now()}
	var retransmitsErr, dropsErr, socketsErr error
	tcp.Retransmits, retransmitsErr = files.TCPRetransmits(pid)
	tcp.ListenDrops, dropsErr = files.TCPListenDrops(pid)
	tcp.Sockets, socketsErr = files.TCPSockets(pid)
	// Last, so that it vouches for all three. The step finds another process for the next pass.
	if now, err := files.Namespace(pid); err != nil || now != namespace {
		return result[TCP]{}
	}
	return result[TCP]{tcp, cmp.Or(socketsErr, retransmitsErr, dropsErr)}
}
