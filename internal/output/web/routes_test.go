package web

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/prometheus/common/model"

	"github.com/workloadexporter/workload_exporter/internal/output/page"
	"github.com/workloadexporter/workload_exporter/internal/output/web/token"
	"github.com/workloadexporter/workload_exporter/workload"
)

const secret = "0123456789abcdef0123456789abcdef"

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	rewrite(t, path, content)
	return path
}

// These routes are promised for good.
func promisedRoutes() []string {
	return []string{"/metrics", "/imetrics/varz:get", "/state", withQuery("/history"), "/history/sparklines", "/incidents", withQuery("/processes"), "/", "/-/healthy", "/-/ready", "/debug/pprof/", "/debug/pprof/heap"}
}

// publicPaths hold no data. The tests of access and admission take every other route of the table for one that does.
func publicPaths() []string {
	return append(page.Paths(), healthyPath, readyPath)
}

func TestRoutesServeOnlyGetAndHead(t *testing.T) {
	server := newTestServer(t, Config{EnablePprof: true}, sampleNode(t, 1))
	for _, path := range promisedRoutes() {
		got, head := get(server, path), serve(server, newRequest(http.MethodHead, path))
		expect(t, path, []int{got.Code, head.Code}, []int{http.StatusOK, http.StatusOK})
		expect(t, "HEAD "+path, head.Header().Get("Content-Type"), got.Header().Get("Content-Type"))
		for _, method := range []string{http.MethodPost, http.MethodOptions, "PURGE"} {
			reply := serve(server, newRequest(method, path))
			expect(t, method+" "+path, fmt.Sprint(reply.Code, " ", reply.Header().Get("Allow")), "405 GET, HEAD")
		}
	}
	moved := newTestServer(t, Config{TelemetryPath: "/numbers"}, nil)
	for path, want := range map[string]int{"/numbers": 200, "/metrics": 404, "/debug/pprof/": 404, "/debug/pprof/heap": 404} {
		expect(t, path, get(moved, path).Code, want)
	}
}

func TestProbesBeforeTheFirstSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newTestServer(t, Config{}, nil)
		for path, want := range map[string]int{healthyPath: 200, readyPath: 503, statePath: 503, "/metrics": 200} {
			expect(t, path, get(server, path).Code, want)
		}
		time.Sleep(4 * server.content.Step)
		expect(t, "when the first step hangs", get(server, healthyPath).Code, 503)
	})
}

func TestAStaleSnapshotServesNoWorkloadOrNodeValue(t *testing.T) {
	snapshot := sampleNode(t, 2)
	snapshot.Time = snapshot.Time.Add(-4 * snapshot.Step)
	server := newTestServer(t, Config{}, snapshot)
	expect(t, "probes", []int{get(server, healthyPath).Code, get(server, readyPath).Code}, []int{503, 200})
	left := expectOutputsAgree(t, snapshot)
	if len(left) == 0 {
		t.Error("the exporter's own series are gone")
	}
	for key := range left {
		if !strings.HasPrefix(key, "workload_exporter_") && !strings.Contains(key, "_scrape_error") {
			t.Errorf("%s is served", key)
		}
	}
	state := readState(t, server, statePath)
	node := state["node"].(object)
	expect(t, "/state", fmt.Sprint(state["stale"], state["workloads"], state["apps"], node["cpus"], node["containers"]), "true [] [] <nil> <nil>")
}

func TestCollect(t *testing.T) {
	server := newTestServer(t, Config{}, sampleNode(t, 2), workload.EruSignal, workload.PIDsSignal, goSignal, httpSignal)
	prefixes := func(query string) []string {
		found := map[string]bool{}
		for _, sample := range readPrometheus(t, server, "/metrics"+query, textType) {
			for _, prefix := range []string{"mem_usage", "workload_pids", "workload_cpu", "go_", "process_"} {
				if strings.HasPrefix(string(sample.Metric[model.MetricNameLabel]), prefix) {
					found[prefix] = true
				}
			}
		}
		return slices.Sorted(maps.Keys(found))
	}
	expect(t, "all", prefixes(""), []string{"go_", "mem_usage", "workload_pids"})
	expect(t, "go", prefixes("?collect[]=go"), []string{"go_"})
	expect(t, "repeated", prefixes("?collect%5B%5D=pids&collect[]=go&collect[]=pids&collect[]=go"), []string{"go_", "workload_pids"})
	values := objects(readState(t, server, statePath+"?collect[]=pids")["workloads"])[0]["values"]
	expect(t, "/state", values.(object), object{"workload_pids": 2.0, "workload_pids_limit": nil, "workload_pids_refused_total": 0.0})

	for query, want := range map[string]string{"disk": "eru, pids, go, http", "cpu": "--collector.cpu", "": "no collector", "%1b%c2%9b": `\\x1b\\u009b`, "%zz": "does not parse"} {
		for _, path := range []string{"/metrics", varzPath, statePath} {
			if reply := get(server, path+"?collect[]=go&collect[]="+query); reply.Code != http.StatusBadRequest || !strings.Contains(reply.Body.String(), want) {
				t.Errorf("%s with %q: %d %s, want 400 and %s", path, query, reply.Code, reply.Body, want)
			}
		}
	}
}

