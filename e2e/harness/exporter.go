package harness

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// LastStep is the gauge that tells one snapshot from the next.
const LastStep = "workload_exporter_last_step_timestamp_seconds"

// Root returns the top of the checkout. The guest has none.
func Root(tb testing.TB) string {
	tb.Helper()
	root, err := findRoot()
	Must(tb, err)
	return root
}

var findRoot = sync.OnceValues(func() (string, error) {
	goMod, err := Output("go", "env", "GOMOD")
	return filepath.Dir(filepath.Dir(goMod)), err
})

// Binary returns the exporter's path: $E2E_BINARY, or else what `make build` leaves.
func Binary(tb testing.TB) string {
	tb.Helper()
	if path := os.Getenv("E2E_BINARY"); path != "" {
		return path
	}
	root := Root(tb)
	Must(tb, build())
	return filepath.Join(root, "workload_exporter")
}

var build = sync.OnceValue(func() error {
	root, err := findRoot()
	if err == nil {
		_, err = Output("make", "-C", root, "build")
	}
	return err
})

// Command returns the exporter's command line, with none of the developer's own settings in its environment.
// Outside the guest it adds an empty --path.rootfs unless one is given, so that no test meets a real daemon.
func Command(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	hasRootFS := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--path.rootfs") })
	if !InGuest() && !hasRootFS {
		args = append(slices.Clone(args), "--path.rootfs="+tb.TempDir())
	}
	cmd := exec.Command(Binary(tb), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "ERU_") || strings.HasPrefix(variable, "OTEL_") ||
			strings.HasPrefix(variable, "AGENT_IN_DOCKER=")
	})
	return cmd
}

// Options are the less common ways to start the exporter.
type Options struct {
	Args []string
	// Env has variables to add, as KEY=value.
	Env []string
	// Wrapper goes before the binary, as in {"prlimit", "--nofile=256"}.
	Wrapper []string
	// Address is where to listen. Empty: a free port.
	Address string
}

// An Exporter is a running workload_exporter.
type Exporter struct {
	*Process
	Endpoint
}

// StartExporter starts the exporter on a free port, and waits for its first snapshot.
func StartExporter(tb testing.TB, args ...string) *Exporter {
	tb.Helper()
	return StartExporterWith(tb, Options{Args: args})
}

// StartExporterWith is StartExporter with options. With a --web.config.file it waits only for the port to open.
func StartExporterWith(tb testing.TB, options Options) *Exporter {
	tb.Helper()
	address := cmp.Or(options.Address, FreeAddress(tb))
	cmd := Command(tb, append(slices.Clone(options.Args), "--web.listen-address="+address)...)
	env := append(cmd.Environ(), options.Env...)
	if len(options.Wrapper) > 0 {
		cmd = exec.Command(options.Wrapper[0], slices.Concat(options.Wrapper[1:], cmd.Args)...)
	}
	cmd.Env = env
	e := &Exporter{Process: Start(tb, cmd), Endpoint: Endpoint{Address: address}}
	// The exporter outlives a panic in a source, so a test could pass over one.
	tb.Cleanup(func() {
		for line := range strings.Lines(e.Log()) {
			if strings.Contains(line, " panicked") {
				tb.Errorf("the exporter has logged a panic: %s", line)
			}
		}
	})
	e.AwaitListening(tb, address)
	if !strings.Contains(strings.Join(options.Args, " "), "--web.config.file") {
		e.Await(tb, func() error {
			_, err := e.Fetch("/-/ready")
			return err
		})
	}
	return e
}

// An Endpoint is a plain HTTP server on loopback, such as an exporter that a container or a unit runs.
type Endpoint struct {
	// Address is host:port.
	Address string
}

// URL returns the address of a route.
func (e Endpoint) URL(path string) string { return "http://" + e.Address + path }

// Fetch returns the body of a route. Any status but 200 is an error.
func (e Endpoint) Fetch(path string) ([]byte, error) {
	client := http.Client{Timeout: WaitLimit}
	reply, err := client.Get(e.URL(path))
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", path, reply.Status, body)
	}
	return body, err
}

// Get is Fetch for a request that must succeed.
func (e Endpoint) Get(tb testing.TB, path string) []byte {
	tb.Helper()
	body, err := e.Fetch(path)
	Must(tb, err)
	return body
}

// TryScrape returns the series of /metrics, narrowed to the given collectors if there are any.
func (e Endpoint) TryScrape(collectors ...string) (Samples, error) {
	path := "/metrics"
	if len(collectors) > 0 {
		path += "?collect[]=" + strings.Join(collectors, "&collect[]=")
	}
	body, err := e.Fetch(path)
	if err != nil {
		return nil, err
	}
	return Parse(body)
}

// Scrape is TryScrape for a scrape that must succeed.
func (e Endpoint) Scrape(tb testing.TB, collectors ...string) Samples {
	tb.Helper()
	samples, err := e.TryScrape(collectors...)
	Must(tb, err)
	return samples
}

// ScrapeUntil scrapes until check returns nil, and returns the scrape that it passed.
func (e Endpoint) ScrapeUntil(tb testing.TB, check func(Samples) error, collectors ...string) Samples {
	tb.Helper()
	var samples Samples
	Eventually(tb, func() error {
		tb.Helper()
		samples = e.Scrape(tb, collectors...)
		return check(samples)
	})
	return samples
}

// AwaitScrape is ScrapeUntil for an exporter that a unit or a container runs: it may not listen yet, and its steps
// may be long.
func (e Endpoint) AwaitScrape(tb testing.TB, limit time.Duration, check func(Samples) error) Samples {
	tb.Helper()
	var samples Samples
	Slowly(tb, limit, func() (err error) {
		if samples, err = e.TryScrape(); err != nil {
			return err
		}
		return check(samples)
	})
	return samples
}

// AwaitSeries scrapes until exactly one series matches as in Samples.Select, and returns it.
func (e Endpoint) AwaitSeries(tb testing.TB, name string, labels ...string) Sample {
	tb.Helper()
	samples := e.ScrapeUntil(tb, func(s Samples) error {
		_, err := s.Find(name, labels...)
		return err
	})
	return samples.Select(name, labels...)[0]
}
