package kubernetes_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/kubernetes"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	linkDir = "/var/log/containers"
	uid     = "0f3c9a52-7d1e-4b68-9a01-5c2e8d7f6b34"
	slice   = "kubepods-burstable-pod0f3c9a52_7d1e_4b68_9a01_5c2e8d7f6b34.slice"
	// scope is the cgroup of a container under containerd with systemd's driver.
	scope = "/kubepods.slice/kubepods-burstable.slice/" + slice + "/cri-containerd-%s.scope"
)

var sandbox, first, second, third = sourcetest.IDA, sourcetest.IDB, sourcetest.IDC, strings.Repeat("d4", 32)

// A podNode has a pod in the namespace shop, with its sandbox running.
type podNode struct {
	*sourcetest.Node
	name, layout string
}

func newPodNode(t *testing.T, name, layout string) podNode {
	n := podNode{sourcetest.NewNode(t), name, layout}
	n.WriteFile(linkDir+"/stray.log", "")
	n.Mkdir(n.cgroup(sandbox))
	n.Start()
	return n
}

func (n podNode) cgroup(id string) string { return fmt.Sprintf(n.layout, id) }

// link does as the kubelet does, and returns the link's path.
func (n podNode) link(container, id string, restarts int) string {
	path := fmt.Sprintf("%s%s/%.251s.log", n.Root, linkDir, n.name+"_shop_"+container+"-"+id)
	sourcetest.Must(n.TB, os.Symlink(fmt.Sprintf("/var/log/pods/shop_%s_%s/%s/%d.log", n.name, uid, container, restarts), path))
	return path
}

// run starts a container whose cgroup has a higher inode number than the sandbox's, as the kernel would see to.
func (n podNode) run(id string) {
	n.Mkdir(n.cgroup(id))
	older, younger := n.Root+"/cgroup"+n.cgroup(sandbox), n.Root+"/cgroup"+n.cgroup(id)
	var a, b unix.Stat_t
	if unix.Stat(older, &a) == nil && unix.Stat(younger, &b) == nil && a.Ino > b.Ino {
		sourcetest.Must(n.TB, unix.Renameat2(unix.AT_FDCWD, older, unix.AT_FDCWD, younger, unix.RENAME_EXCHANGE))
	}
}

func (n podNode) named(id, container string) string {
	return id + " " + n.name + "/" + container + " kubernetes"
}

func TestLinksNameContainersAndTheirSandbox(t *testing.T) {
	for _, layout := range []string{
		scope,
		"/kubepods.slice/kubepods-burstable.slice/" + slice + "/crio-%s.scope",
		"/kubepods.slice/kubepods-burstable.slice/" + slice + "/docker-%s.scope",
		"/kubelet.slice/kubelet-kubepods.slice/kubelet-" + slice + "/cri-containerd-%s.scope",
		"/kubepods/burstable/pod" + uid + "/%s",
		"/system.slice/containerd.service/" + slice + ":cri-containerd:%s",
	} {
		n := newPodNode(t, "api-7d9", layout)
		n.run(first)
		n.link("side-car", first, 3)
		f := n.Want(n.named(sandbox, "POD"), n.named(first, "side-car"))
		for _, target := range f.Targets {
			sourcetest.Equal(t, "namespace", target.Namespace, "shop")
			sourcetest.Equal(t, "owns the network", target.Sandbox, target.ID == sandbox)
		}
		sourcetest.Equal(t, "restarts", f.Target(first).Restarts, procfs.Some[uint64](3))
		sourcetest.Equal(t, "the sandbox's restarts", f.Target(sandbox).Restarts.OK, false)
	}
}

func TestContainerWithoutItsLinkIsNoSandbox(t *testing.T) {
	n := newPodNode(t, "api", scope)
	n.link("init", first, 0)
	n.Want(n.named(sandbox, "POD"))
	n.run(second)
	n.Want(n.named(sandbox, "POD"))
	n.Want(n.named(sandbox, "POD"), n.named(second, ""))
	n.link("app", second, 0)
	n.Want(n.named(sandbox, "POD"), n.named(second, "app"))
}

