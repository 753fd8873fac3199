package filecache_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestHungReadDelaysOneStepBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, reads := make(chan struct{}), 0
		slow := adapter.Runtime{Name: "slow", Orchestrators: []string{"slow"}, New: func(e *adapter.Env) adapter.Adapter {
			names := filecache.New(e, "slow", "/mnt/nfs", func() (map[string]string, error) {
				reads++
				if reads > 1 {
					<-release
				}
				return map[string]string{"/job": "report"}, nil
			})
			return adapter.Adapter{Status: names.Status, Place: func(c *cgrouptree.Cgroup, _ *adapter.Claim, t *workload.Target) bool {
				name, ok := names.Get(c.Path)
				*t = adapter.Machine("slow", workload.Process, "", name)
				return ok
			}}
		}}
		n := sourcetest.NewNodeOf(t, append(source.Runtimes(), slow))
		n.Env.FileTimeout = 100 * time.Millisecond
		n.Mkdir("/job")
		n.Want("report report/ slow")

		n.Mkdir("/a.service")
		for _, delay := range []time.Duration{100 * time.Millisecond, 0, 0} {
			began := time.Now()
			n.Want("report report/ slow", "a.service a/ systemd")
			sourcetest.Equal(t, "delay", time.Since(began), delay)
			time.Sleep(15 * time.Second)
		}
		sourcetest.Equal(t, "reason", n.Step().Status("slow").Reason, "a read in /mnt/nfs hangs")
		n.WantLogged("hangs", 1)
		close(release)
		synctest.Wait()
		sourcetest.Equal(t, "reads", reads, 2)
		sourcetest.Equal(t, "state", n.Step().Status("slow").State, workload.SourceUp)
	})
}

func TestLinksStayInsideTheRootFS(t *testing.T) {
	const domain = "<domstatus><domain id='3'><name>%s</name></domain></domstatus>"
	outside := t.TempDir()
	sourcetest.Must(t, os.WriteFile(outside+"/db.xml", fmt.Appendf(nil, domain, "outside"), 0o644))
	for link, target := range map[string]string{
		"/run/libvirt/qemu":            outside,
		"/run/libvirt/qemu/db.xml":     outside + "/db.xml",
		"/run/libvirt/qemu/climbs.xml": strings.Repeat("../", 20) + outside + "/db.xml",
	} {
		n := sourcetest.NewNode(t)
		n.Mkdir(`/machine-qemu\x2d3\x2ddb.scope`)
		n.WriteFile(outside+"/db.xml", fmt.Sprintf(domain, "inside"))
		sourcetest.Must(t, os.MkdirAll(filepath.Dir(n.Root+link), 0o755))
		sourcetest.Must(t, os.Symlink(target, n.Root+link))
		n.Want("qemu-inside inside/ libvirt")
	}
}
