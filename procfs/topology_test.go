package procfs

import (
	"fmt"
	"testing"
)

func TestTopologyCountsCoresOverAllSockets(t *testing.T) {
	files := map[string]string{"sys/devices/system/cpu/cpu8/online": "0\n"}
	for cpu := range 8 {
		dir, core := fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/", cpu), cpu%4
		files[dir+"thread_siblings_list"] = fmt.Sprintf("%d,%d\n", core, core+4)
		files[dir+"core_siblings_list"] = []string{"0-1,4-5\n", "2-3,6-7\n"}[core/2]
	}
	f, _ := tree(t, files)
	yields(t, "topology", f.Topology, Topology{Cores: n(4), Sockets: n(2)})

	f, _ = tree(t, nil)
	if topology, err := f.Topology(); err == nil || topology != (Topology{}) {
		t.Errorf("without sysfs, got %+v and %v", topology, err)
	}
}
