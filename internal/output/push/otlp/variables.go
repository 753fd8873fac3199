package otlp

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// An environment reads variables by OpenTelemetry's rules. They are often set for a whole node, with other programs
// in mind, so a value that is not understood is noted and then counts as not set.
type environment struct {
	getenv   func(string) string
	warnings []error
}

// A setting is a flag or variable. An empty value counts as not set.
type setting struct{ name, value string }

type pair struct{ key, value string }

// set returns those of the variables that have a value.
func (env *environment) set(names ...string) (settings []setting) {
	for _, name := range names {
		if value := strings.TrimSpace(env.getenv(name)); value != "" {
			settings = append(settings, setting{name, value})
		}
	}
	return settings
}

// first returns the first of the variables that has a value, or else the last of them.
func (env *environment) first(names ...string) setting {
	return append(env.set(names...), setting{name: names[len(names)-1]})[0]
}

// option names the two variables of one of the OTLP exporter's options. That for metrics beats the general one.
func option(name string) []string {
	return []string{"OTEL_EXPORTER_OTLP_METRICS_" + name, "OTEL_EXPORTER_OTLP_" + name}
}

func (env *environment) ignore(s setting, want string) {
	env.warnings = append(env.warnings, fmt.Errorf("%s is ignored: got %.40q, want %s", s.name, s.value, want))
}

// oneOf returns the value in lower case. The first of allowed is the default.
func (env *environment) oneOf(names []string, allowed ...string) string {
	for _, s := range env.set(names...) {
		if value := strings.ToLower(s.value); slices.Contains(allowed, value) {
			return value
		}
		env.ignore(s, strings.Join(allowed, " or "))
	}
	return allowed[0]
}

func (env *environment) milliseconds(names []string, least int64, fallback time.Duration) time.Duration {
	for _, s := range env.set(names...) {
		if n, err := strconv.ParseInt(s.value, 10, 32); err == nil && n >= least {
			return time.Duration(n) * time.Millisecond
		}
		env.ignore(s, fmt.Sprintf("a whole number of milliseconds from %d to 2147483647", least))
	}
	return fallback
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
