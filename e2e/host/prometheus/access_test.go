// Package prometheus_test has a real Prometheus scrape the exporter.
package prometheus_test

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const (
	password = "correct horse"
	// passwordHash is bcrypt's, at its lowest cost.
	passwordHash = "$2a$04$ZYz/Xghi4vFYVYdvlJrRpecLRAYV7dv0Qa5AZ.xo./3kpgNcFVWya"
)

func startDemo(t *testing.T, args ...string) *harness.Exporter {
	t.Helper()
	return harness.StartExporter(t, append(args, "--demo", "--metrics.step=1s")...)
}

// ask returns the status of a request. Each header is "Name: value".
func ask(t *testing.T, security *tls.Config, url string, headers ...string) (int, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	harness.Must(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	client := http.Client{Timeout: harness.WaitLimit, Transport: &http.Transport{TLSClientConfig: security, DisableKeepAlives: true}}
	reply, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	return reply.StatusCode, reply.Body.Close()
}

func expectStatus(t *testing.T, want int, security *tls.Config, url string, headers ...string) {
	t.Helper()
	if got, err := ask(t, security, url, headers...); got != want {
		t.Errorf("%s %q: got %d, %v, want %d", url, headers, got, err, want)
	}
}

func expectWorkloads(t *testing.T, prometheus *harness.Prometheus) {
	t.Helper()
	busiest := prometheus.AwaitQuery(t, `max(cpu_host_usage{orchestrator="demo"}) > 0`)
	harness.Must(t, harness.Between("the largest cpu_host_usage", busiest[0].Value, 0.01, 1))
}

func TestTLSWithBasicAuth(t *testing.T) {
	t.Parallel()
	server := newIdentity(t, "server")
	exporter := startDemo(t, "--web.config.file="+writeFile(t, "web.yml", fmt.Sprintf(
		"tls_server_config: {cert_file: %q, key_file: %q}\nbasic_auth_users: {prometheus: %q}", server.certFile, server.keyFile, passwordHash)))
	expectWorkloads(t, harness.StartPrometheus(t, harness.ScrapeConfig(exporter.Address, "scheme: https",
		fmt.Sprintf("tls_config: {ca_file: %q}", server.certFile), fmt.Sprintf("basic_auth: {username: prometheus, password: %q}", password))))

	basic := func(password string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("prometheus:"+password))
	}
	for _, path := range []string{"/metrics", "/state", "/imetrics/varz:get"} {
		url := "https://" + exporter.Address + path
		expectStatus(t, http.StatusOK, server.trustedBy(nil), url, basic(password))
		expectStatus(t, http.StatusUnauthorized, server.trustedBy(nil), url, basic("wrong"))
		expectStatus(t, http.StatusUnauthorized, server.trustedBy(nil), url)
	}
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	server, scraper, stranger := newIdentity(t, "server"), newIdentity(t, "scraper"), newIdentity(t, "stranger")
	exporter := startDemo(t, "--web.config.file="+writeFile(t, "web.yml", fmt.Sprintf(
		"tls_server_config: {cert_file: %q, key_file: %q, client_auth_type: RequireAndVerifyClientCert, client_ca_file: %q}",
		server.certFile, server.keyFile, scraper.certFile)))
	expectWorkloads(t, harness.StartPrometheus(t, harness.ScrapeConfig(exporter.Address, "scheme: https",
		fmt.Sprintf("tls_config: {ca_file: %q, cert_file: %q, key_file: %q}", server.certFile, scraper.certFile, scraper.keyFile))))

	url := "https://" + exporter.Address + "/metrics"
	expectStatus(t, http.StatusOK, server.trustedBy(&scraper), url)
	for name, client := range map[string]*identity{"no certificate": nil, "a stranger's": &stranger} {
		if status, err := ask(t, server.trustedBy(client), url); err == nil {
			t.Errorf("%s got as far as status %d", name, status)
		}
	}
}

func TestBearerToken(t *testing.T) {
	t.Parallel()
	const secret = "a secret of more than thirty-two bytes"
	key := "--web.jwt.key-file=" + writeFile(t, "key", secret+"\n")
	issue := func(audience string) string {
		token, err := harness.Command(t, "token", key, "--web.jwt.audience="+audience, "--lifetime=1h").Output()
		harness.Must(t, err)
		return string(token)
	}
	token := issue("nodes")
	exporter := startDemo(t, key, "--web.jwt.audience=nodes", "--log.level=debug")
	expectWorkloads(t, harness.StartPrometheus(t, harness.ScrapeConfig(exporter.Address,
		fmt.Sprintf("authorization: {credentials_file: %q}", writeFile(t, "token", token)))))

	expectStatus(t, http.StatusUnauthorized, nil, exporter.URL("/metrics"))
	expectStatus(t, http.StatusUnauthorized, nil, exporter.URL("/metrics"), "Authorization: Bearer "+strings.TrimSpace(issue("billing")))
	harness.Must(t, exporter.Stop())
	header, _, _ := strings.Cut(token, ".")
	if log := exporter.Log(); strings.Contains(log, secret) || strings.Contains(log, header) {
		t.Error("the log has the secret or a token")
	}
}
