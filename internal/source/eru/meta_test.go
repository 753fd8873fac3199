package eru_test

import (
	"encoding/json"
	"os"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/eru"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	metaDir   = "/run/eru/workloads"
	podCgroup = "/eru.slice/eru-1.service"
	asUnit    = "eru-1.service eru-1/ systemd"
	asPod     = "7be1 billing/db ERU"
)

func meta(fields string) string {
	return `{"id": "7be1", "appname": "billing", "entrypoint": "db", "networks": {"eru-cni": "192.0.2.9"},
		"labels": {"team": "pay", "eru.build": "7"}, "cgroup": "/sys/fs/cgroup` + podCgroup + `/", ` + fields + `}`
}

func TestMetaFileAttachments(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir(podCgroup + "/inner.service")
	n.WriteFile(metaDir+"/7be1.json.tmp", "half")
	written := sourcetest.LongAgo.Local()
	for fields, want := range map[string]workload.Attachment{
		`"kind": "process"`:                                {},
		`"kind": "process", "iface": "eth1"`:               {Interfaces: []string{"eth1"}},
		`"kind": "process", "netns_pid": 42`:               {PID: 42, PIDTime: written},
		`"kind": "vm", "netns_pid": 0, "iface": "tap0"`:    {Unbooted: true},
		`"kind": "vm", "netns_pid": 42`:                    {Unbooted: true},
		`"kind": "vm", "netns_pid": 4242, "iface": "tap0"`: {PID: 4242, PIDTime: written, Interfaces: []string{"tap0"}, Mirrored: true},
	} {
		n.WriteFile(metaDir+"/7be1.json", "\uFEFF"+meta(fields))
		target := n.Want(asPod).Target("7be1")
		sourcetest.Equal(t, fields, target.Attachment, want)
		sourcetest.Equal(t, "labels", target.Labels, []workload.Label{{Key: "team", Value: "pay"}})
	}
	n.WantLogged("level=", 0)
	sourcetest.Must(t, os.RemoveAll(n.Root+metaDir))
	sourcetest.Equal(t, "state", n.Want("inner.service inner/ systemd").Status("eru").State, workload.SourceAbsent)
}

var brokenMetas = map[string]string{
	"":                                       "unexpected end",
	`[]`:                                     "cannot unmarshal",
	meta(`"kind": "pod"`):                    "not process or vm",
	meta(`"kind": "vm", "id": ""`):           "id is missing",
	meta(`"kind": "vm", "netns_pid": "42"`):  "netns_pid",
	meta(`"kind": "vm", "netns_pid": -1`):    "is negative",
	meta(`"kind": "vm", "iface": "../eth0"`): "not an interface name",
	meta(`"kind": "vm", "cgroup": "/sys/fs/cgroup/"`):       "not below",
	meta(`"kind": "vm", "cgroup": "/sys/fs/cgroup/../bpf"`): "not below",
	meta(`"kind": "vm", "cgroup": "eru.slice"`):             "not below",
}

func TestBrokenMetaFileIsLoggedOnceAndSkipped(t *testing.T) {
	for text, cause := range brokenMetas {
		n := sourcetest.NewNode(t)
		n.Mkdir(podCgroup)
		n.WriteFile(metaDir+"/7be1.json", text)
		n.Want(asUnit)
		n.Want(asUnit)
		n.WantLogged(cause, 1)
		n.WriteFile(metaDir+"/7be1.json", meta(`"kind": "process"`))
		n.Want(asPod)
	}
}

func TestOddFilesCostOnlyThemselves(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir(podCgroup)
	n.WriteFile(metaDir+"/7be1.json", meta(`"kind": "process"`))
	n.WriteFile(metaDir+"/huge.json", "")
	sourcetest.Must(t, os.Truncate(n.Root+metaDir+"/huge.json", 1<<36))
	sourcetest.Must(t, unix.Mkfifo(n.Root+metaDir+"/fifo.json", 0o644))
	sourcetest.Must(t, os.Symlink("/dev/zero", n.Root+metaDir+"/endless.json"))
	sourcetest.Must(t, os.Symlink("loop.json", n.Root+metaDir+"/loop.json"))
	n.Want(asPod)
	sourcetest.Equal(t, "refusals", n.Want(asPod).Refused("state_file_size"), 1)
	n.WantLogged("Skipping a broken file", 4)
}

func TestHalfWrittenFileKeepsItsWorkloadForAMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := sourcetest.NewNode(t)
		n.Mkdir(podCgroup)
		n.WriteFile(metaDir+"/7be1.json", meta(`"kind": "process"`))
		n.Want(asPod)
		n.WriteFile(metaDir+"/7be1.json", `{"id": "7b`)
		sourcetest.Must(t, os.Chtimes(n.Root+metaDir+"/7be1.json", time.Now(), time.Now()))
		n.Want(asPod)
		n.WantLogged("level=", 0)
		time.Sleep(time.Second)
		n.Want(asUnit)
		n.WantLogged("Skipping a broken file", 1)
	})
}

func TestHugeNamesInAMetaFileNameNothing(t *testing.T) {
	huge := strings.Repeat("x", limits.MaxNameBytes)
	for _, file := range []struct{ path, text string }{
		{metaDir + "/7be1.json", meta(`"kind": "process", "entrypoint": "` + huge + `"`)},
	} {
		n := sourcetest.NewNode(t)
		n.Mkdir(podCgroup)
		n.WriteFile(file.path, file.text)
		n.Step()
		sourcetest.Equal(t, file.path, n.Want(asUnit).Refused("state_file_size"), 1)
	}
}

func FuzzMetaFile(f *testing.F) {
	f.Add([]byte(meta(`"kind": "vm", "netns_pid": 4242, "iface": "tap0"`)))
	for text := range brokenMetas {
		f.Add([]byte(text))
	}
	e := adapter.NewEnv(adapter.Config{LabelBytes: 64})
	f.Fuzz(func(t *testing.T, data []byte) {
		targets, _ := eru.ParseMeta(e, data)
		for cgroup, target := range targets {
			if cgroup == "/" || cgroup != path.Clean("/"+cgroup) || target.ID == "" || target.PID < 0 {
				t.Fatalf("accepted %q: %+v", cgroup, target)
			}
		}
	})
}

func BenchmarkGrowth(b *testing.B) {
	sourcetest.Growth(b, "meta_file_bytes", 10_000, metaFileWork)
}

func metaFileWork(b *testing.B, size int) func() {
	labels, err := json.Marshal(sourcetest.ManyLabels(size / len(`"example.com/0000":"yes",`)))
	sourcetest.Must(b, err)
	e, file := sourcetest.NewNode(b).Env, []byte(meta(`"kind": "process", "labels": `+string(labels)))
	return func() {
		_, err := eru.ParseMeta(e, file)
		sourcetest.Must(b, err)
	}
}
