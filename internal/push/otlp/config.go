package otlp

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	defaultInterval = time.Minute
	defaultTimeout  = 10 * time.Second
)

// Config says where to export, how, and what.
type Config struct {
	url       string
	headers   http.Header
	timeout   time.Duration
	gzip      bool
	tls       *tls.Config
	interval  time.Duration
	resource  []pair
	workloads bool
}

// FromEnv reads the standard OTEL_* variables. endpointFlag is a base URL that beats theirs, and workloads adds a
// resource for each workload. The Config is nil when OTLP is off. An error never quotes a header or a URL,
// since both can hold a secret.
func FromEnv(endpointFlag string, workloads bool, getenv func(string) string) (*Config, error) {
	env := environment(getenv)
	endpoint, isBase := setting{"--otlp.endpoint", endpointFlag}, true
	if endpointFlag == "" {
		endpoint = env.exporter("ENDPOINT")
		isBase = endpoint.name == "OTEL_EXPORTER_OTLP_ENDPOINT"
	}
	if endpoint.value == "" {
		return nil, nil
	}
	if on, err := env.enabled(); !on {
		return nil, err
	}

	c := &Config{workloads: workloads}
	var errs [8]error
	var compression string
	c.url, errs[0] = endpoint.url(isBase)
	_, errs[1] = env.exporter("PROTOCOL").oneOf("http/protobuf")
	c.headers, errs[2] = env.exporter("HEADERS").headers()
	c.timeout, errs[3] = env.exporter("TIMEOUT").milliseconds(defaultTimeout)
	compression, errs[4] = env.exporter("COMPRESSION").oneOf("none", "gzip")
	c.tls, errs[5] = env.tls()
	c.interval, errs[6] = env.get("OTEL_METRIC_EXPORT_INTERVAL").milliseconds(defaultInterval)
	c.resource, errs[7] = env.get("OTEL_RESOURCE_ATTRIBUTES").pairs()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	c.gzip = compression == "gzip"
	if name := env.get("OTEL_SERVICE_NAME").value; name != "" {
		c.resource = append(c.resource, pair{"service.name", name})
	}
	return c, nil
}

// Signals are what the sampler must read for the exports.
func (c *Config) Signals() []workload.Signal {
	signals := []workload.Signal{workload.NodeSignal, workload.InfoSignal, workload.CPUSignal, workload.MemorySignal}
	if c.workloads {
		signals = append(signals, workload.NetworkSignal, workload.IOSignal)
	}
	return signals
}

type environment func(string) string

func (env environment) get(name string) setting {
	return setting{name, strings.TrimSpace(env(name))}
}

// exporter returns an option of the OTLP exporter. The variable for metrics beats the one for all signals.
func (env environment) exporter(option string) setting {
	if s := env.get("OTEL_EXPORTER_OTLP_METRICS_" + option); s.value != "" {
		return s
	}
	return env.get("OTEL_EXPORTER_OTLP_" + option)
}

func (env environment) enabled() (bool, error) {
	disabled, err := env.get("OTEL_SDK_DISABLED").oneOf("false", "true")
	if err != nil || disabled == "true" {
		return false, err
	}
	exporters := env.get("OTEL_METRICS_EXPORTER")
	for name := range strings.SplitSeq(exporters.value, ",") {
		if strings.EqualFold(strings.TrimSpace(name), "otlp") {
			return true, nil
		}
	}
	exporter, err := exporters.oneOf("otlp", "none")
	return exporter == "otlp", err
}

func (env environment) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca := env.exporter("CERTIFICATE"); ca.value != "" {
		pem, err := os.ReadFile(ca.value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", ca.name, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s: %q holds no PEM certificate", ca.name, ca.value)
		}
	}
	cert, key := env.exporter("CLIENT_CERTIFICATE"), env.exporter("CLIENT_KEY")
	if cert.value == "" && key.value == "" {
		return config, nil
	}
	if cert.value == "" || key.value == "" {
		return nil, fmt.Errorf("%s and %s: want both or neither", cert.name, key.name)
	}
	// The error of a missing file would quote the key.
	if strings.Contains(cert.value+key.value, "-----BEGIN") {
		return nil, fmt.Errorf("%s and %s: want the paths of PEM files, not their contents", cert.name, key.name)
	}
	// Read at each handshake, because client certificates are renewed while the exporter runs.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(cert.value, key.value)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", cert.name, key.name, err)
		}
		return &certificate, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

// A setting is a flag or variable. An empty value counts as not set.
type setting struct{ name, value string }

type pair struct{ key, value string }

// oneOf returns the value in lower case. The first of allowed is the default.
func (s setting) oneOf(allowed ...string) (string, error) {
	if s.value == "" {
		return allowed[0], nil
	}
	if value := strings.ToLower(s.value); slices.Contains(allowed, value) {
		return value, nil
	}
	return "", fmt.Errorf("%s: got %q, want %s", s.name, s.value, strings.Join(allowed, " or "))
}

func (s setting) milliseconds(fallback time.Duration) (time.Duration, error) {
	if s.value == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(s.value, 10, 32)
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%s: got %q, want a whole number of milliseconds from 1 to 2147483647", s.name, s.value)
	}
	return time.Duration(n) * time.Millisecond, nil
}

func (s setting) url(isBase bool) (string, error) {
	u, err := url.Parse(s.value)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return "", fmt.Errorf("%s: want an http or https URL, such as http://localhost:4318", s.name)
	}
	if port := u.Port(); port != "" {
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return "", fmt.Errorf("%s: want a port from 1 to 65535", s.name)
		}
	}
	if isBase {
		u = u.JoinPath("v1/metrics")
	}
	return u.String(), nil
}

// pairs reads "key=value,key=value", with percent-encoding.
func (s setting) pairs() ([]pair, error) {
	var pairs []pair
	for entry := range strings.SplitSeq(s.value, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		key, value, found := strings.Cut(entry, "=")
		key, keyErr := url.PathUnescape(strings.TrimSpace(key))
		value, valueErr := url.PathUnescape(strings.TrimSpace(value))
		if !found || key == "" || keyErr != nil || valueErr != nil {
			return nil, fmt.Errorf("%s: entry %d: want key=value, with any %% or comma percent-encoded", s.name, len(pairs)+1)
		}
		pairs = append(pairs, pair{key, value})
	}
	return pairs, nil
}

func (s setting) headers() (http.Header, error) {
	pairs, err := s.pairs()
	headers := http.Header{}
	for i, p := range pairs {
		if !httpguts.ValidHeaderFieldName(p.key) || !httpguts.ValidHeaderFieldValue(p.value) {
			return nil, fmt.Errorf("%s: entry %d: want a name and value that an HTTP header may have", s.name, i+1)
		}
		headers.Add(p.key, p.value)
	}
	return headers, err
}
