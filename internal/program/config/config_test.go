package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/eru"
	"github.com/workloadexporter/workload_exporter/internal/source/podman"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A start is what the exporter is given.
type start struct {
	args string
	env  map[string]string
	// file, if not empty, is the content of --config.file.
	file            string
	hostname, mount string
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "agent.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (s start) try(t *testing.T) (*Config, error) {
	t.Helper()
	args := strings.Fields(s.args)
	if s.file != "" {
		args = append(args, "--config.file="+writeFile(t, s.file))
	}
	line, err := Parse(args)
	if err != nil {
		return nil, err
	}
	return line.Config(System{
		Getenv:   func(name string) string { return s.env[name] },
		Hostname: func() (string, error) { return s.hostname, nil },
		Exists:   func(path string) bool { return path == s.mount },
	})
}

func (s start) config(t *testing.T) *Config {
	t.Helper()
	c, err := s.try(t)
	if err != nil {
		t.Fatalf("%+v: %v", s, err)
	}
	return c
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func expectError(t *testing.T, s start, parts ...string) {
	t.Helper()
	_, err := s.try(t)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%+v: got %v, want an error with %q", s, err, part)
		}
	}
}

func runtimePaths(c *Config) []string {
	get := c.Source.Settings.Get
	return []string{get(docker.Socket), get(podman.Socket), get(containerd.Socket), get(eru.CocoonSocket), get(eru.MetaDir)}
}

func TestDefaults(t *testing.T) {
	c := start{hostname: "node-1.example.org"}.config(t)
	expect(t, "sampler", c.Sampler, workload.Config{
		Paths:    procfs.Paths{Proc: "/proc", Sys: "/sys", Cgroup: "/sys/fs/cgroup", Dev: "/dev"},
		Hostname: "node-1.example.org", Step: 15 * time.Second, ShorterSteps: []time.Duration{10 * time.Second, 5 * time.Second}, HeldFiles: 20480,
		Signals:       []workload.Signal{"cpu", "eru", "exporter", "groups", "info", "io", "lifecycle", "memory", "network", "node", "pids", "pressure", "rest", "state", "timers", "watermarks"},
		LifecycleHold: 65 * time.Second, LifecycleRetention: 15 * time.Minute, WatermarkHold: 65 * time.Second, InactiveLimit: 1000,
		HistogramBounds: []float64{0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32},
	})
	expect(t, "paths", runtimePaths(c), []string{
		"/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock", "/run/cocoond.sock", "/run/eru/workloads",
	})
	expect(t, "source's roots", c.Source.Paths, c.Sampler.Paths)
	expect(t, "limits", []int{c.Source.Limit, c.Source.LabelBytes, c.Web.MaxRequests, len(c.Web.Breakdown)}, []int{10000, 1024, 40, 4})
	expect(t, "web", append(c.Web.ListenAddresses, c.Web.TelemetryPath), []string{":9753", "/metrics"})
	expect(t, "pushes", c.OTLP == nil && c.Transfers == nil, true)
}

func TestOnlyAStepThatIsNotConfiguredMayShorten(t *testing.T) {
	for _, s := range []start{{args: "--metrics.step=15s"}, {args: "--demo"}, {file: "metrics: {step: 15}\napi: {addr: ':1'}"}} {
		expect(t, "shorter steps", s.config(t).Sampler.ShorterSteps, nil)
	}
	expect(t, "with statsd", start{args: "--metrics.transfers=a:1"}.config(t).Sampler.ShorterSteps, []time.Duration{5 * time.Second})
}

func TestLabelFlags(t *testing.T) {
	byDefault, given := start{}.config(t).Source.Labels, start{args: "--workload.label-include= --workload.label-exclude="}.config(t).Source.Labels
	expect(t, "by default", byDefault.ExcludeTools && byDefault.Include.MatchString("com.docker.compose.service") && !byDefault.Include.MatchString("team"), true)
	expect(t, "when empty", !given.ExcludeTools && given.Exclude == nil && given.Include == nil, true)
	for _, flag := range []string{"--workload.label-include", "--workload.label-exclude"} {
		expectError(t, start{args: flag + "=*"}, flag, "must be a regular expression")
	}
}

func TestAFlagBeatsTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	s := start{file: "metrics: {step: 30, transfers: [file:1, file:2]}\napi: {addr: ':1'}"}
	check := func(step time.Duration, listen string, transfers ...string) {
		t.Helper()
		c := s.config(t)
		expect(t, "step", c.Sampler.Step, step)
		expect(t, "listen", c.Web.ListenAddresses, []string{listen})
		expect(t, "transfers", c.Transfers, transfers)
	}
	s.env = map[string]string{"ERU_AGENT_METRICS_STEP": "", "ERU_AGENT_API_ADDR": ""}
	check(30*time.Second, ":1", "file:1", "file:2")
	s.env = map[string]string{"ERU_AGENT_METRICS_STEP": "20", "ERU_AGENT_API_ADDR": ":2", "ERU_AGENT_METRICS_TRANSFERS": "env:2, env:1,"}
	check(20*time.Second, ":2", "env:2", "env:1")
	s.args = "--metrics.step=15s --web.listen-address=:9753 --metrics.transfers=b:1,[::1]:2 --metrics.transfers=a:1"
	check(15*time.Second, ":9753", "b:1", "[::1]:2", "a:1")
	s.args = "--metrics.transfers="
	check(20*time.Second, ":2")

	s = start{env: map[string]string{configFileEnv: writeFile(t, "api: {addr: ':3'}")}}
	check(15*time.Second, ":3")
	s.file = "api: {addr: ':4'}"
	check(15*time.Second, ":4")
}

func TestNoServerAndNoOutput(t *testing.T) {
	expectError(t, start{file: "\n"}, "agent.yaml may be empty")
	for _, s := range []start{{args: "--web.listen-address="}, {file: "pid: /tmp/agent.pid"}, {file: "api:\n  addr: ''"}, {file: "api:\n  addr:"}, {file: "# nothing\n"}} {
		expectError(t, s, "no output", "--web.listen-address", "--metrics.transfers", "--otlp.endpoint")
		for output, serves := range map[string]bool{"--metrics.transfers=statsd:8125": false, "--otlp.endpoint=http://collector:4318": false, "--web.systemd-socket": true} {
			with := s
			with.args += " " + output
			expect(t, with.args+with.file, with.config(t).Web.Enabled(), serves)
		}
	}
}

func TestParentsNeedTheCAdvisorCollector(t *testing.T) {
	expectError(t, start{args: "--collector.cadvisor.parents"}, "needs --collector.cadvisor")
	expect(t, "parents", start{args: "--collector.cadvisor --collector.cadvisor.parents"}.config(t).Sampler.Parents, true)
}

func TestRootFSPrefixesOnlyDefaults(t *testing.T) {
	c := start{args: "--path.rootfs=/host --docker.socket=unix:///run/docker.sock --podman.socket=", file: "api: {addr: ':1'}\nmeta_dir: /meta"}.config(t)
	expect(t, "paths", runtimePaths(c), []string{"/run/docker.sock", "", "/host/run/containerd/containerd.sock", "/host/run/cocoond.sock", "/meta"})
	expect(t, "cgroupfs", c.Sampler.Paths.Cgroup, "/sys/fs/cgroup")
}

func TestInAContainer(t *testing.T) {
	inDocker := map[string]string{inDockerEnv: "1"}
	expect(t, "mounted", start{mount: "/hostProc/stat"}.config(t).Sampler.Paths.Proc, "/hostProc")
	expect(t, "only a mount point", start{mount: "/hostProc"}.config(t).Sampler.Paths.Proc, "/proc")
	expect(t, "configured", start{env: inDocker}.config(t).Sampler.Paths.Proc, "/hostProc")
	expect(t, "flag", start{args: "--path.procfs=/proc", env: inDocker, mount: "/hostProc/stat"}.config(t).Sampler.Paths.Proc, "/proc")
	expect(t, "sysfs", start{args: "--path.sysfs=/sys"}.config(t).Source.Paths.SysIsHosts, true)

	const id = "3f4e8a1b9c0d"
	expect(t, "an id", start{hostname: id}.config(t).HostnameIsContainerID, true)
	expect(t, "a name", start{hostname: "web-1"}.config(t).HostnameIsContainerID, false)
	named := start{hostname: id, env: map[string]string{"ERU_HOSTNAME": "aaaaaaaaaaaa"}}.config(t)
	expect(t, "named", named.Sampler.Hostname == "aaaaaaaaaaaa" && !named.HostnameIsContainerID, true)
}

func TestAnUnknownHostnameNamesItsFlag(t *testing.T) {
	system := ThisSystem()
	system.Getenv = func(string) string { return "" }
	system.Hostname = func() (string, error) { return "", errors.ErrUnsupported }
	line, err := Parse(nil)
	if err == nil {
		_, err = line.Config(system)
	}
	if err == nil || !strings.Contains(err.Error(), "--node.hostname") {
		t.Errorf("got %v", err)
	}
}

func TestDemoStepsFasterUnlessTold(t *testing.T) {
	expect(t, "default", start{args: "--demo"}.config(t).Sampler.Step, 2*time.Second)
	expect(t, "configured", start{args: "--demo", env: map[string]string{"ERU_AGENT_METRICS_STEP": "15"}}.config(t).Sampler.Step, 15*time.Second)
}

