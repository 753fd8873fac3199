package podman

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A storage is what one user's files say of their containers.
type storage struct {
	*filecache.Reader[stored]
	env    *adapter.Env
	roots  rootFinder
	lists  *filecache.Files
	health *healthLogs
	// lastReads belongs to read.
	lastReads [keptReads]filecache.Targets
}

// keptReads lets a container that has been removed keep its name until its exit is counted.
const keptReads = 3

// stored is by container id.
type stored struct {
	// reads are newest first.
	reads  [keptReads]filecache.Targets
	health map[string]healthLog
}

func (s *stored) target(id string) *workload.Target {
	for _, targets := range s.reads {
		if t := targets[id]; t != nil {
			return t
		}
	}
	return nil
}

func newStorage(e *adapter.Env, uid string) *storage {
	s := &storage{
		env:    e,
		roots:  rootFinder{env: e, uid: uid, configs: configFiles{env: e, uid: uid}},
		lists:  filecache.NewFiles(e, orchestrator, limits.MaxStorageBytes, listParser(e)),
		health: newHealthLogs(e, uid),
	}
	shown := "~/.local/share/containers of user " + uid
	if uid == dockerapi.RootUID {
		shown = e.HostPath(rootGraphRoot)
	}
	s.Reader = filecache.NewReader(e, orchestrator, shown, s.read)
	return s
}

func (s *storage) read() (stored, error) {
	graphRoots, runRoots, err := s.roots.find()
	if err != nil {
		return stored{}, err
	}
	graphDirs, graphErr := s.containerDirs(graphRoots)
	runDirs, _ := s.containerDirs(runRoots) // The health logs say what that costs.
	var paths []string
	for _, dir := range graphDirs {
		paths = append(paths, dir+"/containers.json", dir+"/volatile-containers.json")
	}
	for _, dir := range runDirs {
		paths = append(paths, dir+"/volatile-containers.json") // With transient_store.
	}
	targets, err := s.lists.Load(paths)
	if s.lists.Missing() {
		err = cmp.Or[error](graphErr, &fs.PathError{Op: "open", Path: graphRoots[0] + "/*-containers/containers.json", Err: fs.ErrNotExist})
	} else if errors.Is(graphErr, fs.ErrPermission) {
		err = graphErr
	}
	copy(s.lastReads[1:], s.lastReads[:])
	s.lastReads[0] = targets
	return stored{s.lastReads, s.health.read(runDirs, targets)}, err
}

// containerDirs returns the folders such as overlay-containers, of which each storage driver has one.
func (s *storage) containerDirs(roots []string) (dirs []string, firstErr error) {
	const maxDrivers = 8
	for _, root := range roots {
		names, err := filecache.ListNames(s.env, root)
		firstErr = cmp.Or(firstErr, err)
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, "-containers") })
		slices.Sort(names)
		for _, name := range names[:min(len(names), maxDrivers)] {
			dirs = append(dirs, root+"/"+name)
		}
	}
	return dirs, firstErr
}

type storedContainer struct {
	ID    string
	Names [1]string
	// Metadata is JSON inside a string.
	Metadata string
}

// listParser leaves out an entry that is too large, and keeps the others.
func listParser(e *adapter.Env) func(filecache.File) (filecache.Targets, error) {
	return func(file filecache.File) (filecache.Targets, error) {
		targets := filecache.Targets{}
		refuse := func() { e.Refuse(limits.FileSize, file.Path) }
		return targets, dockerapi.DecodeContainers(bytes.NewReader(file.Data), func(c *storedContainer) {
			if !text.IsContainerID(c.ID) || c.Names[0] == "" {
				return
			}
			if t := c.target(); limits.NamesFit(t, t.ID) {
				targets[t.ID] = t
			} else {
				refuse()
			}
		}, refuse)
	}
}

func (c *storedContainer) target() *workload.Target {
	var metadata struct {
		Image string `json:"image-name"`
	}
	_ = json.Unmarshal([]byte(c.Metadata), &metadata) // The name is worth having without the image.
	t := adapter.Unnamed(orchestrator, c.ID)
	t.Appname, t.Name, t.Image = c.Names[0], c.Names[0], metadata.Image
	nameHelper(&t)
	return &t
}