func TestKataPodIsItsSandbox(t *testing.T) {
	n := newPodNode(t, "api", "/kubepods/besteffort/pod"+uid+"/kata_%s")
	n.link("app", first, 0)
	sourcetest.Equal(t, "namespace", n.Want(n.named(sandbox, "POD")).Target(sandbox).Namespace, "shop")
}

func TestCutLinks(t *testing.T) {
	const container = "a-container-with-a-name-of-forty-letters"
	for _, digitsLeft := range []int{63, 12, 4, 1, 0, -1, -9} {
		n := newPodNode(t, strings.Repeat("p", 251-len("_shop_"+container+"-")-digitsLeft), scope)
		n.run(first)
		n.link(container, first, 0)
		n.Want(n.named(sandbox, "POD"), n.named(first, container))
	}
}

func TestLinksWithoutIDsNameNoContainerByChance(t *testing.T) {
	n := newPodNode(t, strings.Repeat("p", 243), scope)
	n.run(first)
	n.link("one", first, 0)
	n.link("two", second, 0)
	n.Want(n.named(sandbox, "POD"), n.named(first, ""))
}

func TestLinkWithAnotherTargetStillNames(t *testing.T) {
	n := newPodNode(t, "api", scope)
	sourcetest.Must(t, os.Symlink("/elsewhere", n.Root+linkDir+"/api_shop_app-"+sandbox+".log"))
	n.Want(n.named(sandbox, "app"))
}

func TestNamesOutliveTheirLink(t *testing.T) {
	n := newPodNode(t, "api", scope)
	link := n.link("app", first, 0)
	n.Step()
	sourcetest.Must(t, os.Remove(link))
	n.Step()
	n.run(first)
	n.Want(n.named(sandbox, "POD"), n.named(first, "app"))

	n.Rmdir(n.cgroup(first))
	for range 40 {
		n.Want(n.named(sandbox, "POD"))
	}
	n.run(first)
	n.Step()
	n.Want(n.named(sandbox, "POD"), n.named(first, ""))
}

func TestUnchangedFolderIsNotRead(t *testing.T) {
	n := newPodNode(t, "api", scope)
	n.link("app", first, 0)
	sourcetest.Must(t, os.Chtimes(n.Root+linkDir, sourcetest.LongAgo, sourcetest.LongAgo))
	watch, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	sourcetest.Must(t, err)
	defer unix.Close(watch)
	_, err = unix.InotifyAddWatch(watch, n.Root+linkDir, unix.IN_OPEN)
	sourcetest.Must(t, err)
	for step := range 4 {
		n.Want(n.named(sandbox, "POD"))
		_, err := unix.Read(watch, make([]byte, 4096))
		sourcetest.Equal(t, "opened", err == nil, step == 0)
	}
}

func TestMissingSocketIsNoFaultWhileLinksCanBeRead(t *testing.T) {
	n := newPodNode(t, "api", scope)
	f := n.Want(sourcetest.Short("kubernetes"))
	sourcetest.Equal(t, "kubernetes", f.Status("kubernetes").State, workload.SourceUp)
	sourcetest.Equal(t, "containerd", f.Status("containerd").State, workload.SourceAbsent)

	sourcetest.Must(t, os.RemoveAll(n.Root+linkDir))
	f = n.Step()
	sourcetest.Equal(t, "kubernetes", f.Status("kubernetes").State, workload.SourceDown)
	sourcetest.Equal(t, "containerd", f.Status("containerd").State, workload.SourceDown)
}

func FuzzLogLink(f *testing.F) {
	f.Add("pod_ns_web-"+first+".log", "/var/log/pods/ns_pod_"+uid+"/web/0.log")
	f.Fuzz(func(t *testing.T, name, target string) {
		if whole, ok := kubernetes.ParseLink(name, target); ok && !strings.HasPrefix(whole, strings.TrimSuffix(name, ".log")) {
			t.Fatalf("%q to %q gives %q", name, target, whole)
		}
	})
}
