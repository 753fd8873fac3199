package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestServesAPlainDirectoryNode(t *testing.T) {
	t.Parallel()
	node, flags := plainNode(t)
	stateFile := filepath.Join(t.TempDir(), "state")
	p := serve(t, append(flags, "--metrics.step=1", "--node.hostname=node.example.org", "--state.file="+stateFile)...)
	const labels = `{appname="db",containerID="db.service",entrypoint="",hostname="node-example-org",labels="",orchestrator="systemd"}`
	expectAll(t, p.get("/metrics"),
		"mem_percent"+labels+" 0.25\n",
		`workload_cpu_seconds_total{appname="db",containerID="db.service",entrypoint="",mode="user",namespace="",pod=""} 1.5`+"\n",
		"workload_exporter_cgroup_v2 1\n", "workload_exporter_build_info{", `workload_exporter_log_messages_total{level="error"} 0`,
		"workload_exporter_http_requests_total{", "go_goroutines ", "process_open_fds ")
	expectAll(t, p.get("/state"), `"demo":false`, `"id":"db.service"`, `"mem_percent":0.25`)
	p.await("rates", func() bool { return strings.Contains(p.get("/metrics"), "cpu_host_usage"+labels+" 0\n") })

	node.RemoveCgroup("/system.slice/db.service")
	p.await("the service to go", func() bool { return !strings.Contains(p.get("/metrics"), "db.service") })
	p.stop()
	if saved, err := os.Stat(stateFile); err != nil || saved.Size() == 0 {
		t.Errorf("no state was saved at the stop: %v", err)
	}
}

func TestCgroupV1GetsOneWarningAndTheServerStaysUp(t *testing.T) {
	t.Parallel()
	node, flags := plainNode(t)
	node.RemoveCgroupFile("/", "cgroup.controllers")
	p := serve(t, append(flags, "--metrics.step=1s", "--node.hostname=node")...)
	steps := map[string]bool{}
	p.await("three steps", func() bool {
		_, after, _ := strings.Cut(p.get("/imetrics/varz:get"), "workload_exporter_last_step_timestamp_seconds ")
		steps[strings.Fields(after)[0]] = true
		return len(steps) == 3
	})
	expectAll(t, p.get("/metrics"), "workload_exporter_cgroup_v2 0\n", `workload_exporter_log_messages_total{level="warn"} 1`+"\n")
	expectNone(t, p.get("/metrics"), "containerID")
	const cure = "systemd.unified_cgroup_hierarchy=1"
	expectAll(t, p.get("/state"), `"cgroup_v2":false`, cure)
	expectAll(t, p.get("/-/healthy"), "Healthy")
	p.stop()
	expectAll(t, p.log(), cure)
}

func TestDemoLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	p := serve(t, "--demo")
	expectAll(t, p.get("/metrics"), `orchestrator="demo"`)
	expectAll(t, p.get("/state"), `"demo":true`, `"step_seconds":2,`)
	p.stop()
	if left, err := os.ReadDir(p.tmp); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestStatsdGetsTheGaugesThatAreNotServed(t *testing.T) {
	t.Parallel()
	receive := func(start func(transfers string) *program) *program {
		listener, err := net.ListenPacket("udp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		p := start(listener.LocalAddr().String())
		must(t, listener.SetReadDeadline(time.Now().Add(waitLimit)))
		datagram := make([]byte, 1500)
		n, _, err := listener.ReadFrom(datagram)
		must(t, err)
		expectAll(t, string(datagram[:n]), "ERU.db.none.", ".mem_percent:0.25|g")
		return p
	}
	_, flags := plainNode(t)
	p := receive(func(transfers string) *program {
		return serve(t, append(flags, "--no-collector.eru", "--metrics.transfers="+transfers)...)
	})
	p.await("the count of samples", func() bool {
		return !strings.Contains(p.get("/metrics"), `workload_exporter_sink_sent_total{sink="statsd"} 0`)
	})
	expectAll(t, p.get("/metrics"), `workload_exporter_sink_sent_total{sink="statsd"} `, `workload_exporter_sink_lost_total{sink="statsd"} 0`)
	expectNone(t, p.get("/metrics")+p.get("/state"), "mem_percent")
	p.stop()

	p = receive(func(transfers string) *program {
		agentFile := filepath.Join(t.TempDir(), "agent.yaml")
		must(t, os.WriteFile(agentFile, fmt.Appendf(nil, "metrics:\n  transfers: %s\n", transfers), 0o600))
		return launch(t, append(flags, "--config.file="+agentFile)...)
	})
	p.stop()
	expectNone(t, p.log(), "Listening")
}

func TestNoServedKillIsLostInACrash(t *testing.T) {
	t.Parallel()
	node, flags := plainNode(t)
	stateFile := t.TempDir() + "/state.json"
	flags = append(flags, "--metrics.step=1s", "--collector.lifecycle.hold=0", "--state.file="+stateFile)
	const twoKills = `workload_oom_kills_total{appname="db",entrypoint="",namespace="",orchestrator="systemd"} 2`

	p := serve(t, flags...)
	node.WriteCgroupFile("/system.slice/db.service", "memory.events", "high 0\nmax 0\noom 2\noom_kill 2\n")
	p.await("the kills", func() bool { return strings.Contains(p.get("/metrics"), twoKills) })
	for range 2 {
		step := regexp.MustCompile(`\nworkload_exporter_last_step_timestamp_seconds .*`).FindString(p.get("/metrics"))
		p.await("another step", func() bool { return !strings.Contains(p.get("/metrics"), step) })
	}
	must(t, p.cmd.Process.Kill())

	node.RemoveCgroup("/system.slice/db.service")
	expectAll(t, serve(t, flags...).get("/metrics"), twoKills)
}

func TestAFailedStartSaysWhy(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	for args, want := range map[string]string{
		"--metrics.step=0.1": `--metrics.step: "0.1" must be`,
		"--\x1b[2J":          `--\u001b[2J`,
		"--web.listen-address=" + taken.Addr().String(): "--web.listen-address: listen tcp " + taken.Addr().String(),
		"--web.systemd-socket":                          "--web.systemd-socket: ",
		"--web.jwt.key-file=/no/such/key":               "--web.jwt.key-file: ",
		"token":                                         "token needs --web.jwt.key-file",
		"token --web.jwt.key-file=k --lifetime=soon":    `--lifetime: "soon" must be`,
	} {
		stdout, stderr, status := finish(t, append(strings.Fields(args), "--demo")...)
		if status != 1 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%q: status %d, output %q, error %q; want status 1 and %q", args, status, stdout, stderr, want)
		}
	}
}

func TestDescribesItself(t *testing.T) {
	t.Parallel()
	for args, want := range map[string][]string{
		"--version":                     {"workload_exporter, version (devel)", "go version:"},
		"--help":                        {"--[no-]collector.cadvisor", "--metrics.step=15s", "$ERU_HOSTNAME", "check", "token"},
		"--help-man":                    {".TH workload_exporter 1  \"\"\n.SH \"NAME\"", `\fB--metrics.step=15s\fR`, `\fBtoken`, `\fBwhy`, `\fBtop`, `\fB--sort=cpu`},
		"--completion-script-bash":      {"complete -F _workload_exporter_bash_autocomplete"},
		"--completion-script-zsh":       {"#compdef workload_exporter"},
		"--completion-bash --":          {"--workload.sources\n"},
		"--completion-bash --log.level": {"debug\ninfo"},
	} {
		stdout, stderr, status := finish(t, strings.Fields(args)...)
		if status != 0 || stderr != "" {
			t.Errorf("%s: status %d, error %q", args, status, stderr)
		}
		expectAll(t, stdout, want...)
	}
}
