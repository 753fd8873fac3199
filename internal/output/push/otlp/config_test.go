package otlp

import (
	"errors"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	general = "OTEL_EXPORTER_OTLP_"
	special = "OTEL_EXPORTER_OTLP_METRICS_"
)

// getenv takes variables as KEY=value.
func getenv(variables ...string) func(string) string {
	return func(name string) string {
		for _, variable := range variables {
			if value, ok := strings.CutPrefix(variable, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func newConfig(tb testing.TB, variables ...string) *Config {
	tb.Helper()
	config, warnings, err := FromEnv("", false, getenv(append(slices.Clip(variables), general+"ENDPOINT=http://127.0.0.1:4318")...))
	if err != nil || warnings != nil {
		tb.Fatal(err, warnings)
	}
	return config
}

func TestEndpoint(t *testing.T) {
	const base = general + "ENDPOINT=http://a:4318"
	for _, c := range []struct {
		flag string
		env  []string
		want string
	}{
		{"", nil, ""},
		{"", []string{"OTEL_METRIC_EXPORT_INTERVAL=unused", "OTEL_METRICS_EXPORTER=otlp"}, ""},
		{"", []string{base}, "http://a:4318/v1/metrics"},
		{"", []string{base + "/otlp/?k=v"}, "http://a:4318/otlp/v1/metrics?k=v"},
		{"", []string{base, special + "ENDPOINT=https://b/in"}, "https://b/in"},
		{"", []string{base, special + "ENDPOINT= "}, "http://a:4318/v1/metrics"},
		{"http://c/", []string{base, special + "ENDPOINT=https://b/in"}, "http://c/v1/metrics"},
		{"http://c", []string{"OTEL_METRICS_EXPORTER=none"}, ""},
		{"", []string{base, "OTEL_METRICS_EXPORTER=console, OTLP"}, "http://a:4318/v1/metrics"},
		{"", []string{base, "OTEL_SDK_DISABLED=TRUE"}, ""},
	} {
		config, _, err := FromEnv(c.flag, false, getenv(c.env...))
		if err != nil || (config == nil) != (c.want == "") || (config != nil && config.url != c.want) {
			t.Errorf("%q %q: got %+v, %v; want %q", c.flag, c.env, config, err, c.want)
		}
	}
}

func TestOptions(t *testing.T) {
	if c := newConfig(t); c.interval != time.Minute || c.timeout != 10*time.Second || c.gzip {
		t.Errorf("defaults: %+v", c)
	}
	c := newConfig(t, "OTEL_METRIC_EXPORT_INTERVAL=1500", general+"TIMEOUT=1", special+"TIMEOUT=250", general+"COMPRESSION=GZIP",
		general+"HEADERS=ignored=1", special+"HEADERS= authorization = Basic%20a+b== ,x-tenant=a%2Cb,")
	if c.interval != 1500*time.Millisecond || c.timeout != 250*time.Millisecond || !c.gzip ||
		len(c.headers) != 2 || c.headers.Get("Authorization") != "Basic a+b==" || c.headers.Get("X-Tenant") != "a,b" {
		t.Errorf("got %+v", c)
	}
}

func TestAValueThatIsNotUnderstoodIsNamedAndIgnored(t *testing.T) {
	for _, variable := range []string{
		general + "PROTOCOL=grpc", special + "PROTOCOL=http/json", special + "TEMPORALITY_PREFERENCE=total",
		general + "TIMEOUT=10s", special + "TIMEOUT=-1", general + "COMPRESSION=zstd",
		"OTEL_METRIC_EXPORT_INTERVAL=0", "OTEL_METRIC_EXPORT_INTERVAL=1.5", "OTEL_METRIC_EXPORT_INTERVAL=99999999999999",
		"OTEL_RESOURCE_ATTRIBUTES=a=b,c", "OTEL_METRICS_EXPORTER=prometheus", "OTEL_SDK_DISABLED=1", "OTEL_SDK_DISABLED=0",
	} {
		name, _, _ := strings.Cut(variable, "=")
		config, warnings, err := FromEnv("http://127.0.0.1:4318", false, getenv(variable))
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0].Error(), name) || !reflect.DeepEqual(config, newConfig(t)) {
			t.Errorf("%s: got %+v, %v, %v", variable, config, warnings, err)
		}
	}
	if c, _, _ := FromEnv("http://a", false, getenv(special+"TIMEOUT=soon", general+"TIMEOUT=0")); c.timeout != 0 {
		t.Errorf("behind a twin that is ignored, a timeout of 0 gives %v", c.timeout)
	}
}

func TestMalformedValueIsNamedAndSecretIsNot(t *testing.T) {
	for _, variable := range []string{
		general + "ENDPOINT=localhost:4318", general + "ENDPOINT=http://u:hunter2@/", special + "ENDPOINT=http://a/%zz?key=hunter2",
		general + "ENDPOINT=http://a:99999", general + "ENDPOINT=grpc://a",
		general + "HEADERS=hunter2", general + "HEADERS=Authorization: Basic hunter2==", special + "HEADERS=a=hunter2%zz",
		general + "HEADERS=a=hunter2%0D%0Ab: c", general + "HEADERS==hunter2",
		general + "CERTIFICATE=testdata/missing", special + "CERTIFICATE=config.go",
		general + "CLIENT_CERTIFICATE=config.go", general + "CLIENT_KEY=-----BEGIN PRIVATE KEY-----hunter2", general + "CLIENT_KEY=/dev/null",
	} {
		name, _, _ := strings.Cut(variable, "=")
		env := getenv(variable, general+"ENDPOINT=http://a", general+"CLIENT_CERTIFICATE="+certificateFor(name))
		named := func(err error) bool {
			return err != nil && strings.Contains(err.Error(), name) && !strings.Contains(err.Error(), "hunter2")
		}
		if config, warnings, err := FromEnv("", false, env); config != nil || err != nil || !named(errors.Join(warnings...)) {
			t.Errorf("%s: want OTLP off with a warning, got %+v, %v, %v", variable, config, warnings, err)
		}
		if _, _, err := FromEnv("http://a", false, env); !named(err) && !strings.HasSuffix(name, "ENDPOINT") {
			t.Errorf("%s with the flag: got %v", variable, err)
		}
	}
	if _, _, err := FromEnv("a:4318", false, getenv()); err == nil || !strings.Contains(err.Error(), "--otlp.endpoint") {
		t.Errorf("got %v", err)
	}
}

// certificateFor gives a client key its other half.
func certificateFor(name string) string {
	if strings.HasSuffix(name, "CLIENT_KEY") {
		return "config.go"
	}
	return ""
}

func FuzzPairs(f *testing.F) {
	f.Add("a=b, c = d%20e,", "k", "v")
	f.Add("=,%", "a=b", " c,d% ")
	f.Fuzz(func(t *testing.T, list, key, value string) {
		before, err := setting{"NAME", list}.pairs()
		if err != nil || key == "" {
			return
		}
		escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
		after, err := setting{"NAME", list + "," + escape(key) + "=" + escape(value)}.pairs()
		if err != nil || len(after) != len(before)+1 || after[len(before)] != (pair{key, value}) {
			t.Errorf("got %q, %v", after, err)
		}
	})
}
