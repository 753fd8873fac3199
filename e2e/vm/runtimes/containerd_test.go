//go:build guest

package runtimes

import (
	"errors"
	"fmt"
	"hash/fnv"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// runTask starts a container with ctr's options, and removes it when the test ends.
func runTask(t *testing.T, namespace, id, rootfs string, options ...string) {
	t.Helper()
	inguest.Undo(t, "sh", "-c", fmt.Sprintf("ctr -n %[1]s task delete --force %[2]s; ctr -n %[1]s container delete %[2]s", namespace, id))
	inguest.Sh(t, fmt.Sprintf("ctr -n %s run --detach --null-io %s --rootfs %s %s /bin/sleep 9999", namespace, strings.Join(options, " "), rootfs, id))
}

// A statsdListener keeps the latest value of each key.
type statsdListener struct {
	address string
	values  sync.Map
}

func listenStatsd(t *testing.T) *statsdListener {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	l := &statsdListener{address: conn.LocalAddr().String()}
	go func() {
		buf := make([]byte, 64<<10)
		for {
			n, _, err := conn.ReadFrom(buf)
			if err != nil {
				return
			}
			for line := range strings.SplitSeq(string(buf[:n]), "\n") {
				key, value, _ := strings.Cut(strings.TrimSuffix(line, "|g"), ":")
				l.values.Store(key, value)
			}
		}
	}()
	return l
}

func TestEruContainer(t *testing.T) {
	t.Parallel()
	const id, prefix = "my_app_web_EAXPcM", "ERU.my_app.web.guest-example-com._EAXPcM."
	harness.Run(t, "systemctl", "start", "containerd")
	rootfs := inguest.UnpackBusybox(t, "/srv/eru")
	listeners := []*statsdListener{listenStatsd(t), listenStatsd(t)}
	exporter := startExporter(t, "--workload.sources=eru", "--metrics.transfers="+listeners[0].address+","+listeners[1].address)
	runTask(t, "eru", id, rootfs, "--label ERU=1 --label team=pay --label eru.build=7 --memory-limit 67108864")
	// This one hashes to the other listener, and is not where its name suggests.
	const second = "my_app_job_QwErTy"
	runTask(t, "eru", second, rootfs, "--label ERU=1 --cgroup /elsewhere/job")

	inguest.AwaitNamed(t, exporter, inguest.Named{ID: id, Appname: "my_app", Entrypoint: "web", Orchestrator: "ERU"},
		"labels", "team=pay", "cgroup", "/eru/"+id, "network", "own")
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: second, Appname: "my_app", Entrypoint: "job", Orchestrator: "ERU"}, "cgroup", "/elsewhere/job")

	hash := fnv.New32a()
	_, _ = hash.Write([]byte(id))
	own, other := listeners[hash.Sum32()%2], listeners[1-hash.Sum32()%2]
	exporter.ScrapeUntil(t, func(s harness.Samples) error {
		var err error
		for key, gauge := range map[string]string{
			"mem_usage": "mem_usage", "mem_rss": "mem_rss", "mem_max_usage": "mem_max_usage", "mem_percent": "mem_percent",
			"cpu_host_usage": "cpu_host_usage", "lo.bytes.sent": "bytes_send",
		} {
			text, _ := own.values.Load(prefix + key)
			value, parseErr := strconv.ParseFloat(fmt.Sprint(text), 64)
			err = errors.Join(err, parseErr, s.Equal(value, gauge, "containerID", id))
		}
		if _, ok := other.values.Load("ERU.my_app.job.guest-example-com._QwErTy.mem_usage"); !ok {
			err = errors.Join(err, errors.New("the other listener has nothing of the second container"))
		}
		return err
	})
	awaitSteps(t, exporter, 3)
	for key := range other.values.Range {
		if strings.HasPrefix(fmt.Sprint(key), prefix) {
			t.Errorf("%s reached both listeners", key)
		}
	}

	deaf := startExporter(t, "--containerd.socket=")
	inguest.AwaitNamed(t, deaf, inguest.Named{ID: id, Appname: "my_app", Entrypoint: "web", Orchestrator: "ERU"}, "labels", "")
}

func TestContainerdNamesAndExits(t *testing.T) {
	t.Parallel()
	harness.Run(t, "systemctl", "start", "containerd")
	rootfs := inguest.UnpackBusybox(t, "/srv/containerd")
	runTask(t, "team", "cache-1", rootfs, "--label nerdctl/name=cache --runc-systemd-cgroup --cgroup system.slice:nerdctl:cache-1")
	exporter := startExporter(t, "--workload.sources=containerd")
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: "cache-1", Appname: "cache", Orchestrator: "containerd"},
		"namespace", "team", "cgroup", "/system.slice/nerdctl-cache-1.scope")

	inguest.Sh(t, `
		! ctr -n team task exec --exec-id probe cache-1 /bin/false </dev/null
		! ctr -n team run --rm --null-io --rootfs `+rootfs+` brief /bin/sh -c 'exit 7'`)
	samples := exporter.ScrapeUntil(t, func(s harness.Samples) error {
		return errors.Join(
			s.Equal(7, "workload_last_exit_code", "appname", "brief", "orchestrator", "containerd"),
			s.Equal(1, "workload_starts_total", "appname", "brief"),
			s.Equal(1, "workload_exits_total", "appname", "brief"))
	})
	harness.Must(t, samples.Absent("workload_last_exit_code", "appname", "cache"))
}
