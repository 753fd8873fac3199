package podman_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/podman"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	systemConfig = "/etc/containers/storage.conf"
	userConfig   = "/home/dev/.config/containers/storage.conf"
	userRunDir   = "/run/user/1000/containers/overlay-containers/"
	userList     = "/home/dev/.local/share/containers/storage/overlay-containers/containers.json"
)

var (
	rootCgroup = "/machine.slice/libpod-" + sourcetest.IDA + ".scope"
	userCgroup = sourcetest.UserManager + "/app.slice/wiki.service/libpod-payload-" + sourcetest.IDA
	wiki       = sourcetest.IDA + " wiki/ podman"
)

func nodeWith(t *testing.T, cgroup string) *sourcetest.Node {
	n := sourcetest.NewNode(t)
	n.WriteFile("/etc/passwd", "dev:x:1000:1000::/home/dev:/bin/sh\n")
	n.Mkdir(cgroup)
	return n
}

func TestStorageIsWherePodmanIsToldToPutIt(t *testing.T) {
	const list, volatile = "/overlay-containers/containers.json", "/overlay-containers/volatile-containers.json"
	for name, test := range map[string]struct{ cgroup, configFile, config, list string }{
		"transient_store":          {rootCgroup, systemConfig, "transient_store = true", "/run/containers/storage" + volatile},
		"runroot":                  {rootCgroup, systemConfig, `runroot = "/tmp/run"`, "/tmp/run" + volatile},
		"graphroot":                {rootCgroup, systemConfig, `graphroot = "/data/pods"`, "/data/pods" + list},
		"the distribution's":       {rootCgroup, "/usr/share/containers/storage.conf", `graphroot = '/data'`, "/data" + list},
		"configured after its use": {rootCgroup, systemConfig, `graphroot = "/data"`, "/var/lib/containers/storage" + list},
		"a user's transient_store": {userCgroup, userConfig, "transient_store = true", "/run/user/1000/containers" + volatile},
		"a user's graphroot":       {userCgroup, userConfig, `graphroot = "$HOME/pods"`, "/home/dev/pods" + list},
		"rootless_storage_path":    {userCgroup, systemConfig, `rootless_storage_path = "/data/${USER}-$UID"`, "/data/dev-1000" + list},
		"a drop-in":                {rootCgroup, "/etc/containers/storage.conf.d/10-disk.conf", `graphroot = "/data"`, "/data" + list},
		"a rootful drop-in":        {rootCgroup, "/etc/containers/storage.rootful.conf.d/10-disk.conf", `graphroot = "/data"`, "/data" + list},
		"a rootless drop-in":       {userCgroup, "/usr/share/containers/storage.rootless.conf.d/a.conf", `graphroot = "/data/$UID"`, "/data/1000" + list},
		"a drop-in for one user":   {userCgroup, "/etc/containers/storage.rootless.conf.d/1000/a.conf", `graphroot = "/data"`, "/data" + list},
		"a user's own drop-in":     {userCgroup, userConfig + ".d/a.conf", `graphroot = "$HOME/pods"`, "/home/dev/pods" + list},
		"a path that climbs out":   {userCgroup, userConfig, `graphroot = "/../../pods"`, "/pods" + list},
	} {
		t.Run(name, func(t *testing.T) {
			n := nodeWith(t, test.cgroup)
			n.WriteFile(test.configFile, "\uFEFF# Saved on Windows.\r\n[storage]\r\ndriver = \"overlay\"\r\n"+test.config+"\r\n")
			n.WriteFile(test.list, storage(sourcetest.IDA, "wiki"))
			n.Start()
			sourcetest.Equal(t, "state", n.Want(wiki).Status("podman").State, workload.SourceUp)
		})
	}
}

func TestBadConfigurationIsNamedOnceAndCostsNoOtherNames(t *testing.T) {
	for cause, spoil := range map[string]func(*sourcetest.Node){
		"toml":      func(n *sourcetest.Node) { n.WriteFile(userConfig, "[storage") },
		"too large": func(n *sourcetest.Node) { n.WriteFile(userConfig, strings.Repeat("#", 2<<20)) },
		"a FIFO": func(n *sourcetest.Node) {
			n.WriteFile(userConfig+".old", "")
			sourcetest.Must(t, unix.Mkfifo(n.Root+userConfig, 0o600))
		},
	} {
		n := nodeWith(t, userCgroup)
		n.WriteFile(userList, storage(sourcetest.IDA, "wiki"))
		spoil(n)
		for range 3 {
			n.Want(wiki)
		}
		n.WantLogged("Skipping a broken file", 1)
		n.WantLogged("err=\""+strings.Replace(cause, "a FIFO", "not a regular file, but a FIFO", 1), 1)
	}
}

