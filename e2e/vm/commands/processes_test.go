//go:build guest

// Package commands checks /processes, why and top, with the exporter and the commands run as nobody.
package commands

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// secret is on the command line of what the tests start.
const secret = "hunter2"

var asNobody = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=keep"}

type exporter struct{ *harness.Exporter }

// start puts wrapper before the change of user.
func start(t *testing.T, wrapper []string, args ...string) exporter {
	t.Helper()
	e := exporter{harness.StartExporterWith(t, harness.Options{Wrapper: slices.Concat(wrapper, asNobody), Args: args})}
	t.Cleanup(func() { expectNoSecret(t, e.Log()) })
	return e
}

func expectNoSecret(t *testing.T, output string) {
	t.Helper()
	if strings.Contains(output, secret) {
		t.Errorf("a command line has leaked: %s", output)
	}
}

// ask runs a command, and returns its output or error with every run of white space as one blank.
func (e exporter) ask(t *testing.T, args ...string) string {
	t.Helper()
	output, _ := exec.Command(asNobody[0], slices.Concat(asNobody[1:], []string{harness.Binary(t)}, args, []string{"--url=" + e.Address})...).CombinedOutput()
	expectNoSecret(t, string(output))
	t.Logf("%s:\n%s", args, output)
	return strings.Join(strings.Fields(string(output)), " ")
}

type process struct {
	PID, Threads int
	Name, State  string
	Cores        float64 `json:"cpu_cores"`
	RSS          float64 `json:"memory_rss_bytes"`
	Started      time.Time
	Gone         bool
}

type processList struct {
	Count     int
	Processes []process
	Reason    string
}

func (e exporter) fetch(t *testing.T, route string, into any) error {
	t.Helper()
	body, err := e.Fetch(route)
	if err != nil {
		return err
	}
	expectNoSecret(t, string(body))
	return json.Unmarshal(body, into)
}

// crowd has 30 idle processes and a spinner, which is the youngest, and whose name is hostile. All have the secret.
const crowd = `for i in $(seq 30); do PASSWORD=` + secret + ` busybox sleep 1000 & done
exec busybox sh -c 'printf "a) R\n\033[2J" >/proc/self/comm; while :; do :; done' ` + secret

const spinnerName = "a) R\n\x1b[2J"

// agreesWithPs compares a spinner, whose quota is a fifth of a core, with what ps says of it.
func agreesWithPs(t *testing.T, p process) error {
	fields := strings.Fields(harness.Run(t, "ps", "-o", "rss=,nlwp=,state=,lstart=", "-p", strconv.Itoa(p.PID)))
	rss, _ := strconv.ParseFloat(fields[0], 64)
	started, err := time.ParseInLocation("Mon Jan 2 15:04:05 2006", strings.Join(fields[3:], " "), time.Local)
	if fields[1] != strconv.Itoa(p.Threads) || fields[2] != "R" || p.State != "running" {
		return fmt.Errorf("ps says %q of %+v", fields, p)
	}
	return errors.Join(err, harness.Near("RSS", p.RSS, rss*1024, 0.02), harness.Between("cores", p.Cores, 0.15, 0.25),
		harness.Between("seconds between the starts", p.Started.Sub(started).Seconds(), -1, 1))
}

func (e exporter) spinnerIsFirst(t *testing.T, query string) error {
	var list processList
	if err := e.fetch(t, "/processes?"+query, &list); err != nil {
		return err
	}
	if list.Count != 31 || list.Processes[0].Name != spinnerName || list.Processes[1].Cores != 0 {
		return fmt.Errorf("%s: %+v", query, list)
	}
	return agreesWithPs(t, list.Processes[0])
}

//guest:full
func TestTheSpinnerComesFirst(t *testing.T) {
	const session = "/user.slice/user-1000.slice/session-9.scope"
	unit := inguest.RunService(t, "crowd", "--property=CPUQuota=20%", "sh", "-c", strings.ReplaceAll(crowd, "$", "$$"))
	container := inguest.RunContainer(t, "crowd", "--cpus=0.2", "--network=none", inguest.Busybox, "sh", "-c", crowd)
	inguest.WriteFile(t, "/tmp/crowd", crowd)
	harness.Start(t, exec.Command("systemd-run", "--quiet", "--scope", "--unit=session-9", "--slice=user-1000.slice", "--property=CPUQuota=20%", "sh", "/tmp/crowd"))
	inguest.Undo(t, "systemctl", "stop", "session-9.scope")

	onHost := start(t, nil, "--metrics.step=2s")
	// As in a container that has the host's /proc.
	inPIDNamespace := start(t, []string{"unshare", "--pid", "--fork", "--kill-child"}, "--metrics.step=2s")
	defer inPIDNamespace.Signal(t, syscall.SIGKILL) // unshare ignores SIGTERM.
	for _, e := range []exporter{onHost, inPIDNamespace} {
		for _, query := range []string{"id=" + unit, "id=" + container, "cgroup=" + url.QueryEscape(session)} {
			harness.Slowly(t, harness.WaitLimit/3, func() error { return e.spinnerIsFirst(t, query) })
			t.Log(query, "agrees with ps")
		}
	}
	for _, name := range []string{unit, container[:8], "user.slice"} {
		if output := onHost.ask(t, "top", name); !strings.Contains(output, `a) R\n\x1b[2J 0.`) {
			t.Errorf("top %s lacks the spinner", name)
		}
	}
}

func TestHiddenProcessesAreExplained(t *testing.T) {
	unit := inguest.RunService(t, "hidden", "sleep", "1000")
	e := start(t, []string{"unshare", "--mount", "sh", "-ec", `mount -t proc -o hidepid=invisible proc /proc; exec "$@"`, "sh"}, "--metrics.step=2s")
	var list processList
	harness.Eventually(t, func() error { return e.fetch(t, "/processes?id="+unit, &list) })
	if len(list.Processes) > 0 || list.Reason == "" || !strings.Contains(e.ask(t, "top", unit), "hidepid") {
		t.Errorf("got %+v", list)
	}
}
