//go:build guest

package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestCheckOnTheHostOpensNoPortAndSendsNothing(t *testing.T) {
	inguest.RunContainer(t, "checked", inguest.Busybox, "sleep", "1000")
	trace := t.TempDir() + "/trace"
	inguest.ExpectCheck(t, []string{
		"strace", "--follow-forks", "--seccomp-bpf", "--trace=bind,listen,connect,sendto,sendmsg", "--output=" + trace,
		harness.Binary(t), "check", "--metrics.transfers=127.0.0.1:8125", "--otlp.endpoint=http://127.0.0.1:4318",
	}, 0, "v2 in /sys/fs/cgroup\n", "PSI          on", "processes    visible", "container: ", "systemd ")

	// Its questions to Docker show that the trace works.
	if calls := inguest.ReadFile(t, trace); !strings.Contains(calls, "docker.sock") || strings.Contains(calls, "AF_INET") || strings.Contains(calls, "listen(") {
		t.Errorf("want calls on Unix sockets only, got\n%s", calls)
	}
}

//guest:full
func TestCheckInAContainerNamesTheMissingMount(t *testing.T) {
	const procMount, cgroupMount = "/proc:/hostProc:ro", "/sys/fs/cgroup:/sys/fs/cgroup:ro"
	inguest.StartDocker(t)
	with := func(options ...string) []string {
		return slices.Concat(
			[]string{"docker", "run", "--rm", "--cap-drop=ALL", "--read-only", "--user=65534", "-v", harness.Binary(t) + ":/exporter:ro"},
			options, []string{inguest.Busybox, "/exporter", "check"})
	}
	inguest.ExpectCheck(t, with("-v", cgroupMount), 0, "processes    hidden in /proc", "-v "+procMount)
	inguest.ExpectCheck(t, with("-v", procMount), 1, "own container", "-v "+cgroupMount)
	inguest.ExpectCheck(t, with("-v", procMount, "-v", cgroupMount), 0,
		"processes    visible in /hostProc", "--uts=host", "mount /run/docker.sock")
}
