package source

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// proxmox claims qemu.slice/VMID.scope and lxc/VMID. All its indexes are by VMID.
type proxmox struct {
	vms, containers *fileIndex
	// taps finds a VM's interfaces when its configuration cannot be read.
	taps *index[[]string]
}

func newProxmox(e *env) *proxmox {
	interfaces := filepath.Join(e.Paths.Sys, "class/net")
	return &proxmox{
		vms:        newDirIndex(e, "proxmox", e.hostPath("/etc/pve/qemu-server"), ".conf", parseProxmoxConfig),
		containers: newDirIndex(e, "proxmox", e.hostPath("/etc/pve/lxc"), ".conf", parseProxmoxConfig),
		taps: &index[[]string]{env: e, source: "proxmox", dir: interfaces, read: func() (map[string][]string, error) {
			names, err := e.listNames(interfaces)
			return tapsByVMID(names), err
		}},
	}
}

func (p *proxmox) match(c *cgroup) *claim {
	vmid, isScope := strings.CutSuffix(c.name, ".scope")
	kind, configs := workload.VM, p.vms
	switch {
	case !isNumber(vmid):
		return nil
	case c.parent.name == "lxc" && !isScope:
		kind, configs = workload.Container, p.containers
	case c.parent.name != "qemu.slice" || !isScope:
		return nil
	}

	var name string
	return &claim{target: machine(byProxmox, kind, "pve-", vmid), name: func(t *workload.Target) {
		var taps []string
		if config, found := configs.get(vmid); found {
			name, taps = config.Name, config.Interfaces
		}
		t.Appname = cmp.Or(name, vmid)
		t.Name = t.Appname
		if kind == workload.VM {
			if t.Interfaces = taps; len(taps) == 0 {
				t.Interfaces, _ = p.taps.get(vmid)
			}
			t.Mirrored = len(t.Interfaces) > 0
		}
	}}
}

func (p *proxmox) status() workload.SourceStatus {
	vms, containers := p.vms.status(), p.containers.status()
	if vms.State == workload.SourceAbsent || containers.State == workload.SourceDown {
		return containers
	}
	return vms
}

// parseProxmoxConfig reads the lines above the first section. The sections are snapshots and pending changes.
func parseProxmoxConfig(file stateFile) (fileEntries, error) {
	vmid := strings.TrimSuffix(filepath.Base(file.path), ".conf")
	var config workload.Target
	for line := range strings.Lines(string(file.data)) {
		if strings.HasPrefix(line, "[") {
			break
		}
		key, value, _ := strings.Cut(line, ":")
		if key == "name" || key == "hostname" {
			config.Name = strings.Clone(strings.TrimSpace(value))
		} else if n, ok := strings.CutPrefix(key, "net"); ok && isNumber(n) {
			config.Interfaces = append(config.Interfaces, "tap"+vmid+"i"+n)
		}
	}
	return fileEntries{vmid: &config}, nil
}

func tapsByVMID(interfaces []string) map[string][]string {
	taps := map[string][]string{}
	for _, name := range slices.Sorted(slices.Values(interfaces)) {
		rest, isTap := strings.CutPrefix(name, "tap")
		if vmid, n, _ := strings.Cut(rest, "i"); isTap && isNumber(vmid) && isNumber(n) {
			taps[vmid] = append(taps[vmid], name)
		}
	}
	return taps
}
