package config

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/workloadexporter/workload_exporter/internal/source/eru"
)

func agentYAML(tb testing.TB) string {
	tb.Helper()
	content, err := os.ReadFile("testdata/agent.yaml")
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

func TestTheFileAsPeopleSaveIt(t *testing.T) {
	plain := agentYAML(t)
	edit := func(pairs ...string) string {
		edited := strings.NewReplacer(pairs...).Replace(plain)
		if edited == plain {
			t.Fatalf("%q changes nothing", pairs)
		}
		return edited
	}
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+plain)))
	if err != nil {
		t.Fatal(err)
	}
	const transfers = "\n    - 127.0.0.1:8125\n    - 127.0.0.1:8126"
	for name, content := range map[string]string{
		"plain":               plain,
		"byte order mark":     "\ufeff" + plain,
		"CRLF":                "\ufeff" + edit("\n", "\r\n"),
		"UTF-16":              string(wide),
		"document markers":    "---\n" + plain + "---\n",
		"comments":            edit("step: 30", "step: 30 # seconds\n  # transfers: []"),
		"quoted number":       edit("step: 30", `step: "30"`),
		"duration":            edit("step: 30", "step: 30s"),
		"minutes":             edit("step: 30", "step: '0.5m'"),
		"decimal":             edit("step: 30", "step: 30.0"),
		"transfers as string": edit(transfers, " 127.0.0.1:8125, 127.0.0.1:8126"),
		"an empty item":       edit(transfers, transfers+"\n    -"),
		"socket as URL":       edit("/srv/containerd.sock", "unix:///srv/containerd.sock"),
		"alias":               edit("pid:", "every: &every 30\npid:", "step: 30", "step: *every"),
		"merge":               edit("pid:", "base: &base {step: 30}\npid:", "step: 30", "<<: *base"),
	} {
		c := start{file: content}.config(t)
		expect(t, name, c.Sampler.Step, 30*time.Second)
		expect(t, name, append(c.Transfers, c.Web.ListenAddresses...), []string{"127.0.0.1:8125", "127.0.0.1:8126", "127.0.0.1:12345"})
		expect(t, name, append(runtimePaths(c)[2:], c.Source.Settings.Get(eru.Namespace)), []string{"/srv/containerd.sock", "/srv/cocoond.sock", "/srv/eru/meta", "prod"})
	}
	expect(t, "one transfer", start{file: "metrics:\n  transfers: statsd:8125"}.config(t).Transfers, []string{"statsd:8125"})
}

func TestAnAmbiguousFileNamesTheKeyAndTheLine(t *testing.T) {
	for content, want := range map[string][]string{
		"metrics:\n  stpe: 10":                      {"line 2: metrics.stpe", "step, transfers"},
		"api:\n  addr: ':1'\n  tls:\n    on: true":  {"line 3: api.tls", "addr"},
		"metrics:\n  step: 10\n  step: 20":          {"line 3", `"step"`},
		"metrics: {}\npid: x\nmetrics: {}":          {"line 3", `"metrics"`},
		"pid: x\nmetrics.step: 10":                  {"line 2: metrics.step", "nest"},
		"Metrics:\n  step: 10":                      {"line 1: Metrics", "write metrics"},
		"meta-dir: /meta":                           {"line 1: meta-dir", "write meta_dir"},
		"metrics:\n  step: 0":                       {"line 2: metrics.step", "from 1s"},
		"metrics:\n  step: 010":                     {"line 2: metrics.step", "octal"},
		"metrics:\n  step: [10, 20]":                {"line 2: metrics.step", "plain value"},
		"metrics:\n  transfers:\n  - a:1\n  - b":    {"line 4: metrics.transfers", "host:port"},
		"metrics:\n  transfers:\n  - statsd: 8125":  {"line 3: metrics.transfers", "plain value"},
		"metrics:\n  transfers: a:1 b:1":            {"line 2: metrics.transfers", "host:port"},
		"api:\n  addr: 12345":                       {"line 2: api.addr", "[host]:port"},
		"api: ':12345'":                             {"line 1: api", "mapping", "addr"},
		"runtimes:\n  containerd: /run/c.sock":      {"line 2: runtimes.containerd", "namespace, socket"},
		"- metrics":                                 {"line 1: the file", "mapping"},
		"metrics:\n\tstep: 10":                      {"agent.yaml", "line 2", "tab"},
		"pid:\u00a0x\ncore: y":                      {"line 2", "no-break space"},
		"api: {addr: ':1'}\n---\napi: {addr: ':2'}": {"line 3", "second YAML document"},
	} {
		expectError(t, start{file: content}, want...)
	}
}

func FuzzAgentFile(f *testing.F) {
	f.Add([]byte(agentYAML(f)))
	f.Add([]byte("a: &a [*a]\nmetrics: &m {transfers: *a, <<: *m}"))
	f.Add([]byte("? [1]\n: 2\n--- ~\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		flags := newCommandLine().flags
		file, err := parseAgentFile("agent.yaml", content, flags.keys())
		for _, s := range flags.settings {
			if err == nil {
				err = s.resolve(func(string) string { return "" }, file)
			}
		}
		if err != nil && !strings.HasPrefix(err.Error(), "agent.yaml: ") {
			t.Fatalf("the error does not name the file: %v", err)
		}
		if step := flags.config.Sampler.Step; err == nil && step != 0 && step < time.Second {
			t.Fatalf("a step of %v", step)
		}
	})
}
