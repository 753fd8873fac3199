package manual_test

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// demoCycle is how long the demo may take to play all of its roles, with room for a starved machine.
const demoCycle = 3 * time.Minute

func TestQueriesAndCommandsWorkOnTheDemo(t *testing.T) {
	pages, address := readManual(t), harness.FreeAddress(t)
	// Prometheus goes first, to see the lifecycle counters at zero.
	prometheus := harness.StartPrometheus(t, harness.ScrapeConfig(address))
	prometheus.AwaitQuery(t, "up")
	harness.StartExporterWith(t, harness.Options{Address: address, Args: []string{
		"--demo", "--metrics.step=1s", "--collector.lifecycle.hold=5s", "--collector.cadvisor", "--collector.descriptors",
		"--collector.disk", "--collector.histograms", "--collector.tcp",
	}})

	t.Run("queries", func(t *testing.T) {
		t.Parallel()
		awaitResults(t, prometheus, pages.blocks(t, "promql"))
	})
	t.Run("commands", func(t *testing.T) {
		t.Parallel()
		for _, b := range pages.blocks(t, "sh") {
			if b.mark != "" {
				continue
			}
			t.Run(b.place, func(t *testing.T) {
				shell := newShell(t, pages, address)
				for _, command := range b.commands() {
					shell.run(t, command)
				}
			})
		}
	})
}

// awaitResults asks all queries by turns, since some have a result only for moments of the demo's cycle.
func awaitResults(t *testing.T, prometheus *harness.Prometheus, blocks []block) {
	pending, metricName := map[string]string{}, regexp.MustCompile(`\b(workload|container|machine)_\w+`)
	for _, b := range blocks {
		for query := range strings.SplitSeq(strings.TrimSpace(b.code), "\n\n") {
			pending[query] = b.place
			// Beside "or" or "unless", a wrong name would not empty the result.
			for _, name := range metricName.FindAllString(query, -1) {
				pending[name] = b.place
			}
		}
	}
	harness.Within(t, demoCycle, func() (err error) {
		maps.DeleteFunc(pending, func(query, _ string) bool { return len(prometheus.Query(t, query)) > 0 })
		for query, place := range pending {
			err = errors.Join(err, fmt.Errorf("%s: %s gives nothing", place, query))
		}
		return err
	})
}

// prelude points every client at the demo, and makes it fail when it gets no answer.
const prelude = `set -euo pipefail
curl() { command curl --fail --show-error --noproxy '*' --connect-to "::$DEMO" "$@"; }
jq() { command jq --exit-status "$@"; }
workload_exporter() {
  case $1 in
    token | help | --help | --version) "$BINARY" "$@" ;;
    check) "$BINARY" "$@" --demo --path.rootfs=. ;;
    *) "$BINARY" "$@" --url="http://$DEMO" ;;
  esac
}
`

var (
	// tools are all that a command may call. With sudo or docker, it needs a test in the guest.
	tools = []string{"cat", "curl", "grep", "head", "jq", "openssl", "sort"}

	serving     = regexp.MustCompile(`^(\w+=\S+\s+)*workload_exporter($|\s+--\w+\.|\s+--demo|\s+--no-)`)
	asksTheDemo = regexp.MustCompile(`^(curl|workload_exporter (why|top))\b`)
	hostAndPort = regexp.MustCompile(`[\w.-]+:\d{4,5}\b`)
	listenFlag  = regexp.MustCompile(`--web\.listen-address=\S+`)
)

// A shell runs the commands of one block, in a folder of their own.
type shell struct {
	dir string
	env []string
	// statsd and receiver stand in for the servers that the examples push to.
	statsd, receiver string
}

func newShell(t *testing.T, pages manual, demo string) shell {
	t.Helper()
	bin := t.TempDir()
	for _, tool := range tools {
		path, err := exec.LookPath(tool)
		harness.Must(t, err)
		harness.Must(t, os.Symlink(path, filepath.Join(bin, tool)))
	}
	statsd, err := net.ListenPacket("udp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { _ = statsd.Close() })
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)

	s := shell{dir: t.TempDir(), statsd: statsd.LocalAddr().String(), receiver: receiver.Listener.Addr().String()}
	s.env = []string{"PATH=" + bin, "TMPDIR=" + t.TempDir(), "BINARY=" + harness.Binary(t), "DEMO=" + demo}
	for _, b := range pages["docs/from-eru.md"].blocks {
		if b.language == "yaml" {
			harness.Must(t, os.WriteFile(filepath.Join(s.dir, "agent.yaml"), []byte(s.localize(b.code)), 0o600))
		}
	}
	return s
}

// localize replaces the examples' addresses and files by the test's own.
func (s shell) localize(text string) string {
	return hostAndPort.ReplaceAllStringFunc(strings.ReplaceAll(text, "/etc/eru/", ""), func(address string) string {
		if strings.HasSuffix(address, ":8125") {
			return s.statsd
		}
		return s.receiver
	})
}

func (s shell) bash(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s shell) run(t *testing.T, command string) {
	t.Helper()
	attempt := func() error {
		output, err := s.bash(prelude + s.localize(command)).CombinedOutput()
		if err == nil && len(output) == 0 && !strings.Contains(command, " > ") {
			err = errors.New("it prints nothing")
		}
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, output)
		}
		return nil
	}
	switch {
	case serving.MatchString(command):
		s.serve(t, command)
	case asksTheDemo.MatchString(command):
		// What it asks about, such as an incident, may be yet to happen.
		harness.Within(t, demoCycle, attempt)
	default:
		harness.Must(t, attempt())
	}
}

// serve starts an exporter on a simulated node. It must get ready with no warning, and end well.
func (s shell) serve(t *testing.T, command string) {
	t.Helper()
	endpoint := harness.Endpoint{Address: harness.FreeAddress(t)}
	command = listenFlag.ReplaceAllString(s.localize(command), "--web.listen-address="+endpoint.Address)
	if !listenFlag.MatchString(command) {
		command += " --web.listen-address=" + endpoint.Address
	}
	if !strings.Contains(command, " --demo") {
		command += " --demo"
	}
	exporter := harness.Start(t, s.bash(`workload_exporter() { exec "$BINARY" "$@" --path.rootfs=.; }; `+command))
	exporter.Await(t, func() error {
		_, err := endpoint.Fetch("/-/ready")
		return err
	})
	harness.Must(t, exporter.Stop())
	if strings.Contains(exporter.Log(), "level=warn") {
		t.Errorf("%s gives a warning", command)
	}
}
