package inguest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// PodmanBusybox is the image that every Podman has.
const PodmanBusybox = "localhost/busybox:latest"

// A Podman is one user's Podman and systemd. All tests share it, and it outlives them.
type Podman struct {
	UID int
	// become is the command line that runs another as the user.
	become []string
	// manager is the option by which systemctl finds the user's systemd.
	manager, quadletDir string
	setUp               string

	once sync.Once
	err  error
}

var (
	rootPodman = &Podman{become: []string{"env"}, manager: "--system", quadletDir: "/etc/containers/systemd"}

	rootlessPodman = &Podman{
		UID:     1500,
		become:  []string{"runuser", "--user=dev", "--", "env", "--chdir=/", "XDG_RUNTIME_DIR=/run/user/1500"},
		manager: "--user", quadletDir: "/home/dev/.config/containers/systemd",
		setUp: `id dev || useradd --create-home --uid 1500 dev
			chmod 700 /home/dev && loginctl enable-linger dev && systemctl start user@1500`,
	}
)

// RootPodman returns root's Podman. Its socket is off.
func RootPodman(tb testing.TB) *Podman {
	tb.Helper()
	return rootPodman.ready(tb)
}

// RootlessPodman returns the Podman of the user dev, whose home has mode 0700. Its socket is off.
func RootlessPodman(tb testing.TB) *Podman {
	tb.Helper()
	return rootlessPodman.ready(tb)
}

func (p *Podman) ready(tb testing.TB) *Podman {
	tb.Helper()
	busybox := BusyboxTar(tb)
	p.once.Do(func() {
		if _, p.err = harness.Output("sh", "-ec", p.setUp); p.err == nil {
			_, p.err = p.Output("podman", "import", busybox, PodmanBusybox)
		}
	})
	harness.Must(tb, p.err)
	return p
}

// Output is harness.Output as the user.
func (p *Podman) Output(command ...string) (string, error) {
	return harness.Output(p.become[0], slices.Concat(p.become[1:], command)...)
}

// Undo runs a command as the user when the test ends. It may fail.
func (p *Podman) Undo(tb testing.TB, command ...string) {
	tb.Cleanup(func() { _, _ = p.Output(command...) })
}

func (p *Podman) must(tb testing.TB, command ...string) string {
	tb.Helper()
	output, err := p.Output(command...)
	harness.Must(tb, err)
	return output
}

// Sh runs a shell script as the user. It must succeed.
func (p *Podman) Sh(tb testing.TB, script string) string {
	tb.Helper()
	return p.must(tb, "sh", "-ec", script)
}

// Run runs a podman command that must succeed, and returns its trimmed output.
func (p *Podman) Run(tb testing.TB, args ...string) string {
	tb.Helper()
	return p.must(tb, append([]string{"podman"}, args...)...)
}

// RunContainer starts a container with `podman run`'s options, image and command. It returns the container's id, and
// removes it when the test ends.
func (p *Podman) RunContainer(tb testing.TB, name string, args ...string) string {
	tb.Helper()
	p.Undo(tb, "podman", "rm", "--force", "--time=0", name)
	return p.Run(tb, append([]string{"run", "--detach", "--name=" + name}, args...)...)
}

// StartSocket turns the API socket on until the test ends. Tests that run in parallel see that too.
func (p *Podman) StartSocket(tb testing.TB) {
	tb.Helper()
	p.Undo(tb, "systemctl", p.manager, "stop", "podman.socket", "podman.service")
	p.must(tb, "systemctl", p.manager, "start", "podman.socket")
}

// StartQuadlet runs a sleeping busybox from the file NAME.container, which gets the given lines in its [Container]
// section. It returns the id of the container, which Podman calls systemd-NAME. Debian 12 has no Quadlet.
func (p *Podman) StartQuadlet(tb testing.TB, name string, lines ...string) string {
	tb.Helper()
	file := p.quadletDir + "/" + name + ".container"
	p.Undo(tb, "sh", "-c", fmt.Sprintf("systemctl %s stop %s; rm %s", p.manager, name, file))
	// By default the unit waits for a network, which the guest does not have.
	p.Sh(tb, fmt.Sprintf(`mkdir -p %[1]s && cat >%[2]s <<'END'
[Quadlet]
DefaultDependencies=false
[Service]
TimeoutStartSec=300
[Container]
Image=%[3]s
Exec=sleep 9999
Network=none
StopTimeout=0
%[4]s
END
systemctl %[5]s daemon-reload && systemctl %[5]s start %[6]s`, p.quadletDir, file, PodmanBusybox, strings.Join(lines, "\n"), p.manager, name))
	return p.Run(tb, "inspect", "--format={{.Id}}", "systemd-"+name)
}
