package main

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
)

// ask runs a command against the program, and returns its output with every run of white space as one blank.
func (p *program) ask(args ...string) string {
	p.t.Helper()
	stdout, stderr, _ := finish(p.t, append(args, "--url="+p.address)...)
	return strings.Join(strings.Fields(stdout+stderr), " ")
}

func TestTheCommandsWorkOnTheDemo(t *testing.T) {
	t.Parallel()
	p := serve(t, "--demo", "--metrics.step=1s")
	p.await("the kill", func() bool { return strings.Contains(p.get("/runs?appname=thumbnailer"), "oom_own_limit") })
	story := p.ask("why", "thumbnailer")
	expectAll(t, story, "thumbnailer (demo thumbnailer) was killed for memory (its own 256 MiB limit) at ", "exit code 137", "Memory in the ", "█")
	if !regexp.MustCompile(`Largest processes \d+ m?s before convert \d+ MiB \(gone\)`).MatchString(story) {
		t.Errorf("the processes are not in %q", story)
	}
	expectAll(t, p.ask("why"), "Right now on ", "shop-cache-1", "MiB of memory left", "thumbnailer oom_own_limit")
	expectAll(t, p.ask("why", "nginx"), "nginx.service has run since ")
	expectAll(t, p.ask("top"), "the rest", "session-7.scope", "TROUBLE transcoder ")
	expectAll(t, p.ask("top", "transcoder"), "2 processes", "ffmpeg")
	expectAll(t, p.ask("top", "session-7"), "pg_restore")
	completions, _, _ := finish(t, "--completion-bash", "why", "--url", p.address, "")
	expectAll(t, completions, "nginx.service\n")

	p.stop()
	if stdout, stderr, status := finish(t, "why", "--url="+p.address); status != 1 || stdout != "" || strings.Count(stderr, "\n") != 1 {
		t.Errorf("with the exporter down: status %d, output %q, error %q", status, stdout, stderr)
	}
}

func TestAnIncidentKeepsItsPastAcrossAReboot(t *testing.T) {
	t.Parallel()
	const db = "/system.slice/db.service"
	node, flags := plainNode(t)
	for pid, name := range map[int]string{10: "master", 11: "worker"} {
		node.WriteProcess(simnode.Process{PID: pid, Name: name, RSS: uint64(1+(pid-10)*59) << 20, Cgroup: db, Namespace: simnode.HostNamespace})
	}
	node.WriteCgroup(db, simnode.Cgroup{Procs: []int{10, 11}, Anon: 62 << 20, MemoryMax: 64 << 20})
	node.WriteCgroup("/system.slice", simnode.Cgroup{})
	flags = append(flags, "--metrics.step=1s", "--web.history=2m", "--state.file="+filepath.Join(t.TempDir(), "state"))
	p := serve(t, flags...)
	p.await("three steps", func() bool { return strings.Count(p.get("/history?id=db.service"), "65011712") >= 3 })
	node.RemoveProcess(11)
	for _, file := range []string{"db.service/memory.events.local", "db.service/memory.events", "memory.events"} {
		node.WriteCgroupFile("/system.slice", file, "low 0\nhigh 0\nmax 1\noom 1\noom_kill 1\noom_group_kill 0\n")
	}
	p.await("the incident", func() bool { return strings.Contains(p.get("/incidents"), `"worker"`) })
	at := regexp.MustCompile(`\{"time":"([^"]+)","first_time"`).FindStringSubmatch(p.get("/incidents"))[1]
	route := "/history?id=db.service&incident=" + url.QueryEscape(at)
	minutes := p.get(route)
	expectAll(t, minutes, "65011712,65011712,65011712")
	p.stop()

	node.RemoveCgroup(db)
	node.Write("proc/sys/kernel/random/boot_id", "another-boot\n")
	p = serve(t, flags...)
	expectAll(t, p.ask("why", "db"), "lost a process to the OOM killer", "62 MiB to 62 MiB", "worker 60 MiB (gone), master 1 MiB")
	for _, route := range []string{route, "/history?id=db.service"} {
		if got := p.get(route); got != minutes {
			t.Errorf("%s was %s and is %s", route, minutes, got)
		}
	}
}

// A terminal is the far end of a pseudo-terminal.
type terminal struct {
	t           *testing.T
	master, tty *os.File
}

func openTerminal(t *testing.T) *terminal {
	t.Helper()
	// Without O_NONBLOCK a read would have no deadline.
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	must(t, err)
	term := &terminal{t: t, master: os.NewFile(uintptr(fd), "ptmx")}
	t.Cleanup(func() { _ = term.master.Close() })
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	must(t, err)
	term.tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = term.tty.Close() })
	must(t, term.master.SetReadDeadline(time.Now().Add(waitLimit)))
	return term
}

func (term *terminal) resize(columns, rows uint16) {
	must(term.t, unix.IoctlSetWinsize(int(term.tty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: columns, Row: rows}))
}

// frame returns what is drawn up to the next clearing of the rest of the screen.
func (term *terminal) frame() string {
	var drawn []byte
	for one := make([]byte, 1); !strings.HasSuffix(string(drawn), "\x1b[J"); drawn = append(drawn, one...) {
		_, err := term.master.Read(one)
		must(term.t, err)
	}
	return string(drawn)
}

// extent returns the columns and rows that a frame takes.
func extent(frame string) (columns, rows int) {
	for line := range strings.SplitSeq(regexp.MustCompile("\x1b\\[[0-9]*[HJKm]").ReplaceAllString(frame, ""), "\r\n") {
		columns, rows = max(columns, len([]rune(line))), rows+1
	}
	return columns, rows
}

func TestTopRedrawsOnATerminalUntilCtrlC(t *testing.T) {
	t.Parallel()
	p := serve(t, "--demo", "--metrics.step=1s")
	for variable, coloured := range map[string]bool{"TERM=xterm": true, "NO_COLOR=1": false} {
		term := openTerminal(t)
		term.resize(80, 16)
		top := command(t, t.TempDir(), "top", "--url="+p.address)
		top.Env, top.Stdin, top.Stdout, top.Stderr = append(top.Env, variable), term.tty, term.tty, term.tty
		top.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		must(t, top.Start())

		first := term.frame()
		expectAll(t, first, "\x1b[H", "TROUBLE", " more\r\n")
		if columns, rows := extent(first); columns > 80 || rows != 16 || strings.Contains(first, "\x1b[1m") != coloured {
			t.Errorf("with %s, %d columns and %d rows: %q", variable, columns, rows, first)
		}
		p.await("new figures", func() bool { return term.frame() != first })
		term.resize(50, 12)
		p.await("a smaller frame", func() bool {
			columns, rows := extent(term.frame())
			return columns <= 50 && rows == 12
		})
		_, err := term.master.WriteString("\x03")
		must(t, err)
		must(t, top.Wait())
	}
}
