package source_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestPanicCostsOnlyItsSource(t *testing.T) {
	var client *daemon.Daemon
	var files *filecache.Cache[string]
	faulty := adapter.Runtime{Name: "faulty", Orchestrators: []string{"faulty"}, New: func(e *adapter.Env) adapter.Adapter {
		files = filecache.New(e, "faulty", "", func() (map[string]string, error) { panic("in read") })
		client = daemon.New(e, "faulty", e.RootFS, func(ctx context.Context) error {
			return daemon.Follow(ctx, daemon.NewContainers(e, "faulty", client), func() (int, error) { panic("in stream") }, nil, nil, nil)
		})
		return adapter.Adapter{Clients: client.Clients(), Match: func(c *cgrouptree.Cgroup) *adapter.Claim {
			switch c.Name {
			case "in-match":
				panic("in match")
			case "in-name":
				return &adapter.Claim{Target: adapter.Machine("faulty", workload.VM, "", "kept"), Name: func(*workload.Target) {
					files.Refresh()
					panic("in name")
				}}
			}
			return nil
		}}
	}}
	n := sourcetest.NewNodeOf(t, append(source.Runtimes(), faulty))
	n.Mkdir("/in-match", "/in-name", "/a.service")
	n.Start()
	sourcetest.Equal(t, "state", n.Step().Status("faulty").State, workload.SourceDown)
	for range 3 {
		sourcetest.Equal(t, "reason", n.Want("a.service a/ systemd", "kept kept/ faulty").Status("faulty").Reason, "panic: in name")
	}
	sourcetest.Equal(t, "the daemon", client.Status(false).Reason, "panic: in stream")
	sourcetest.Equal(t, "the files", files.Status().Reason, "panic: in read")
	n.WantLogged("A source panicked", 1)
}

func TestDaemonsCanComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var listed []adapter.Client
		n := sourcetest.NewNodeOf(t, []adapter.Runtime{{Name: "rootless", Orchestrators: []string{"rootless"}, New: func(*adapter.Env) adapter.Adapter {
			return adapter.Adapter{Clients: func() []adapter.Client { return listed }}
		}}})
		var sessions [2]atomic.Int32
		client := func(i int) adapter.Client {
			return daemon.New(n.Env, "rootless", n.Root, func(ctx context.Context) error {
				sessions[i].Add(1)
				defer sessions[i].Add(-1)
				<-ctx.Done()
				return ctx.Err()
			})
		}
		first, second := client(0), client(1)
		n.Start()
		for _, test := range []struct {
			listed []adapter.Client
			want   [2]int32
		}{
			{[]adapter.Client{first}, [2]int32{1, 0}},
			{[]adapter.Client{first, second}, [2]int32{1, 1}},
			{[]adapter.Client{second}, [2]int32{0, 1}},
		} {
			listed = test.listed
			n.Step()
			synctest.Wait()
			sourcetest.Equal(t, "sessions", [2]int32{sessions[0].Load(), sessions[1].Load()}, test.want)
		}
	})
}