func TestTokensGuardEveryRouteWithData(t *testing.T) {
	server := newTestServer(t, Config{EnablePprof: true, Tokens: token.Config{KeyFile: writeFile(t, secret)}}, sampleNode(t, 1))
	bearer := func(scope, key string) string {
		return "Bearer " + must(jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"scope": scope}).SignedString([]byte(key)))
	}
	good := bearer("read:metrics", secret)
	for path := range server.routes {
		if slices.Contains(publicPaths(), path) {
			expect(t, path, get(server, path).Code, http.StatusOK)
			continue
		}
		for _, authorization := range []string{"", "Bearer", "Basic dXNlcjpwYXNz", strings.TrimPrefix(good, "Bearer "), bearer("read:metrics", secret+"!")} {
			reply := get(server, path, "Authorization", authorization)
			expect(t, path+" with "+authorization, fmt.Sprint(reply.Code, " ", reply.Header().Get("WWW-Authenticate")), "401 Bearer")
		}
		expect(t, path, get(server, path, "Authorization", bearer("openid", secret)).Code, http.StatusForbidden)
	}
	for _, path := range promisedRoutes() {
		expect(t, path, get(server, path, "Authorization", strings.Replace(good, "Bearer", "bearer ", 1)).Code, http.StatusOK)
	}
	atRoot := newTestServer(t, Config{TelemetryPath: "/", Tokens: server.config.Tokens}, nil)
	expect(t, "metrics in the page's place", get(atRoot, "/").Code, http.StatusUnauthorized)
}

func TestValidate(t *testing.T) {
	key := token.Config{KeyFile: writeFile(t, secret)}
	users := writeFile(t, "basic_auth_users: {prometheus: $2a$04$"+strings.Repeat("a", 53)+"}")
	for want, config := range map[string]Config{
		"both take the Authorization header": {ConfigFile: users, Tokens: key},
		"--web.jwt.key-file":                 {Tokens: token.Config{KeyFile: writeFile(t, "short")}},
		`line 2 has a tab or a no-break space where YAML needs plain spaces: "\tprometheus: ..."`: {ConfigFile: writeFile(t, strings.Replace(oneUser, "  ", "\t", 1))},
		`"\u00a0\u00a0prometheus: ..."`:      {ConfigFile: writeFile(t, strings.Replace(oneUser, "  ", "\u00a0\u00a0", 1))},
		`"prometheus" needs the bcrypt hash`: {ConfigFile: writeFile(t, "basic_auth_users:\n  prometheus:\n")},
		"file is empty":                      {ConfigFile: writeFile(t, "tls_server_config: {cert: x, key_file: "+writeFile(t, "")+"}")},
		"--web.jwt.audience needs":           {Tokens: token.Config{Audience: "nodes"}},
		"--web.config.file":                  {ConfigFile: writeFile(t, "tls_server_config: {cert_file: absent, key_file: absent}")},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, config := range []Config{{}, {ConfigFile: users}, {ConfigFile: writeFile(t, "http_server_config: {http2: false}"), Tokens: key}} {
		expect(t, "a good config", config.Validate(), nil)
	}
}

func TestMadeUpRequestsAddNoSeries(t *testing.T) {
	server := newTestServer(t, Config{EnablePprof: true}, nil)
	seriesAfter := func(from, to int) series {
		for i := from; i < to; i++ {
			get(server, fmt.Sprint([]string{"/", pprofPath}[i%2], i))
			serve(server, newRequest(fmt.Sprint("M", i), "/metrics"))
		}
		return readPrometheus(t, server, "/metrics?collect[]=http", textType)
	}
	seriesAfter(0, 1)
	before, after := seriesAfter(1, 2), seriesAfter(2, 10_000)
	expect(t, "series", len(after), len(before))
	expect(t, "unknown paths", after.values()[`workload_exporter_http_requests_total{http_method="GET", response_code="404", url="other", url_template="other"}`], 10_000)
	expect(t, "unknown methods", after.values()[`workload_exporter_http_requests_total{http_method="other", response_code="405", url="/metrics", url_template="/metrics"}`], 10_000)
}

func TestBreakdown(t *testing.T) {
	for labels, breakdown := range map[string][]string{
		"": {},
		`{url="/debug/pprof/cmdline", url_template="/debug/pprof/{profile}"}`: {"url", "url_template"},
		`{response_code="200"}`: {"response_code"},
	} {
		server := newTestServer(t, Config{EnablePprof: true, Breakdown: breakdown}, nil)
		size := get(server, pprofPath+"cmdline").Body.Len()
		values := readPrometheus(t, server, "/metrics", textType).values()
		expect(t, "requests"+labels, values["workload_exporter_http_requests_total"+labels], 1)
		expect(t, "bytes"+labels, values["workload_exporter_http_response_size_bytes_sum"+labels], float64(size))
	}
}

func TestTraceparentBecomesAnExemplar(t *testing.T) {
	const trace, span = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	for header, valid := range map[string]bool{
		"00-" + trace + "-" + span + "-01": true, "01-" + trace + "-" + span + "-00-more": true,
		"00-" + trace + "-" + span + "-01-more": false, "ff-" + trace + "-" + span + "-01": false,
		"00-" + trace + "-0000000000000000-01": false, "00-" + strings.ToUpper(trace) + "-" + span + "-01": false, "\xff": false,
	} {
		server := newTestServer(t, Config{}, nil, httpSignal)
		get(server, healthyPath, "Traceparent", header)
		get(server, healthyPath)
		scrape := body(t, server, "/metrics", "Accept", openMetrics)
		expect(t, header, strings.Count(scrape, `trace_id="`+trace+`"`) == 3 && strings.Contains(scrape, `span_id="`+span+`"`), valid)
		expect(t, header, strings.Contains(scrape, "trace_id"), valid)
	}
}
