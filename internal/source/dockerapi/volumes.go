package dockerapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// maxVolumes is how many of a daemon's volumes are reported. A CI node can have left tens of thousands behind.
const maxVolumes = 1000

// volumeName keeps the volumes of users' daemons apart, by a character that no volume's name has.
func (s *store) volumeName(name string) (_ string, ok bool) {
	ok = name != "" && len(name) <= unix.NAME_MAX
	if s.owner.OK {
		name = fmt.Sprint(s.owner.Value, "/", name)
	}
	return name, ok
}

type listedVolume struct {
	Name string
	// Size is -1 for a volume that is not on a local disk.
	UsageData struct{ Size *int64 }
}

// Inventory asks for all volumes at once, since there is no call for one. Podman, and Docker before 23, ignore the type
// and measure everything.
func (s *store) Inventory(ctx context.Context) (inventory adapter.Inventory, _ error) {
	info, err := s.getInfo(ctx)
	if err != nil {
		return inventory, err
	}
	reply, err := s.client.known.Daemon.GetSlow(ctx, info.version+"/system/df?type=volume&verbose=1")
	if err != nil {
		return inventory, s.explain(ctx, err)
	}
	defer reply.Body.Close()

	var volumes []workload.Volume
	now := time.Now()
	err = decodeVolumes(io.LimitReader(reply.Body, limits.MaxListBytes), func(v listedVolume) {
		if name, ok := s.volumeName(v.Name); ok && v.UsageData.Size != nil && *v.UsageData.Size >= 0 {
			volumes = append(volumes, workload.Volume{Orchestrator: s.Name(), Name: name, Bytes: uint64(*v.UsageData.Size), Time: now})
		}
		if len(volumes) == 2*maxVolumes {
			volumes = s.keepLargest(volumes)
		}
	})
	if err != nil {
		return inventory, fmt.Errorf("list of volumes: %w", daemon.Clip(err))
	}
	return adapter.Inventory{Roots: []string{info.root, info.layerRoot}, Volumes: s.keepLargest(volumes)}, nil
}

func (s *store) keepLargest(volumes []workload.Volume) []workload.Volume {
	if len(volumes) <= maxVolumes {
		return volumes
	}
	s.client.env.Refuse(limits.Volumes, s.client.known.Daemon.Socket)
	slices.SortFunc(volumes, func(a, b workload.Volume) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name))
	})
	return volumes[:maxVolumes]
}

// decodeVolumes goes through the reply a token at a time, since it may also describe every image and container. The list
// is Volumes, and from API 1.52 on VolumeUsage.Items.
func decodeVolumes(reply io.Reader, each func(listedVolume)) error {
	decoder := json.NewDecoder(reply)
	// keys has the word before each bracket that is open.
	var keys []string
	var word string
	for {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			keys = append(keys, word)
			if len(keys) > limits.MaxDepth {
				return limits.ErrTooLarge
			}
		case json.Delim('}'), json.Delim(']'):
			keys = keys[:len(keys)-1]
			if len(keys) == 0 {
				return nil
			}
		}
		word, _ = token.(string)
		isList := token == json.Delim('[') && (slices.Equal(keys[1:], []string{"Volumes"}) || slices.Equal(keys[1:], []string{"VolumeUsage", "Items"}))
		for isList && decoder.More() {
			var volume listedVolume
			if err := decoder.Decode(&volume); err != nil {
				return err
			}
			each(volume)
		}
	}
}
