package procfs

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Topology counts what the online CPUs are threads of.
type Topology struct {
	Cores, Sockets Maybe[uint64]
}

// Topology reads, for each CPU in sysfs, the lists of the CPUs that share its core and its socket.
//
//	0,64
func (f *FS) Topology() (Topology, error) {
	cores, coresErr := f.distinctCPULists("thread_siblings_list")
	sockets, socketsErr := f.distinctCPULists("core_siblings_list")
	return Topology{Cores: cores, Sockets: sockets}, cmp.Or(coresErr, socketsErr)
}

func (f *FS) distinctCPULists(name string) (Maybe[uint64], error) {
	dir := filepath.Join(f.paths.Sys, "devices/system/cpu")
	// An offline CPU has no topology.
	files, _ := fs.Glob(os.DirFS(dir), "cpu[0-9]*/topology/"+name)
	if len(files) == 0 {
		return Maybe[uint64]{}, readError(dir, fs.ErrNotExist)
	}
	lists := map[string]bool{}
	for _, file := range files {
		text, err := f.readFile(filepath.Join(dir, file), smallFile)
		if err != nil {
			return Maybe[uint64]{}, err
		}
		lists[strings.TrimSpace(string(text))] = true
	}
	return Some(uint64(len(lists))), nil
}
