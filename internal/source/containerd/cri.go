package containerd

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// askCRI gets the size that containerd has measured for the kubelet anyway. It picks three fields by their numbers, which
// the CRI's version 1 fixes. The generated types would cost every node their memory.
func askCRI(ctx context.Context, conn grpc.ClientConnInterface, id string) (layer adapter.Layer, _ error) {
	const (
		stats         = 1 // of ContainerStatsResponse
		writableLayer = 4 // of ContainerStats
		timestamp     = 1 // of FilesystemUsage, as are the next two
		fsID          = 2
		usedBytes     = 3
		onlyField     = 1 // of FilesystemIdentifier and UInt64Value
	)
	var reply emptypb.Empty
	if err := conn.Invoke(ctx, "/runtime.v1.RuntimeService/ContainerStats", wrapperspb.String(id), &reply); err != nil {
		return layer, err
	}
	usage := message(reply.ProtoReflect().GetUnknown()).child(stats).child(writableLayer)
	layer.Root = string(usage.child(fsID).child(onlyField))
	// Until its first measurement, containerd gives 0 bytes at the time 0.
	if at := int64(usage.number(timestamp)); at > 0 && usage.field(usedBytes, protowire.BytesType) != nil {
		layer.Bytes, layer.Time = procfs.Some(usage.child(usedBytes).number(onlyField)), time.Unix(0, at)
	}
	return layer, nil
}

// A message is one of protobuf's, still encoded. What it lacks is empty or zero.
type message []byte

// field returns the message from that field's value on.
func (m message) field(wanted protowire.Number, wantedType protowire.Type) []byte {
	for len(m) > 0 {
		number, wireType, length := protowire.ConsumeField(m)
		if length < 0 {
			break
		}
		if number == wanted && wireType == wantedType {
			return m[protowire.SizeTag(number):]
		}
		m = m[length:]
	}
	return nil
}

func (m message) child(number protowire.Number) message {
	value, _ := protowire.ConsumeBytes(m.field(number, protowire.BytesType))
	return value
}

func (m message) number(number protowire.Number) uint64 {
	value, _ := protowire.ConsumeVarint(m.field(number, protowire.VarintType))
	return value
}
