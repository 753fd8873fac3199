package kubernetes

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// cutLength is the length to which the kubelet cuts a link's name. It keeps the ".log".
const cutLength = 255

// A link is what the kubelet leaves in /var/log/containers once it has started a container. A sandbox has none.
//
//	POD_NAMESPACE_CONTAINER-ID.log -> /var/log/pods/NAMESPACE_POD_UID/CONTAINER/RESTARTS.log
type link struct {
	kubelet.Member
	// id is only the start of the container's id if the name was cut, and may then be empty.
	id string
	// podUID and restarts are unknown if the target has another form.
	podUID   string
	restarts procfs.Maybe[uint64]
}

func (l link) isCut() bool {
	return !text.IsContainerID(l.id)
}

// parseLink relies on Kubernetes' rules for names: none can hold an underscore.
func parseLink(name, target string) (link, bool) {
	l := parseTarget(target)
	stem, isLog := strings.CutSuffix(name, ".log")
	if !isLog {
		return l, false
	}
	names := l.Pod + "_" + l.Namespace + "_" + l.Container + "-"
	if id, ok := strings.CutPrefix(stem, names); l.Pod != "" && (ok || strings.HasPrefix(names, stem)) {
		if ok {
			l.id = id
		}
		return l, !l.isCut() || len(name) == cutLength
	}

	dash := strings.LastIndexByte(stem, '-')
	parts := strings.Split(stem[:max(dash, 0)], "_")
	if len(parts) != 3 || parts[0] == "" {
		return l, false
	}
	l.id, l.Member = stem[dash+1:], kubelet.Member{Pod: parts[0], Namespace: parts[1], Container: parts[2]}
	return l, !l.isCut() || len(name) == cutLength && len(l.id) >= uniqueOnNode
}

func parseTarget(target string) link {
	containerDir := filepath.Dir(target)
	pod := strings.Split(filepath.Base(filepath.Dir(containerDir)), "_")
	restarts, err := strconv.ParseUint(strings.TrimSuffix(filepath.Base(target), ".log"), 10, 32)
	if len(pod) != 3 || err != nil {
		return link{}
	}
	return link{
		Member: kubelet.Member{Namespace: pod[0], Pod: pod[1], Container: filepath.Base(containerDir)},
		podUID: pod[2], restarts: procfs.Some(restarts),
	}
}

// A listing has a folder's links by their names. It never changes.
type listing struct {
	links map[string]datedLink
}

// A datedLink has the time at which it was made, a moment after its container's start.
type datedLink struct {
	link
	made time.Time
}

// A linkFolder lists the links again only when the folder has changed. It never follows one.
type linkFolder struct {
	env *adapter.Env
	dir string

	latest *listing
	// stamp is the folder's as of latest, or zero if it could still change unnoticed.
	stamp filecache.Stamp
}

// read returns the last listing beside an error, and nil if there has been none.
func (f *linkFolder) read() (*listing, error) {
	dir, err := f.env.Confine(f.dir)
	if err != nil {
		return f.latest, err
	}
	stamp, err := filecache.StampOf(dir)
	if err != nil || stamp == f.stamp {
		return f.latest, err
	}
	if !stamp.Settled() {
		stamp = filecache.Stamp{}
	}
	names, err := filecache.ListNames(f.env, dir)
	if err != nil {
		return f.latest, err
	}
	links := make(map[string]datedLink, len(names))
	for _, name := range names {
		if l, ok := f.readLink(dir, name); ok {
			links[name] = l
		}
	}
	f.latest, f.stamp = &listing{links: links}, stamp
	return f.latest, nil
}

func (f *linkFolder) readLink(dir, name string) (datedLink, bool) {
	// A name that was cut can come back for another container.
	if f.latest != nil {
		if l, known := f.latest.links[name]; known && !l.isCut() {
			return l, true
		}
	}
	info, err := os.Lstat(dir + "/" + name)
	if err != nil {
		return datedLink{}, false
	}
	target, _ := os.Readlink(dir + "/" + name) // The name alone tells most.
	l, ok := parseLink(name, target)
	return datedLink{l, info.ModTime()}, ok
}
