package dockerapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

func TestLayersAreWhereTheImageStoreKeepsThem(t *testing.T) {
	const (
		imageStore = `, "DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]]`
		packaged   = `, "Containerd": {"Address": "/run/containerd/containerd.sock"}`
	)
	for name, test := range map[string]struct{ info, config, want string }{
		"a graph driver":            {`, "DriverStatus": [["Backing Filesystem", "extfs"]]` + packaged, "", "/data"},
		"the packaged containerd":   {imageStore + packaged, "", "/var/lib/containerd"},
		"no word of its address":    {imageStore, "", "/var/lib/containerd"},
		"its root has moved":        {imageStore + packaged, `root = "/fast/containerd"`, "/fast/containerd"},
		"a containerd of dockerd's": {imageStore + `, "Containerd": {"Address": "/run/docker/containerd/containerd.sock"}`, `root = "/fast"`, "/data"},
	} {
		n := sourcetest.NewNode(t)
		n.WriteFile("/etc/containerd/config.toml", test.config)
		n.Serve(n.Setting(docker.Socket), func(w http.ResponseWriter, r *http.Request) {
			reply := `{}`
			if strings.HasSuffix(r.URL.Path, "/info") {
				reply = `{"DockerRootDir": "/data"` + test.info + `}`
			}
			_, _ = fmt.Fprint(w, reply)
		})
		store := docker.Containers(n.Env).Store
		layer, err := store.Measure(t.Context(), sourcetest.IDA)
		sourcetest.Must(t, err)
		sourcetest.Equal(t, name+": the layer's folder", layer.Root, test.want)
		inventory, err := store.Inventory(t.Context())
		sourcetest.Must(t, err)
		sourcetest.Equal(t, name+": the folders to watch", inventory.Roots, []string{"/data", test.want})
	}
}
