package adapter

import (
	"regexp"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// Config is what a Finder needs.
type Config struct {
	Paths procfs.Paths
	// RootFS is the prefix of the runtimes' state files. Settings are used as they are.
	RootFS   string
	Settings Settings

	// Sources are the orchestrators to report. Empty: all.
	Sources []string
	// Cgroups are globs, relative to the root, for workloads that no runtime knows.
	Cgroups []string
	// Include and Exclude match cgroup paths. Each may be nil.
	Include, Exclude *regexp.Regexp
	Labels           LabelFilter
	// Limit caps the workloads, and LabelBytes the labels of each. Zero: no cap.
	Limit, LabelBytes int
	// DiskBudget is the share of time in which a measurement of disk space may be running. Zero: none is made.
	DiskBudget float64
	// NodeFileSystems also has those measured that hold no runtime's storage.
	NodeFileSystems bool
	// CPUShares says that they are reported, which costs Docker a call for each container that starts.
	CPUShares bool
	// Checking says that this is a check, which tries also what no workload needs yet.
	Checking bool
	// Logger may be nil.
	Logger log.Logger
}

// A Setting is a flag of one runtime.
type Setting struct {
	Flag, Help, Default string
	Kind                SettingKind
	// ConfigKey is its key in the Eru agent's config file, if it has one.
	ConfigKey string
}

// SettingKind says how a setting is checked.
type SettingKind int

// The kinds of setting. A Socket or Directory has its default below --path.rootfs, and is not used if it is empty.
const (
	Socket SettingKind = iota
	Directory
	Word
	// An ObjectName is a Kubernetes object's. It and a URL may be empty.
	ObjectName
	URL
)

// IsPath reports whether a setting's default is below --path.rootfs.
func (k SettingKind) IsPath() bool {
	return k == Socket || k == Directory
}

// Settings has the values of settings. One that it lacks is empty.
type Settings map[*Setting]*string

// Get returns a setting's value.
func (s Settings) Get(setting *Setting) string {
	if value := s[setting]; value != nil {
		return *value
	}
	return ""
}
