package dockerapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// sizesFrom runs two containers on a daemon that gives these replies, and returns the sizes once all three have been taken.
func sizesFrom(t *testing.T, inspectionOfB, df string) (*sourcetest.Node, workload.Sizes) {
	t.Helper()
	n := sourcetest.NewNode(t, func(c *adapter.Config) { c.DiskBudget = 1 })
	engine := &sourcetest.Engine{}
	for _, id := range []string{sourcetest.IDA, sourcetest.IDB} {
		engine.Set(sourcetest.Named(id, id[:2]))
		n.Mkdir("/system.slice/docker-" + id + ".scope")
	}
	n.Serve(n.Setting(docker.Socket), func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/info"):
			_, _ = fmt.Fprint(w, `{"DockerRootDir": "/data"}`)
		case strings.HasSuffix(r.URL.Path, "/system/df"):
			_, _ = fmt.Fprint(w, df)
		case r.FormValue("size") == "":
			engine.ServeHTTP(w, r)
		case strings.Contains(r.URL.Path, sourcetest.IDA):
			_, _ = fmt.Fprint(w, `{"SizeRw": 30, "Mounts": [{"Type": "volume", "Name": "db"}, {"Type": "bind"}, {"Type": "volume", "Name": "db"}]}`)
		case strings.Contains(r.URL.Path, sourcetest.IDB):
			_, _ = fmt.Fprint(w, inspectionOfB)
		default:
			t.Errorf("a request for the sizes of many: %s", r.URL)
		}
	})
	n.Start()
	var sizes workload.Sizes
	n.Until("the sizes", func(found sourcetest.Found) bool {
		sizes = n.Sizes([]*workload.Target{found.Target(sourcetest.IDA), found.Target(sourcetest.IDB)})
		return sizes.Footprints[0] != nil && sizes.Footprints[1] != nil && len(sizes.Volumes) > 0
	})
	return n, sizes
}

func TestASizeThatTheDaemonDoesNotKnowIsAbsent(t *testing.T) {
	const volumes = `[{"Name": "db", "UsageData": {"Size": 20}}, {"Name": "nfs", "UsageData": {"Size": -1}}, {"Name": "old"}, {"Name": "a\n\"b", "UsageData": {"Size": 0}}]`
	for inspection, df := range map[string]string{
		`{"SizeRw": -1}`: `{"Containers": [{"Volumes": [{"Name": "inner", "UsageData": {"Size": 1}}]}], "Note": "Volumes", "Volumes": ` + volumes + `}`,
		`{}`:             `{"Volumes": null, "VolumeUsage": {"TotalSize": 20, "Items": ` + volumes + `}}`,
	} {
		_, sizes := sizesFrom(t, inspection, df)
		sourcetest.Equal(t, "the layer", sizes.Footprints[0].Layer, procfs.Some[uint64](30))
		sourcetest.Equal(t, "its volumes", sizes.Footprints[0].Volumes, []string{"db"})
		sourcetest.Equal(t, "the other layer", sizes.Footprints[1].Layer.OK, false)
		bytes := map[string]uint64{}
		for _, v := range sizes.Volumes {
			bytes[v.Name] = v.Bytes
		}
		sourcetest.Equal(t, "the volumes", bytes, map[string]uint64{"db": 20, "a\n\"b": 0})
	}
}

func TestOnlyTheLargestVolumesAreKept(t *testing.T) {
	var volumes []string
	for i := range 5000 {
		volumes = append(volumes, fmt.Sprintf(`{"Name": "%04d", "UsageData": {"Size": %d}}`, i, i))
	}
	n, sizes := sizesFrom(t, `{}`, `{"Volumes": [`+strings.Join(volumes, ",")+`]}`)
	sourcetest.Equal(t, "their number and the smallest", fmt.Sprint(len(sizes.Volumes), " ", sizes.Volumes[0].Name), "1000 4000")
	sourcetest.Equal(t, "counted", n.Step().Refused("volumes") > 0, true)
}
