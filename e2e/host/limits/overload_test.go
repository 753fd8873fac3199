package limits_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/crowd"
	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// These tests take every core, so they run alone.

func TestClientsCostAStepNoDescriptor(t *testing.T) {
	const workloads = 100
	n := harness.NewNode(t)
	for i := range workloads {
		n.AddUnit(fmt.Sprint("unit", i), 7, 10)
	}
	for _, descriptors := range []int{64, 256} {
		e := harness.StartExporterWith(t, harness.Options{
			Args: append(n.Flags(), "--metrics.step=1s"), Wrapper: []string{"prlimit", fmt.Sprint("--nofile=", descriptors)},
		})
		for range 500 {
			dial(t, capped{e}) // These say nothing.
		}
		// The crowd lasts for several steps.
		for start := time.Now(); time.Since(start) < 4*time.Second && !t.Failed(); {
			check(t, crowd.Scrape(e.URL("/metrics"), "\nmem_usage{", 120, 3).Expect(workloads))
		}
		check(t, harness.Near("failed reads", e.Scrape(t).Select("workload_exporter_read_errors_total").Sum(), 0, 0))
		if strings.Contains(e.Log(), "too many open files") {
			t.Errorf("with %d descriptors, the exporter ran out of them", descriptors)
		}
		harness.Must(t, e.Stop())
	}
}

// oneUser has bcrypt's hash of "right", at the cost that the manual advises.
const oneUser = "basic_auth_users: {prometheus: $2a$10$VE7ZS0ey5RlPTcAMqj1IWOCnQ6BlDNuEMMy6ecFdtUocyIxTF1jrK}\n"

// statusWith returns 0 if there is no reply. It sends no password if that is empty.
func statusWith(ctx context.Context, url, password string) int {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0
	}
	request.Close = true
	if password != "" {
		request.SetBasicAuth("prometheus", password)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

func TestTheRightPasswordGetsInAfterAFloodOfWrongOnes(t *testing.T) {
	n := newNode(t)
	n.Write("web.yml", oneUser)
	e := n.Serve("--web.config.file=" + n.Path("web.yml"))
	url := e.URL("/metrics")
	// The unit of time is one check, so that a slow machine changes nothing.
	start := time.Now()
	statusWith(t.Context(), url, "wrong")
	oneCheck := time.Since(start)

	flood, end := context.WithTimeout(t.Context(), 4*time.Second)
	defer end()
	var clients sync.WaitGroup
	for client := range 200 {
		clients.Go(func() {
			for try := 0; flood.Err() == nil; try++ {
				statusWith(flood, url, fmt.Sprint("wrong", client, "-", try))
			}
		})
	}
	clients.Wait()

	start = time.Now()
	status := statusWith(t.Context(), url, "right")
	took := time.Since(start)
	t.Logf("one check takes %v, and the right password got in after %v", oneCheck, took)
	if status != http.StatusOK || took > 30*oneCheck {
		t.Errorf("got status %d after the time of %d checks", status, took/oneCheck)
	}
	s := harness.Endpoint{Address: "prometheus:right@" + e.Address}.Scrape(t)
	check(t, s.Equal(0, "workload_exporter_step_overruns_total"))
}

func TestAccessStaysClosedWhileTheWebConfigIsRewritten(t *testing.T) {
	n := newNode(t)
	n.Write("web.yml", oneUser)
	e := n.Serve("--web.config.file=" + n.Path("web.yml"))
	rewriting, stop := context.WithCancel(t.Context())
	var rewriter sync.WaitGroup
	rewriter.Go(func() {
		for rewriting.Err() == nil {
			n.Write("web.yml", oneUser)
			time.Sleep(100 * time.Microsecond)
		}
	})
	for range 1000 {
		if status := statusWith(t.Context(), e.URL("/metrics"), ""); status != http.StatusUnauthorized && status != http.StatusServiceUnavailable {
			t.Errorf("a stranger got %d", status)
		}
	}
	stop()
	rewriter.Wait()

	for _, cut := range []string{"", "basic_auth_users:\n"} {
		n.Write("web.yml", cut)
		if status := statusWith(t.Context(), e.URL("/metrics"), ""); status != http.StatusServiceUnavailable {
			t.Errorf("%q: a stranger got %d", cut, status)
		}
	}
	awaitLog(t, e, "it no longer asks for a password")
	n.Write("web.yml", oneUser)
	harness.Endpoint{Address: "prometheus:right@" + e.Address}.Get(t, "/-/healthy")
}

func TestAWebConfigThatProtectsNothingIsReported(t *testing.T) {
	for _, open := range []string{"{}", "basic_auth_users:\n"} {
		n := newNode(t)
		n.Write("web.yml", open)
		flag := "--web.config.file=" + n.Path("web.yml")
		awaitLog(t, n.Serve(flag), `msg="The web config keeps nobody out"`)

		report, err := harness.Command(t, append(n.Flags(), "check", flag)...).Output()
		harness.Must(t, err)
		for _, want := range []string{"anyone can read every route, over plain HTTP", "Gap in access: " + n.Path("web.yml")} {
			if !strings.Contains(string(report), want) {
				t.Errorf("check does not say %q:\n%s", want, report)
			}
		}
	}
}

func awaitLog(t *testing.T, e *harness.Exporter, text string) {
	t.Helper()
	harness.Within(t, 10*time.Second, func() error {
		if !strings.Contains(e.Log(), text) {
			return fmt.Errorf("the log lacks %s", text)
		}
		return nil
	})
}
