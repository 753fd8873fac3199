package machines

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/workload"
)

const byProxmox = "proxmox"

// Proxmox claims qemu.slice/VMID.scope and lxc/VMID.
var Proxmox = adapter.Runtime{Name: byProxmox, Orchestrators: []string{byProxmox}, New: func(e *adapter.Env) adapter.Adapter {
	p := newProxmox(e)
	return adapter.Adapter{Match: p.match, Status: p.status}
}}

// proxmox has its files by VMID.
type proxmox struct {
	vms, containers *filecache.TargetCache
	// taps finds a VM's interfaces when its configuration cannot be read.
	taps *filecache.Cache[[]string]
}

func newProxmox(e *adapter.Env) *proxmox {
	interfaces := filepath.Join(e.Paths.Sys, "class/net")
	return &proxmox{
		vms:        filecache.OfDir(e, byProxmox, e.HostPath("/etc/pve/qemu-server"), ".conf", parseProxmoxConfig),
		containers: filecache.OfDir(e, byProxmox, e.HostPath("/etc/pve/lxc"), ".conf", parseProxmoxConfig),
		taps: filecache.New(e, byProxmox, interfaces, func() (map[string][]string, error) {
			names, err := filecache.ListNames(e, interfaces)
			return tapsByVMID(names), err
		}),
	}
}

func (p *proxmox) match(c *cgrouptree.Cgroup) *adapter.Claim {
	vmid, isScope := strings.CutSuffix(c.Name, ".scope")
	if !isScope {
		vmid = retrySuffix.ReplaceAllString(vmid, "")
	}
	kind, configs := workload.VM, p.vms
	switch {
	case !cgrouptree.IsNumber(vmid):
		return nil
	case c.Parent.Name == "lxc" && !isScope:
		kind, configs = workload.Container, p.containers
	case c.Parent.Name != "qemu.slice" || !isScope:
		return nil
	}

	var name string
	return &adapter.Claim{Target: adapter.Machine(byProxmox, kind, "pve-", vmid), Name: func(t *workload.Target) {
		var taps []string
		if config, found := configs.Get(vmid); found {
			name, taps = config.Name, config.Interfaces
		}
		t.Appname = cmp.Or(name, vmid)
		t.Name = t.Appname
		if kind == workload.VM {
			t.Interfaces = taps
			if len(taps) == 0 {
				t.Interfaces, _ = p.taps.Get(vmid)
			}
			t.Mirrored = len(t.Interfaces) > 0
		}
	}}
}

func (p *proxmox) status() workload.SourceStatus {
	vms, containers := p.vms.Status(), p.containers.Status()
	if vms.State == workload.SourceAbsent || containers.State == workload.SourceDown {
		return containers
	}
	return vms
}

// parseProxmoxConfig reads the lines above the first section. The sections are snapshots and pending changes.
func parseProxmoxConfig(file filecache.File) (filecache.Targets, error) {
	vmid := strings.TrimSuffix(filepath.Base(file.Path), ".conf")
	var config workload.Target
	for line := range strings.Lines(string(file.Data)) {
		if strings.HasPrefix(line, "[") {
			break
		}
		key, value, _ := strings.Cut(line, ":")
		if key == "name" || key == "hostname" {
			config.Name = strings.Clone(strings.TrimSpace(value))
		} else if n, ok := strings.CutPrefix(key, "net"); ok && cgrouptree.IsNumber(n) {
			config.Interfaces = append(config.Interfaces, "tap"+vmid+"i"+n)
		}
	}
	return filecache.Targets{vmid: &config}, nil
}

func tapsByVMID(interfaces []string) map[string][]string {
	taps := map[string][]string{}
	for _, name := range slices.Sorted(slices.Values(interfaces)) {
		rest, isTap := strings.CutPrefix(name, "tap")
		if vmid, n, _ := strings.Cut(rest, "i"); isTap && cgrouptree.IsNumber(vmid) && cgrouptree.IsNumber(n) {
			taps[vmid] = append(taps[vmid], name)
		}
	}
	return taps
}
