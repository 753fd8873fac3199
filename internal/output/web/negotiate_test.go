package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	textType     = "text/plain; version=0.0.4; charset=utf-8"
	stargateText = "text/vnd.stargate.prometheus.client-data-exposition; version=0.0.4; charset=utf-8"
	openMetrics  = "application/openmetrics-text; version=1.0.0; charset=utf-8"
	protobufType = "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited"
	stargateJSON = "application/vnd.stargate.operational-metrics+json; version=1.0.0"

	prometheus2 = "application/openmetrics-text;version=1.0.0,application/openmetrics-text;version=0.0.1;q=0.75,text/plain;version=0.0.4;q=0.5,*/*;q=0.1"
)

// acceptCases maps an Accept header to the reply's type, which is empty for 406.
func acceptCases() map[string]string {
	return map[string]string{
		"": textType, " , ": textType, "*/*": textType, "text/*": textType, "text/plain": textType, "TEXT/Plain; Charset=UTF-8": textType,
		"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8": textType,
		"text/html, image/gif, *; q=.2":                                   textType,
		prometheus2:                                                       openMetrics,
		"application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited," + prometheus2:                        protobufType,
		"application/openmetrics-text;version=2.0.0;q=0.6,application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.5,*/*;q=0.2": openMetrics,
		"application/openmetrics-text":                                    openMetrics,
		`application/openmetrics-text; version="0.0.1"`:                   "application/openmetrics-text; version=0.0.1; charset=utf-8",
		"text/plain;version=1.0.0;escaping=allow-utf-8":                   "text/plain; version=1.0.0; charset=utf-8",
		"text/vnd.stargate.prometheus.client-data-exposition":             stargateText,
		"application/vnd.stargate.operational-metrics+json;version=1.0.0": stargateJSON,
		"application/json, text/plain, */*":                               "application/json",
		"application/json, text/plain;version=0.0.4":                      "application/json",
		"*/*, application/json":                                           "application/json",
		"text/plain;q=0.2, application/json;q=0.9":                        "application/json",
		"text/*;q=0, application/*;q=0, application/json;q=0.001":         "application/json",
		`application/json;note="a\",text/plain"`:                          "application/json",
		"text/plain;q=NaN, text/plain;q=2, ;;, application/json;q=0.1":    "application/json",
		"text/plain;q=0, */*":                                             stargateText,
		"image/png":                                                       "",
		"*/*;q=0":                                                         "",
		"application/vnd.google.protobuf;encoding=text":                   "",
		"application/vnd.stargate.operational-metrics+json;version=2.0.0": "",
	}
}

func TestAccept(t *testing.T) {
	server := newTestServer(t, Config{}, nil)
	for accept, want := range acceptCases() {
		reply := get(server, "/metrics", "Accept", accept)
		expect(t, "Vary", reply.Header().Get("Vary"), "Accept, Accept-Encoding")
		if want != "" {
			expect(t, accept, reply.Code, http.StatusOK)
			expect(t, accept, reply.Header().Get("Content-Type"), want)
			continue
		}
		var body struct {
			Code              int      `json:"code"`
			Message           string   `json:"message"`
			AllowedMediaTypes []string `json:"allowedMediaTypes"`
		}
		if err := json.Unmarshal(reply.Body.Bytes(), &body); err != nil || reply.Code != http.StatusNotAcceptable || body.Code != reply.Code ||
			body.Message == "" || !slices.Contains(body.AllowedMediaTypes, stargateJSON) {
			t.Errorf("%s: %d %s", accept, reply.Code, reply.Body)
		}
	}
}

func FuzzAccept(f *testing.F) {
	for accept := range acceptCases() {
		f.Add(accept)
	}
	var offers []variant
	for _, contentType := range []string{textType, openMetrics, protobufType, "application/json"} {
		offers = append(offers, must(parseVariant(contentType)))
	}
	f.Fuzz(func(t *testing.T, accept string) {
		chosen := negotiate(accept, offers)
		if chosen >= 0 && !strings.Contains(accept, "*") && !strings.Contains(strings.ToLower(accept), offers[chosen].name) {
			t.Fatalf("%q got %s, which it does not name", accept, offers[chosen].name)
		}
		if elements := splitElements(accept); strings.Join(elements, ",") != accept {
			t.Fatalf("%q was split into %q", accept, elements)
		}
		// Nothing that follows takes precedence over the first choice.
		if got := negotiate("application/json,"+accept, offers); got != len(offers)-1 {
			t.Fatalf("application/json,%s got offer %d", accept, got)
		}
	})
}
