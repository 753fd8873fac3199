package source

import (
	"cmp"
	"encoding/xml"
	"errors"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// libvirt claims domains. Their cgroups have a cut and cleaned name; the status files have the true one, and the taps.
type libvirt struct {
	*fileIndex // By the domain's number.
}

func newLibvirt(e *env) libvirt {
	return libvirt{newDirIndex(e, "libvirt", e.hostPath("/run/libvirt/qemu"), ".xml", parseDomainStatus)}
}

func (l libvirt) match(c *cgroup) *claim {
	full, ok := between(c.name, "machine-", ".scope")
	if !ok {
		// Without systemd.
		if full, ok = between(c.name, "", ".libvirt-qemu"); !ok {
			return nil
		}
	}
	driver, rest, _ := strings.Cut(unescapeUnit(full), "-")
	number, name, _ := strings.Cut(rest, "-")
	switch {
	case !isNumber(number):
		return nil
	case driver == "lxc":
		return &claim{target: machine(byLibvirt, workload.Container, "lxc-", cmp.Or(name, number))}
	case driver != "qemu":
		return nil
	}

	// A name with no ASCII letter or digit leaves only the number.
	known, firstStep := machine(byLibvirt, workload.VM, "qemu-", cmp.Or(name, number)), l.env.step
	return &claim{target: known, name: func(t *workload.Target) {
		domain, found := l.get(number)
		if found {
			known = *domain
		}
		*t = known
		t.Pending = !found && l.last.err == nil && l.env.mayWait(firstStep)
	}}
}

type domainStatus struct {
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

func parseDomainStatus(file stateFile) (fileEntries, error) {
	var status domainStatus
	if err := xml.Unmarshal(file.data, &status); err != nil {
		return nil, err
	}
	domain := status.Domain
	if domain.Name == "" || domain.Number == "" {
		return nil, errors.New("the domain has no name or id")
	}
	var taps, macvtaps []string
	for _, nic := range domain.Interfaces {
		switch kind := cmp.Or(nic.Actual.Type, nic.Type); {
		case !isInterfaceName(nic.Target.Dev) || kind == "vhostuser":
		case kind == "direct" || strings.HasPrefix(nic.Target.Dev, "macvtap"):
			macvtaps = append(macvtaps, nic.Target.Dev)
		default:
			taps = append(taps, nic.Target.Dev)
		}
	}
	t := machine(byLibvirt, workload.VM, "qemu-", domain.Name)
	// A macvtap counts as the guest does. A workload has one direction for all, so beside taps it is left out.
	t.Interfaces = macvtaps
	if len(taps) > 0 {
		t.Interfaces, t.Mirrored = taps, true
	}
	return fileEntries{domain.Number: &t}, nil
}
