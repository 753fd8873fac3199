package limits_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const httpRefusals = "workload_exporter_http_refusals_total"

func dial(t *testing.T, e capped) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", e.Address)
	harness.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// status sends a request, and reads no more of the reply than its first line.
func status(t *testing.T, conn net.Conn, path, header string) (code int) {
	t.Helper()
	go io.WriteString(conn, "GET "+path+" HTTP/1.1\r\nHost: node\r\n"+header+"\r\n") //nolint:errcheck // It may be cut off.
	_, err := fmt.Fscanf(bufio.NewReader(conn), "HTTP/1.1 %d", &code)
	harness.Must(t, err)
	return code
}

func TestScrapersThatDoNotRead(t *testing.T) {
	t.Parallel()
	const workloads, scrapers, allowed = 2000, 200, 40
	for _, path := range []string{"/metrics", "/state"} {
		t.Run(path[1:], func(t *testing.T) {
			n := newNode(t)
			for i := range workloads {
				// The long names make a reply too large for the kernel's buffers.
				name := fmt.Sprint(strings.Repeat("w", 200), i)
				n.AddUnit(name, 7, 10)
				n.Write(harness.CgroupDir+"system.slice/"+name+".service/io.stat", repeat("8:%d rbytes=1 wbytes=1 rios=1 wios=1\n", "", 6))
			}
			e := startCapped(t, n, 512, "--metrics.step=1m")
			conns, codes := make([]net.Conn, scrapers), map[int]int{}
			for i := range conns {
				conns[i] = dial(t, e)
				codes[status(t, conns[i], path, "")]++
			}
			e.Get(t, "/-/healthy")
			for _, conn := range conns {
				_ = conn.Close()
			}
			refused := codes[http.StatusServiceUnavailable]
			if codes[http.StatusOK] < allowed || refused == 0 || codes[http.StatusOK]+refused != scrapers {
				t.Errorf("the replies were %v", codes)
			}
			e.report(t, e.until(t, func(s harness.Samples) error {
				return s.Between(float64(refused), 1e9, httpRefusals, "limit", "requests")
			}))
		})
	}
}

func TestSilentConnections(t *testing.T) {
	t.Parallel()
	e := startCapped(t, newNode(t), usualMiB)
	for range 900 {
		_, _ = io.WriteString(dial(t, e), "GET / HTTP/1.1\r\nCookie: "+strings.Repeat("x", 30<<10))
	}
	e.report(t, e.until(t, func(s harness.Samples) error { return s.Between(1, 900, httpRefusals, "limit", "connections") }))
}

func TestHeaders(t *testing.T) {
	t.Parallel()
	e := startCapped(t, newNode(t), usualMiB)
	if code := status(t, dial(t, e), "/metrics", "Cookie: "+strings.Repeat("x", usualMiB<<20)+"\r\n"); code != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("got status %d", code)
	}
}
