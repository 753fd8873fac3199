package machines

import (
	"cmp"
	"encoding/xml"
	"errors"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/workload"
)

const byLibvirt = "libvirt"

// Libvirt claims domains. Their cgroups have a cut and cleaned name; the status files have the true one, and the taps.
var Libvirt = adapter.Runtime{Name: byLibvirt, Orchestrators: []string{byLibvirt}, New: func(e *adapter.Env) adapter.Adapter {
	l := libvirt{env: e, domains: filecache.OfDir(e, byLibvirt, e.HostPath("/run/libvirt/qemu"), ".xml", parseDomainStatus)}
	return adapter.Adapter{Match: l.match, Status: l.domains.Status}
}}

type libvirt struct {
	env *adapter.Env
	// domains are by their number.
	domains *filecache.TargetCache
}

func (l libvirt) match(c *cgrouptree.Cgroup) *adapter.Claim {
	full, ok := cgrouptree.Between(c.Name, "machine-", ".scope")
	if !ok {
		// Without systemd.
		full, ok = cgrouptree.Between(c.Name, "", ".libvirt-qemu")
		if !ok {
			return nil
		}
	}
	driver, rest, _ := strings.Cut(cgrouptree.UnescapeUnit(full), "-")
	number, name, _ := strings.Cut(rest, "-")
	switch {
	case !cgrouptree.IsNumber(number):
		return nil
	case driver == "lxc":
		return &adapter.Claim{Target: adapter.Machine(byLibvirt, workload.Container, "lxc-", cmp.Or(name, number))}
	case driver != "qemu":
		return nil
	}

	// A name with no ASCII letter or digit leaves only the number.
	known, firstStep := adapter.Machine(byLibvirt, workload.VM, "qemu-", cmp.Or(name, number)), l.env.Step
	return &adapter.Claim{Target: known, Name: func(t *workload.Target) {
		domain, found := l.domains.Get(number)
		if found {
			known = *domain
		}
		*t = known
		t.Paused = found && known.Paused // The names outlast the file, but the state does not.
		t.Pending = !found && l.domains.Err() == nil && l.env.MayWait(firstStep)
	}}
}

type domainStatus struct {
	State  string `xml:"state,attr"`
	Domain struct {
		Number     string `xml:"id,attr"`
		Name       string `xml:"name"`
		Interfaces []struct {
			Type   string `xml:"type,attr"`
			Actual struct {
				Type string `xml:"type,attr"`
			} `xml:"actual"`
			Target struct {
				Dev string `xml:"dev,attr"`
			} `xml:"target"`
		} `xml:"devices>interface"`
	} `xml:"domain"`
}

func parseDomainStatus(file filecache.File) (filecache.Targets, error) {
	var status domainStatus
	if err := xml.Unmarshal(file.Data, &status); err != nil {
		return nil, err
	}
	domain := status.Domain
	if domain.Name == "" || domain.Number == "" {
		return nil, errors.New("the domain has no name or id")
	}
	var taps, macvtaps []string
	for _, nic := range domain.Interfaces {
		switch kind := cmp.Or(nic.Actual.Type, nic.Type); {
		case !adapter.IsInterfaceName(nic.Target.Dev) || kind == "vhostuser":
		case kind == "direct" || strings.HasPrefix(nic.Target.Dev, "macvtap"):
			macvtaps = append(macvtaps, nic.Target.Dev)
		default:
			taps = append(taps, nic.Target.Dev)
		}
	}
	t := adapter.Machine(byLibvirt, workload.VM, "qemu-", domain.Name)
	t.Paused = status.State == "paused" || status.State == "pmsuspended"
	t.Interfaces, t.Macvtaps, t.Mirrored = slices.Concat(taps, macvtaps), macvtaps, len(taps) > 0
	return filecache.Targets{domain.Number: &t}, nil
}
