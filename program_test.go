package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
)

const (
	// asProgram makes the test binary run main, so that the program is tested as a process, race detector and all.
	asProgram = "WORKLOAD_EXPORTER_TEST_MAIN=1"
	waitLimit = time.Minute
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Environ(), asProgram) {
		main()
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// command runs the program with none of this machine's settings and sockets. Its temporary files go to tmp.
func command(t *testing.T, tmp string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 2*waitLimit)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Args[0], append([]string{"--path.rootfs=" + t.TempDir()}, args...)...)
	cmd.Env = []string{asProgram, "TMPDIR=" + tmp, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// finish runs the program to its end.
func finish(t *testing.T, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	cmd := command(t, t.TempDir(), args...)
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// A program is a running exporter.
type program struct {
	t            *testing.T
	cmd          *exec.Cmd
	tmp, logFile string
	address      string
}

func launch(t *testing.T, args ...string) *program {
	t.Helper()
	p := &program{t: t, tmp: t.TempDir(), logFile: filepath.Join(t.TempDir(), "log")}
	p.cmd = command(t, p.tmp, args...)
	log, err := os.Create(p.logFile)
	must(t, err)
	defer log.Close()
	p.cmd.Stderr = log
	must(t, p.cmd.Start())
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		if t.Failed() {
			t.Log(p.log())
		}
	})
	return p
}

// serve launches the program on a free port, and waits for its first snapshot.
func serve(t *testing.T, args ...string) *program {
	t.Helper()
	p := launch(t, append(args, "--web.listen-address=127.0.0.1:0")...)
	listening := regexp.MustCompile(`msg="Listening on" address=(\S+)\n`)
	p.await("its address in the log", func() bool { return listening.MatchString(p.log()) })
	p.address = listening.FindStringSubmatch(p.log())[1]
	p.await("the first snapshot", func() bool { return p.get("/-/ready") == "Ready\n" })
	return p
}

func (p *program) await(what string, done func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(waitLimit); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("still waiting for %s", what)
		}
	}
}

func (p *program) log() string {
	content, err := os.ReadFile(p.logFile)
	must(p.t, err)
	return string(content)
}

func (p *program) get(path string) string {
	p.t.Helper()
	reply, err := http.Get("http://" + p.address + path)
	must(p.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(p.t, err)
	return string(body)
}

// stop sends SIGTERM, and expects a clean exit with nothing given up on.
func (p *program) stop() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	must(p.t, p.cmd.Wait())
	expectNone(p.t, p.log(), "Gave up", "Cutting off")
}

// plainNode writes a node with one service, and returns the flags that point at it.
func plainNode(t *testing.T) (*simnode.Node, []string) {
	t.Helper()
	node := simnode.New(t.TempDir(), func(err error) { t.Fatal(err) })
	node.WriteCgroup("/system.slice/db.service", simnode.Cgroup{User: 1_500_000, Anon: 16 << 20, MemoryMax: 64 << 20})
	paths := node.Paths()
	return node, []string{"--path.procfs=" + paths.Proc, "--path.sysfs=" + paths.Sys, "--path.cgroupfs=" + paths.Cgroup, "--path.devfs=" + paths.Dev}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func expectNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.3000s", part, text)
		}
	}
}
