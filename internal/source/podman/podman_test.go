package podman_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/source/podman"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const rootStorage = "/var/lib/containers/storage/overlay-containers/"

func storage(id, name string) string {
	return fmt.Sprintf(`[{"id": %q, "names": [%q], "metadata": "{\"image-name\":\"docker.io/redis:7\"}"}, {"id": "x"}]`, id, name)
}

func TestPodmanStorage(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Start()
	n.Mkdir("/machine.slice/libpod-"+sourcetest.IDA+".scope", "/machine.slice/libpod-"+sourcetest.IDB+".scope", sourcetest.UserManager+"/wiki.service/libpod-payload-"+sourcetest.IDC)
	sourcetest.Equal(t, "state", n.Step().Status("podman").State, workload.SourceDown)

	n.WriteFile(rootStorage+"containers.json", storage(sourcetest.IDA, "cache"))
	n.WriteFile(rootStorage+"volatile-containers.json", storage(sourcetest.IDB, "b2b2-infra"))
	n.WriteFile("/etc/passwd", "root:x:0:0::/root:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/sh\n")
	n.WriteFile("/home/dev/.local/share/containers/storage/vfs-containers/containers.json", storage(sourcetest.IDC, "wiki"))
	f := n.Want(sourcetest.IDA+" cache/ podman", sourcetest.IDB+" b2b2-infra/ podman", sourcetest.IDC+" wiki/ podman")
	sourcetest.Equal(t, "image", f.Target(sourcetest.IDA).Image, "docker.io/redis:7")
	sourcetest.Equal(t, "sandboxes", []bool{f.Target(sourcetest.IDA).Sandbox, f.Target(sourcetest.IDB).Sandbox}, []bool{false, true})
	sourcetest.Equal(t, "state", f.Status("podman").State, workload.SourceUp)

	n.WriteFile(rootStorage+"containers.json", storage(sourcetest.IDA, "renamed"))
	n.Want(sourcetest.IDA+" renamed/ podman", sourcetest.IDB+" b2b2-infra/ podman", sourcetest.IDC+" wiki/ podman")
}

func TestSocketThatFailsIsDownThoughStorageGivesNames(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir("/machine.slice/libpod-" + sourcetest.IDA + ".scope")
	n.WriteFile(rootStorage+"containers.json", storage(sourcetest.IDA, "cache"))
	d := n.ServeEngine(n.Setting(podman.Socket), sourcetest.Named(sourcetest.IDA, "cache"))
	n.Start()
	sourcetest.Equal(t, "state", n.Want(sourcetest.IDA+" cache/ podman").Status("podman").State, workload.SourceUp)

	d.Stop()
	n.AwaitState("podman", workload.SourceDown)
	for range 3 {
		sourcetest.Equal(t, "state", n.Want(sourcetest.IDA+" cache/ podman").Status("podman").State, workload.SourceDown)
	}
	n.ServeEngine(n.Setting(podman.Socket), sourcetest.Named(sourcetest.IDA, "cache"))
	n.AwaitState("podman", workload.SourceUp)
}

func TestEventsHaveTheirCgroupAndObeyFilters(t *testing.T) {
	n := sourcetest.NewNode(t, func(c *adapter.Config) { c.Sources, c.Exclude = []string{"podman"}, regexp.MustCompile(sourcetest.IDB) })
	d := n.ServeEngine(n.Setting(podman.Socket), sourcetest.Named(sourcetest.IDA, "web"))
	cgroup := "/system.slice/web.service/libpod-payload-" + sourcetest.IDA
	n.Mkdir(cgroup)
	n.Start()
	n.Want(sourcetest.IDA + " web/ podman")
	d.Emit("start", sourcetest.IDB, `"name": "excluded"`)
	d.Emit("start", sourcetest.IDC, `"com.docker.compose.project": "shop", "com.docker.compose.service": "job"`)
	d.Emit("died", sourcetest.IDA, `"containerExitCode": "3"`)
	exit := n.AwaitEnd()
	sourcetest.Equal(t, "reports", len(n.Reports), 1)
	sourcetest.Equal(t, "exit", []any{exit.Appname, exit.Source, exit.Cgroup, exit.ExitCode}, []any{"web", "Podman", cgroup, procfs.Some(3)})
}

func TestHugeEntryInStorageCostsOnlyItsNames(t *testing.T) {
	for _, size := range []int{limits.MaxNameBytes, limits.MaxMessageBytes} {
		n := sourcetest.NewNode(t)
		n.Mkdir("/libpod-"+sourcetest.IDA, "/libpod-"+sourcetest.IDB)
		huge := strings.TrimSuffix(storage(sourcetest.IDA, strings.Repeat("x", size)), "]")
		n.WriteFile(rootStorage+"containers.json", strings.Replace(storage(sourcetest.IDB, "db"), "[", huge+",", 1))
		n.Step()
		sourcetest.Equal(t, "counted", n.Want(sourcetest.Short("podman"), sourcetest.IDB+" db/ podman").Refused("state_file_size"), 1)
	}
}

func TestTooManyEntriesInStorageNameNothing(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir("/libpod-" + sourcetest.IDA)
	n.WriteFile(rootStorage+"containers.json", strings.Replace(storage(sourcetest.IDA, "web"), "[", "["+strings.Repeat("{},", limits.MaxContainers), 1))
	n.Step()
	sourcetest.Equal(t, "counted", n.Want(sourcetest.Short("podman")).Refused("state_file_size"), 1)
}

func FuzzStorage(f *testing.F) {
	f.Add([]byte(storage(sourcetest.IDA, "cache")))
	f.Fuzz(func(t *testing.T, data []byte) {
		stored, _ := podman.ParseStorage(filecache.File{Data: data})
		for id, target := range stored {
			sourcetest.Equal(t, "id", target.ID, id)
		}
	})
}

func BenchmarkGrowth(b *testing.B) {
	sourcetest.Growth(b, "podman_containers", 200, podmanStorageWork)
}

func podmanStorageWork(b *testing.B, count int) func() {
	file := filecache.File{Data: []byte("[" + sourcetest.Numbered(count, ",", func(id string) string { return strings.Trim(storage(id, "web"), "[]") }) + "]")}
	return func() {
		_, err := podman.ParseStorage(file)
		sourcetest.Must(b, err)
	}
}
