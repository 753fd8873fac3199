package golden_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	metrics "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// receiveStatsd returns an address, and a function that gives the lines that were sent to it, sorted.
func receiveStatsd(t *testing.T) (address string, dump func() string) {
	server, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	harness.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	const end = "end"
	var lines []string
	var reading sync.WaitGroup
	reading.Go(func() {
		for datagram := make([]byte, 1<<16); ; {
			size, err := server.Read(datagram)
			if err != nil || string(datagram[:size]) == end {
				return
			}
			lines = append(lines, strings.Split(string(datagram[:size]), "\n")...)
		}
	})
	return server.LocalAddr().String(), func() string {
		// This queues behind all that has arrived.
		_, err := server.WriteTo([]byte(end), server.LocalAddr())
		harness.Must(t, err)
		reading.Wait()
		slices.Sort(lines)
		return strings.Join(lines, "\n") + "\n"
	}
}

// receiveOTLP returns a URL, and a function that gives what was exported to it as JSON, with a line for each
// resource and each metric.
func receiveOTLP(t *testing.T) (url string, dump func() string) {
	var bodies bytes.Buffer
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&bodies, r.Body) }))
	t.Cleanup(server.Close)
	return server.URL, func() string {
		server.Close()
		var export metrics.ExportMetricsServiceRequest
		harness.Must(t, proto.Unmarshal(bodies.Bytes(), &export))
		var out bytes.Buffer
		line := func(indent string, message proto.Message) {
			text, err := protojson.Marshal(message)
			harness.Must(t, err)
			out.WriteString(indent)
			harness.Must(t, json.Compact(&out, text)) // protojson varies its spaces on purpose.
			out.WriteString("\n")
		}
		for _, resource := range export.GetResourceMetrics() {
			line("", resource.GetResource())
			for _, scope := range resource.GetScopeMetrics() {
				line("  ", scope.GetScope())
				for _, metric := range scope.GetMetrics() {
					line("    ", metric)
				}
			}
		}
		return out.String()
	}
}
