//go:build guest

package core

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

var asNobody = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}

func TestAProcessNearItsDescriptorLimitShows(t *testing.T) {
	t.Parallel()
	// The first sleep has the three standard descriptors, and the child that ends stays a zombie.
	unit := inguest.RunService(t, "hoarder", "--property=LimitNOFILE=1024:4096", "bash", "-c",
		`sleep 1000 & for fd in {3..899}; do eval "exec $$fd</dev/null"; done; sleep 1 & exec sleep 1000`)
	counted := func(s snapshot) error {
		return errors.Join(s.Equal(2, "workload_processes", id, unit),
			s.Equal(903, "workload_open_files", id, unit), s.Equal(900.0/1024, "workload_open_files_ratio", id, unit))
	}
	// This one stands for an exporter in a container, to which cgroup.procs lists only zeros.
	watchUnder(t, []string{"unshare", "--pid", "--kill-child"}, "hoarder", "--collector.descriptors").until(t, counted)

	unprivileged := watchUnder(t, asNobody, "hoarder", "--collector.descriptors")
	if !strings.HasPrefix(harness.Run(t, "uname", "-r"), "6.1.") {
		unprivileged.until(t, counted)
		return
	}
	s := unprivileged.until(t, func(s snapshot) error { return s.Equal(2, "workload_processes", id, unit) })
	check(t, s.Absent("workload_open_files"), s.Absent("workload_open_files_ratio"))
	if log := unprivileged.Log(); !strings.Contains(log, "Linux 6.2") {
		t.Errorf("the log does not name the cure:\n%s", log)
	}
}

// socketsInEveryState fills a listener's queue last, so that further attempts are dropped and sent again.
const socketsInEveryState = `
import socket, time
kept = []
def listen(family, host, backlog):
    kept.append(socket.create_server((host, 0), family=family, backlog=backlog))
    return kept[-1]
def connect(server):
    pair = socket.create_connection(server.getsockname()[:2]), server.accept()[0]
    kept.extend(pair)
    return pair
for server in listen(socket.AF_INET, "127.0.0.1", 9), listen(socket.AF_INET6, "::1", 9):
    for _ in range(20): connect(server)
    for _ in range(3): connect(server)[0].close()
    for end in connect(server): end.close()
full = listen(socket.AF_INET, "127.0.0.1", 0)
for _ in range(4):
    kept.append(socket.socket())
    kept[-1].setblocking(False)
    kept[-1].connect_ex(full.getsockname())
time.sleep(1000)`

func TestConnectionsAgreeWithSS(t *testing.T) {
	t.Parallel()
	unit := inguest.RunService(t, "talker", "--property=PrivateNetwork=yes", "python3", "-c", socketsInEveryState)
	inside := func(command ...string) string {
		return harness.Run(t, "nsenter", append([]string{"--net", fmt.Sprintf("--target=%.0f", show(t, unit, "MainPID"))}, command...)...)
	}
	s := watchUnder(t, asNobody, "talker|dbus", "--collector.tcp").until(t, func(s snapshot) error {
		if err := s.Between(1, 1e3, "workload_tcp_retransmitted_segments_total", id, unit); err != nil {
			return err
		}
		sockets := inside("ss", "--tcp", "--all", "--numeric", "--no-header")
		others := strings.Count(sockets, "\n") + 1
		var errs []error
		for state, word := range map[string]string{"established": "ESTAB", "listen": "LISTEN", "time_wait": "TIME-WAIT", "close_wait": "CLOSE-WAIT"} {
			count := strings.Count(sockets, word)
			others -= count
			errs = append(errs, s.Equal(float64(count), "workload_tcp_connections", id, unit, "state", state))
		}
		counters := strings.Fields(inside("nstat", "--ignore", "--noupdate", "--zeros", "TcpRetransSegs", "TcpExtListenDrops"))
		return errors.Join(append(errs,
			s.Equal(float64(others), "workload_tcp_connections", id, unit, "state", "other"),
			s.Equal(number(t, counters[2]), "workload_tcp_retransmitted_segments_total", id, unit),
			s.Equal(number(t, counters[5]), "workload_tcp_listen_drops_total", id, unit))...)
	})
	t.Log(s.Select("workload_tcp_connections"))
	check(t, s.Equal(82, "workload_tcp_connections", id, unit, "state", "established"), s.Equal(6, "workload_tcp_connections", id, unit, "state", "close_wait"),
		s.Absent("workload_tcp_connections", id, "dbus.service"))
}