func TestUsersLinkStaysInsideTheRoot(t *testing.T) {
	outside := sourcetest.NewNode(t)
	outside.WriteFile(userList, storage(sourcetest.IDA, "outside"))
	n := nodeWith(t, userCgroup)
	n.WriteFile("/home/dev/.profile", "")
	sourcetest.Must(t, os.Symlink(outside.Root+"/home/dev/.local", n.Root+"/home/dev/.local"))
	n.Want(sourcetest.Short("podman"))
	n.WriteFile(outside.Root+userList, storage(sourcetest.IDA, "wiki"))
	n.Want(wiki)
}

func TestErrorNamesTheStorageAndNoDriver(t *testing.T) {
	n := nodeWith(t, userCgroup)
	sourcetest.Equal(t, "reason", n.Step().Status("podman").Reason,
		"open "+n.Root+"/home/dev/.local/share/containers/storage: no such file or directory")
}

func TestHealthWithoutASocket(t *testing.T) {
	n := nodeWith(t, userCgroup)
	n.WriteFile(userList, storage(sourcetest.IDA, "wiki"))
	health := func() (string, string) {
		target := n.Want(wiki).Target(sourcetest.IDA)
		return target.Health, target.HealthGap.Cure
	}
	if _, cure := health(); !strings.Contains(cure, "`systemctl --user enable --now podman.socket` as user 1000") {
		t.Errorf("with no run root, the cure is %q", cure)
	}
	for _, step := range []struct {
		file, text, health string
		gap                bool
	}{
		{"userdata/hostname", "wiki", "", false},
		{"healthcheck.log", `{"Status": "starting", "FailingStreak": 0, "Log": null}`, "starting", false},
		{"healthcheck.log", `{"Status": "unhealthy", "Log": [{"ExitCode": 1}]}`, "unhealthy", false},
		{"healthcheck.log", `{"Status`, "", true},
	} {
		n.WriteFile(userRunDir+sourcetest.IDA+"/"+step.file, step.text)
		got, cure := health()
		sourcetest.Equal(t, step.text, []any{got, cure != ""}, []any{step.health, step.gap})
	}
}

func TestHealthIsNotKeptFromASocketThatHasGone(t *testing.T) {
	n := nodeWith(t, rootCgroup)
	c := sourcetest.Named(sourcetest.IDA, "wiki")
	c.Details.Health = "healthy"
	d := n.ServeEngine(n.Setting(podman.Socket), c)
	n.Start()
	sourcetest.Equal(t, "health", n.Want(wiki).Target(c.ID).Health, "healthy")
	d.Stop()
	n.AwaitState("podman", workload.SourceDown)
	sourcetest.Equal(t, "health", n.Want(wiki).Target(c.ID).Health, "")
}

func TestUsersSocketThatAppearsLater(t *testing.T) {
	n := nodeWith(t, userCgroup)
	n.WriteFile(userList, storage(sourcetest.IDA, "wiki"))
	n.Start()
	n.Want(wiki)
	c := sourcetest.Named(sourcetest.IDA, "wiki")
	c.Details.Health = "healthy"
	d := n.ServeEngine(n.Root+"/run/user/1000/podman/podman.sock", c)
	n.Until("its health", func(f sourcetest.Found) bool { return f.Target(c.ID).Health == "healthy" })
	d.Stop()
	f := n.Until("a gap", func(f sourcetest.Found) bool { return f.Target(c.ID).HealthGap.Reason != "" })
	sourcetest.Equal(t, "state", f.Status("podman").State, workload.SourceUp)
}

func TestInfraContainersAppHasNoPodID(t *testing.T) {
	n := nodeWith(t, rootCgroup)
	n.WriteFile(rootStorage+"containers.json", storage(sourcetest.IDA, "3f2a9c81d0e4-infra"))
	target := n.Want(sourcetest.IDA + " infra/ podman").Target(sourcetest.IDA)
	sourcetest.Equal(t, "name and sandbox", []any{target.Name, target.Sandbox}, []any{"3f2a9c81d0e4-infra", true})
}

func TestTheLastDropInWinsAndABrokenOneCostsOnlyItself(t *testing.T) {
	n := nodeWith(t, rootCgroup)
	for name, graphRoot := range map[string]string{
		systemConfig: `"/main"`,
		"/etc/containers/storage.conf.d/10-early.conf":         `"/early"`,
		"/usr/share/containers/storage.conf.d/20-disk.conf":    `"/hidden"`,
		"/etc/containers/storage.rootful.conf.d/20-disk.conf":  `"/data"`,
		"/etc/containers/storage.conf.d/30-broken.conf":        `"/broken`,
		"/etc/containers/storage.conf.d/40-disk.conf.bak":      `"/backup"`,
		"/etc/containers/storage.rootless.conf.d/50-user.conf": `"/users"`,
	} {
		n.WriteFile(name, "[storage]\ngraphroot = "+graphRoot+"\n")
	}
	n.WriteFile("/data/overlay-containers/containers.json", storage(sourcetest.IDA, "wiki"))
	n.Want(wiki)
	n.Want(wiki)
	n.WantLogged("30-broken.conf", 1)
}
