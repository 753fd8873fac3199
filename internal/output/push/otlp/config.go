package otlp

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	defaultInterval = time.Minute
	defaultTimeout  = 10 * time.Second

	temporalityVariable = "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE"
)

// Config says where to export, how, and what.
type Config struct {
	url     string
	headers http.Header
	// timeout is 0 for none.
	timeout   time.Duration
	gzip      bool
	tls       *tls.Config
	interval  time.Duration
	resource  []pair
	workloads bool
	// cumulative says that the receiver takes no deltas.
	cumulative bool
}

// FromEnv reads the standard OTEL_* variables. endpointFlag is a base URL that beats theirs, and workloads adds a
// resource for each workload. The Config is nil when OTLP is off.
//
// The variables alone never stop the exporter: they give warnings. Neither those nor the error quote a header or a
// URL, since both can hold a secret.
func FromEnv(endpointFlag string, workloads bool, getenv func(string) string) (c *Config, warnings []error, err error) {
	env := &environment{getenv: getenv}
	endpoint, isBase := setting{"--otlp.endpoint", endpointFlag}, true
	if endpointFlag == "" {
		endpoint = env.first(option("ENDPOINT")...)
		isBase = endpoint.name == "OTEL_EXPORTER_OTLP_ENDPOINT"
	}
	if endpoint.value == "" || !env.enabled() {
		return nil, env.warnings, nil
	}

	env.oneOf(option("PROTOCOL"), "http/protobuf")
	c = &Config{
		timeout:    env.milliseconds(option("TIMEOUT"), 0, defaultTimeout),
		gzip:       env.oneOf(option("COMPRESSION"), "none", "gzip") == "gzip",
		interval:   env.milliseconds([]string{"OTEL_METRIC_EXPORT_INTERVAL"}, 1, defaultInterval),
		resource:   env.resource(),
		workloads:  workloads,
		cumulative: env.oneOf([]string{temporalityVariable}, "delta", "cumulative", "lowmemory") == "cumulative",
	}
	// These three say who gets the data and who vouches for it, so nothing is sent without them.
	var errs [3]error
	c.url, errs[0] = endpoint.url(isBase)
	c.headers, errs[1] = env.first(option("HEADERS")...).headers()
	c.tls, errs[2] = env.tls()
	switch err := errors.Join(errs[:]...); {
	case err == nil:
		return c, env.warnings, nil
	case endpointFlag == "":
		return nil, append(env.warnings, fmt.Errorf("OTLP is off: %w", err)), nil
	default:
		return nil, env.warnings, err
	}
}

// Signals are what the sampler must read for the exports.
func (c *Config) Signals() []workload.Signal {
	signals := []workload.Signal{workload.NodeSignal, workload.InfoSignal, workload.CPUSignal, workload.MemorySignal}
	if c.workloads {
		signals = append(signals, workload.NetworkSignal, workload.IOSignal)
	}
	return signals
}

func (env *environment) enabled() bool {
	if env.oneOf([]string{"OTEL_SDK_DISABLED"}, "false", "true") == "true" {
		return false
	}
	exporters := env.first("OTEL_METRICS_EXPORTER")
	for name := range strings.SplitSeq(exporters.value, ",") {
		if strings.EqualFold(strings.TrimSpace(name), "otlp") {
			return true
		}
	}
	return env.oneOf([]string{exporters.name}, "otlp", "none") == "otlp"
}

func (env *environment) resource() []pair {
	attributes, err := env.first("OTEL_RESOURCE_ATTRIBUTES").pairs()
	if err != nil {
		env.warnings = append(env.warnings, fmt.Errorf("%w; all its entries are ignored", err))
	}
	if name := env.first("OTEL_SERVICE_NAME").value; name != "" {
		attributes = append(attributes, pair{"service.name", name})
	}
	return attributes
}

func (env *environment) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca := env.first(option("CERTIFICATE")...); ca.value != "" {
		pem, err := os.ReadFile(ca.value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", ca.name, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s: %q holds no PEM certificate", ca.name, ca.value)
		}
	}
	cert, key := env.first(option("CLIENT_CERTIFICATE")...), env.first(option("CLIENT_KEY")...)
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
	for _, file := range []setting{cert, key} {
		if info, err := os.Stat(file.value); err == nil && info.Size() == 0 {
			return nil, fmt.Errorf("%s: %q is empty", file.name, file.value)
		}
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
