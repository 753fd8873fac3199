package otlp

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-kit/log"
)

func writePEM(t *testing.T, kind string, der []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRequestOverMutualTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.URL.Path != "/v1/metrics" || r.Header.Get("X-Key") != "a b" ||
			r.Header.Get("Content-Type") != "application/x-protobuf" || r.Header.Get("Content-Encoding") != "gzip" {
			t.Errorf("got %s %s %v", r.Method, r.URL, r.Header)
		}
		plain, err := gzip.NewReader(r.Body)
		if err != nil {
			t.Error(err)
			return
		}
		if body, err := io.ReadAll(plain); err != nil || len(decode(t, body)) != 4 {
			t.Errorf("want the node and three workloads in one request: %v", err)
		}
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificate := writePEM(t, "CERTIFICATE", server.Certificate().Raw)
	env := []string{
		general + "CERTIFICATE=" + certificate,
		general + "ENDPOINT=" + server.URL, general + "HEADERS=x-key=a%20b", general + "COMPRESSION=gzip",
		general + "CLIENT_CERTIFICATE=" + certificate, general + "CLIENT_KEY=" + writePEM(t, "PRIVATE KEY", key),
	}
	for name, env := range map[string][]string{"whole": env, "server not trusted": env[1:], "no client certificate": env[:4]} {
		config := newConfig(t, env...)
		config.workloads = true
		body, err := newEncoder(config).encode(intervalOf(busyNode(3, 1)), window{}, 0)
		if err != nil {
			t.Fatal(err)
		}
		c := newClient(config, log.NewNopLogger())
		if got := c.post(t.Context(), body); (got.err == nil) != (name == "whole") {
			t.Errorf("%s: got %v", name, got.err)
		}
		c.close()
	}
}

func TestRedirectIsNoSuccess(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/login" {
			http.Redirect(w, r, "/login", http.StatusFound)
		}
	}))
	defer server.Close()
	c := newClient(newConfig(t, general+"ENDPOINT="+server.URL), log.NewNopLogger())
	defer c.close()
	if got := c.post(t.Context(), nil); got.err == nil || got.retry {
		t.Errorf("got %+v", got)
	}
}