func TestPushesGetTheirSignalsWithoutServingThem(t *testing.T) {
	const off = "--no-collector.eru --no-collector.node --no-collector.cpu --no-collector.memory "
	expect(t, "off", slices.Contains(start{args: off}.config(t).Sampler.Signals, workload.EruSignal), false)
	c := start{args: off + "--metrics.transfers=statsd:8125 --otlp.endpoint=http://collector:4318"}.config(t)
	for _, signal := range append(c.OTLP.Signals(), workload.EruSignal) {
		expect(t, "sampled "+string(signal), slices.Contains(c.Sampler.Signals, signal), true)
	}
	expect(t, "served", slices.Contains(c.Collectors, workload.EruSignal) || slices.Contains(c.Collectors, workload.NodeSignal), false)
}

func TestABadFlagIsNamedWithWhatIsAllowed(t *testing.T) {
	for flag, allowed := range map[string]map[string]string{
		"--metrics.step":                  {"0": "from 1s", "500ms": "from 1s", "-5": "from 1s", "soon": "duration", "NaN": "duration", "1,5": "duration", "010": "octal", "99999999999999": "24h", "": "duration"},
		"--metrics.transfers":             {"statsd": "host:port", "a:1,b": `"b"`, ":8125": "host:port", "a:0": "host:port", "a:65536": "host:port", "udp://a:1": "host:port"},
		"--metrics.held-files":            {"-1": "from 0", "many": "whole number"},
		"--web.listen-address":            {"9753": "[host]:port", "localhost:port": "[host]:port", "http://a:1": "[host]:port"},
		"--web.telemetry-path":            {"metrics": "such as /metrics", "/a/../b": "plain", "/state": "other routes", "/-/ready": "other routes", "/debug/pprof/heap": "other routes"},
		"--web.max-requests":              {"0": "from 1"},
		"--log.level":                     {"loud": "debug, info, warn, error"},
		"--log.format":                    {"xml": "logfmt, json"},
		"--path.cgroupfs":                 {"": "empty"},
		"--docker.socket":                 {"tcp://docker:2375": "Unix socket"},
		"--workload.sources":              {"docker,rkt": "docker, eru"},
		"--workload.include":              {"(": "regular expression"},
		"--workload.cgroup":               {"a/[": "glob", "../x": "below the cgroup root", "./": "below the cgroup root"},
		"--workload.limit":                {"0": "from 1"},
		"--collector.watermarks.interval": {"99ms": "100ms", "16s": "the step"},
		"--collector.http.breakdown":      {"url,client": "response_code, http_method"},
		"--collector.cpu":                 {"false": "--no-collector.cpu"},
		"--collector.histograms.buckets": {
			"": "from 1 to 64", "2,1": "rise", "1,1": "rise", "1,x": "number", "-1": "0 or more", "1,Inf": "finite", "NaN": "finite",
			"0..8": "MIN..MAX/COUNT", "0..8/65": "2 to 64", "0..8/1": "2 to 64", "8..0/4": "MIN < MAX", "0...8/4": "MIN..MAX", strings.Repeat("1,", 65): "64",
		},
		"--config.file":      {"/no/such/file": "no such file", "/dev/zero": "larger than"},
		"--collector.nosuch": {"x": "unknown"},
	} {
		for value, want := range allowed {
			expectError(t, start{args: flag + "=" + value}, flag, want)
		}
	}
	expectError(t, start{env: map[string]string{"ERU_AGENT_METRICS_STEP": "0.5"}}, "ERU_AGENT_METRICS_STEP", "from 1s")
	expectError(t, start{env: map[string]string{configFileEnv: "/no/such/file"}}, configFileEnv, "no such file")
}

func TestBuckets(t *testing.T) {
	for text, want := range map[string][]float64{
		"0.5": {0.5}, "0, 1,2.5": {0, 1, 2.5}, "0..8/5": {0, 2, 4, 6, 8}, "0.1..0.5/5": {0.1, 0.2, 0.3, 0.4, 0.5},
	} {
		got, err := buckets(text)
		expect(t, text, got, want)
		expect(t, text, err, nil)
	}
}

func FuzzBuckets(f *testing.F) {
	for _, seed := range []string{defaultBuckets, "0..8/64", "1..1.0000000000001/9", "1e-320,1e9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		bounds, err := buckets(text)
		if err == nil && (len(bounds) > maxBuckets || !(bounds[0] >= 0) || !slices.IsSorted(bounds) || len(slices.Compact(slices.Clone(bounds))) != len(bounds)) {
			t.Fatalf("%q gave %v", text, bounds)
		}
	})
}
