// Package config turns flags, the Eru agent's environment variables and its config file into one Config.
package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/output/push/otlp"
	"github.com/workloadexporter/workload_exporter/internal/output/web"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	configFileEnv = "ERU_AGENT_CONFIG_PATH"
	inDockerEnv   = "AGENT_IN_DOCKER"
	hostProc      = "/hostProc"
	demoStep      = 2 * time.Second
	// demoHistory gives each of the demo's steps a point, so that its charts fill at once.
	demoHistory = 4 * time.Minute
)

// containerID is the hostname that Docker and Podman give a container.
var containerID = regexp.MustCompile(`^([0-9a-f]{12}|[0-9a-f]{64})$`)

// Config is all of the exporter's settings.
type Config struct {
	// File is the Eru agent's config file, if one was read.
	File string
	Demo bool
	// DemoWorkloads is how many workloads the demo runs at least.
	DemoWorkloads int
	// Sampler lacks its Source, OnStep and Logger. Its Signals are those that some output needs.
	Sampler workload.Config
	// Source lacks its Logger.
	Source adapter.Config
	// HostnameIsContainerID says that the node was not named, and goes by the id of the exporter's container.
	HostnameIsContainerID bool
	StateFile             string
	RecordFacts           string

	// Collectors are those that are on, out of web.Groups.
	Collectors        []workload.Signal
	CounterTimestamps bool
	Web               web.Config
	// History is how far the server looks back. It is zero where there is no server.
	History   time.Duration
	Transfers []string
	// OTLP is nil when it is off.
	OTLP *otlp.Config
	// Warnings are about the variables that are ignored.
	Warnings []error
	Log      logging.Config
}

// System is what a Config takes from the machine.
type System struct {
	Getenv   func(string) string
	Hostname func() (string, error)
	Exists   func(path string) bool
}

// ThisSystem returns the machine that the program runs on.
func ThisSystem() System {
	return System{Getenv: os.Getenv, Hostname: os.Hostname, Exists: func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}}
}

// resolve builds the Config from parsed flags. It is called once.
func (f *flagSet) resolve(system System) (*Config, error) {
	c := &f.config
	file, err := f.readFile(system)
	if err != nil {
		return nil, err
	}
	for _, s := range f.settings {
		if err := s.resolve(system.Getenv, file); err != nil {
			return nil, err
		}
	}
	if err := f.deriveDefaults(system); err != nil {
		return nil, err
	}
	if c.OTLP, c.Warnings, err = otlp.FromEnv(f.otlpEndpoint, f.otlpWorkloads, system.Getenv); err != nil {
		return nil, err
	}
	f.chooseSignals()

	switch {
	case c.Sampler.WatermarkInterval > c.Sampler.Step:
		return nil, fmt.Errorf("--collector.watermarks.interval: %s must be from 100ms to the step, %s", c.Sampler.WatermarkInterval, c.Sampler.Step)
	case c.DemoWorkloads > 0 && !c.Demo:
		return nil, errors.New("--demo.workloads needs --demo")
	case c.Sampler.Parents && !*f.collectors[workload.CAdvisorSignal]:
		return nil, errors.New("--collector.cadvisor.parents needs --collector.cadvisor")
	case !c.Web.Enabled() && len(c.Transfers) == 0 && c.OTLP == nil:
		err := errors.New("there is no output: set --web.listen-address (api.addr), --metrics.transfers (metrics.transfers) or --otlp.endpoint")
		if c.File != "" {
			err = fmt.Errorf("%w. With a config file there is no default address, and %s may be empty or lack api.addr", err, c.File)
		}
		return nil, errors.Join(append(c.Warnings, err)...)
	}
	return c, nil
}

// readFile returns nil when there is no config file.
func (f *flagSet) readFile(system System) (*agentFile, error) {
	origin, path := "--config.file", f.configFile
	if !f.configFileGiven {
		origin, path = configFileEnv, system.Getenv(configFileEnv)
	}
	if path == "" {
		return nil, nil
	}
	file, err := readAgentFile(path, f.keys())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	f.config.File = path
	return file, nil
}

// keys lists what is read from the config file.
func (f *flagSet) keys() []string {
	var keys []string
	for _, s := range f.settings {
		if s.key != "" {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// deriveDefaults sets the defaults that depend on other settings or on the machine.
func (f *flagSet) deriveDefaults(system System) error {
	c := &f.config
	if c.File != "" && !f.listen.given {
		c.Web.ListenAddresses = nil // As in the Eru agent.
	}
	switch {
	case f.step.given:
	case c.Demo:
		c.Sampler.Step = demoStep
	case len(c.Transfers) > 0:
		// statsd is sent a step every 15 s, which steps of 10 s cannot keep to.
		c.Sampler.ShorterSteps = []time.Duration{5 * time.Second}
	default:
		c.Sampler.ShorterSteps = []time.Duration{10 * time.Second, 5 * time.Second}
	}
	c.Source.Labels.ExcludeTools = !f.labelExclude.given
	if !c.Web.Enabled() {
		c.History = 0
	} else if c.Demo && !f.history.given {
		c.History = demoHistory
	}
	// An image may have the mount point without the mount.
	if !f.procfs.given && (system.Getenv(inDockerEnv) != "" || system.Exists(hostProc+"/stat")) {
		c.Sampler.Paths.Proc = hostProc
	}
	c.Sampler.Paths.SysIsHosts = f.sysfs.given
	c.Source.Paths = c.Sampler.Paths
	for s, path := range f.belowRoot {
		if !s.given {
			*path = filepath.Join(c.Source.RootFS, *path)
		}
	}
	c.Web.Breakdown = slices.Compact(slices.Sorted(slices.Values(c.Web.Breakdown)))
	if c.Sampler.Hostname == "" {
		var err error
		if c.Sampler.Hostname, err = system.Hostname(); err != nil {
			return fmt.Errorf("--node.hostname is needed, since the system's cannot be read: %w", err)
		}
		c.HostnameIsContainerID = containerID.MatchString(c.Sampler.Hostname)
	}
	return nil
}

func (f *flagSet) chooseSignals() {
	c := &f.config
	for _, group := range web.Groups() {
		if *f.collectors[group.Signal] {
			c.Collectors = append(c.Collectors, group.Signal)
		}
	}
	if !slices.Contains(c.Collectors, workload.DiskSignal) {
		c.Source.DiskBudget = 0
	}
	c.Source.NodeFileSystems = c.Sampler.Parents
	c.Source.CPUShares = slices.Contains(c.Collectors, workload.CAdvisorSignal)
	needed := web.SnapshotSignals(c.Collectors)
	if len(c.Transfers) > 0 {
		needed = append(needed, workload.EruSignal)
	}
	if c.OTLP != nil {
		needed = append(needed, c.OTLP.Signals()...)
	}
	c.Sampler.Signals = slices.Compact(slices.Sorted(slices.Values(needed)))
}
