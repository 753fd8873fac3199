// Package crowd is many clients of one exporter at once, for the tests of overload on the host and in the guest.
package crowd

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// Outcomes counts what became of requests.
type Outcomes map[string]int

// Refused is the outcome of a request that got 503.
const Refused = "503"

// Whole is the outcome of a reply with the status 200 that came to its end, and has the marker that many times.
func Whole(markers int) string { return fmt.Sprintf("200 with %d markers", markers) }

// Expect returns an error unless some replies were whole, and all others refused.
func (o Outcomes) Expect(markers int) error {
	for outcome := range o {
		if outcome != Refused && outcome != Whole(markers) {
			return fmt.Errorf("want each reply to be %s or %s, got %v", Whole(markers), Refused, o)
		}
	}
	if o[Whole(markers)] == 0 {
		return fmt.Errorf("no reply got through: %v", o)
	}
	return nil
}

// Scrape has each client ask for the URL a number of times, over a connection of its own that it keeps alive.
func Scrape(url, marker string, clients, times int) Outcomes {
	var mu sync.Mutex
	var running sync.WaitGroup
	outcomes := Outcomes{}
	for range clients {
		running.Go(func() {
			client := &http.Client{Timeout: harness.WaitLimit, Transport: &http.Transport{}}
			defer client.CloseIdleConnections()
			for range times {
				outcome := scrape(client, url, marker)
				mu.Lock()
				outcomes[outcome]++
				mu.Unlock()
			}
		})
	}
	running.Wait()
	return outcomes
}

func scrape(client *http.Client, url, marker string) string {
	reply, err := client.Get(url)
	if err != nil {
		return "no reply"
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	switch {
	case err != nil:
		return "cut short"
	case reply.StatusCode != http.StatusOK:
		return fmt.Sprint(reply.StatusCode)
	}
	return Whole(bytes.Count(body, []byte(marker)))
}

// Stall has each client ask for the path, and then read nothing until the test ends.
func Stall(tb testing.TB, address, path string, clients int) {
	tb.Helper()
	for range clients {
		conn, err := net.Dial("tcp", address)
		harness.Must(tb, err)
		tb.Cleanup(func() { _ = conn.Close() })
		_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: node\r\n\r\n", path)
		harness.Must(tb, err)
	}
}
