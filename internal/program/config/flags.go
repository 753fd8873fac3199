package config

import (
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/output/web"
	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

const day = 24 * time.Hour

// flagSet is a command line on its way to becoming a Config.
type flagSet struct {
	app      *kingpin.Application
	config   Config
	settings []*setting

	configFile      string
	configFileGiven bool
	collectors      map[workload.Signal]*bool
	otlpEndpoint    string
	otlpWorkloads   bool

	// These settings' defaults depend on others.
	listen, step, history, procfs, sysfs, labelExclude *setting
	// belowRoot has the paths whose defaults --path.rootfs prefixes.
	belowRoot map[*setting]*string
}

// addFlags declares the exporter's flags on app.
func addFlags(app *kingpin.Application) *flagSet {
	f := &flagSet{app: app, collectors: map[workload.Signal]*bool{}, belowRoot: map[*setting]*string{}}
	app.Flag("config.file", "The Eru agent's YAML file. A flag beats the environment, which beats this file. ($"+configFileEnv+")").
		PlaceHolder("FILE").IsSetByUser(&f.configFileGiven).StringVar(&f.configFile)
	app.Flag("demo", "Serve a simulated node instead of this one.").BoolVar(&f.config.Demo)
	scalar(f, app.Flag("demo.workloads", "Add quiet containers to the demo, until at least so many workloads run.").Default("0"), &f.config.DemoWorkloads, atLeast(0))
	f.addWebFlags()
	f.addSamplingFlags()
	f.addPathFlags()
	f.addRuntimeFlags()
	f.addWorkloadFlags()
	f.addCollectorFlags()
	f.addPushFlags()
	scalar(f, app.Flag("log.level", "The least severe messages to log: "+strings.Join(logging.Levels(), ", ")+".").
		Default("info").HintOptions(logging.Levels()...), &f.config.Log.Level, oneOf(logging.Levels()))
	scalar(f, app.Flag("log.format", "The log's format: "+strings.Join(logging.Formats(), ", ")+".").
		Default("logfmt").HintOptions(logging.Formats()...), &f.config.Log.Format, oneOf(logging.Formats()))
	return f
}

func (f *flagSet) addWebFlags() {
	app, c := f.app, &f.config.Web
	f.listen = list(f, app.Flag("web.listen-address", "Where to serve HTTP: [host]:port or vsock://:port. Repeatable. Empty: no HTTP server.").
		Default(":9753"), &c.ListenAddresses, commaSeparated(listenAddress)).from("ERU_AGENT_API_ADDR", "api.addr")
	app.Flag("web.systemd-socket", "Listen on the sockets that systemd passes, instead of on an address.").BoolVar(&c.SystemdSocket)
	app.Flag("web.config.file", "exporter-toolkit's file for TLS, client certificates and basic auth.").PlaceHolder("FILE").StringVar(&c.ConfigFile)
	scalar(f, app.Flag("web.telemetry-path", "The path of the metrics.").Default("/metrics"), &c.TelemetryPath, checked(web.CheckTelemetryPath))
	scalar(f, app.Flag("web.max-requests", "How many requests for data are served at once. The rest get 503.").Default("40"), &c.MaxRequests, atLeast(1))
	f.history = scalar(f, app.Flag("web.history", "How much of each workload's past is kept in memory, for the live page and /history. 0: none.").
		Default("30m"), &f.config.History, between(0, day))
	app.Flag("web.enable-pprof", "Serve Go's profiles under /debug/pprof/.").BoolVar(&c.EnablePprof)
	app.Flag("web.jwt.key-file", "Ask for a bearer token, checked with this file's HS256 secret or PEM public key.").
		PlaceHolder("FILE").StringVar(&c.Tokens.KeyFile)
	app.Flag("web.jwt.audience", "The audience that a bearer token must have.").PlaceHolder("NAME").StringVar(&c.Tokens.Audience)
}

func (f *flagSet) addSamplingFlags() {
	app, c := f.app, &f.config.Sampler
	f.step = scalar(f, app.Flag("metrics.step", "The time between two readings. Unless it is set, it shortens to 10s or 5s to divide the scrape intervals. A bare number is seconds.").
		Default("15s"), &c.Step, between(time.Second, day)).from("ERU_AGENT_METRICS_STEP", "metrics.step")
	app.Flag("metrics.counter-timestamps", "Put the time of the reading on workloads' counters.").BoolVar(&f.config.CounterTimestamps)
	scalar(f, app.Flag("metrics.held-files", "How many cgroup files stay open between steps. Each saves CPU and pins kernel memory. 0: none.").
		Default("20480"), &c.HeldFiles, atLeast(0))
	scalar(f, app.Flag("node.hostname", "The node's name, in place of the system's.").PlaceHolder("NAME"),
		&c.Hostname, anyText).from("ERU_HOSTNAME", "")
	app.Flag("state.file", "Keep counters, runs and incidents in this file across restarts.").PlaceHolder("FILE").StringVar(&f.config.StateFile)
	app.Flag("debug.record-facts", "Append what each step learns about runs to this file, for a bug report. It grows without bound.").
		PlaceHolder("FILE").StringVar(&f.config.RecordFacts)
}

func (f *flagSet) addPathFlags() {
	app, paths, c := f.app, &f.config.Sampler.Paths, &f.config.Source
	f.procfs = scalar(f, app.Flag("path.procfs", "The host's procfs. The default becomes "+hostProc+" when that is mounted, or $"+inDockerEnv+" is set.").
		Default("/proc"), &paths.Proc, someText)
	f.sysfs = scalar(f, app.Flag("path.sysfs", "The host's sysfs.").Default("/sys"), &paths.Sys, someText)
	scalar(f, app.Flag("path.cgroupfs", "The root of the host's cgroup v2 tree.").Default("/sys/fs/cgroup"), &paths.Cgroup, someText)
	scalar(f, app.Flag("path.devfs", "The host's device nodes.").Default("/dev"), &paths.Dev, someText)
	scalar(f, app.Flag("path.rootfs", "The prefix of every default socket and runtime state path.").Default("/"), &c.RootFS, someText)
}

// addRuntimeFlags declares the settings of every runtime.
func (f *flagSet) addRuntimeFlags() {
	values := adapter.Settings{}
	f.config.Source.Settings = values
	parsers := map[adapter.SettingKind]parser[string]{
		adapter.Socket: socket, adapter.Directory: anyText, adapter.Word: someText, adapter.ObjectName: objectName, adapter.URL: serverURL,
	}
	for _, runtime := range source.Runtimes() {
		for _, s := range runtime.Settings {
			values[s] = new(string)
			help, isPath := s.Help, s.Kind.IsPath()
			if isPath {
				help += " Empty: not used."
			}
			flag := scalar(f, f.app.Flag(s.Flag, help).Default(s.Default), values[s], parsers[s.Kind]).from("", s.ConfigKey)
			if isPath {
				f.belowRoot[flag] = values[s]
			}
		}
	}
}

func (f *flagSet) addWorkloadFlags() {
	app, c := f.app, &f.config.Source
	list(f, app.Flag("workload.sources", "Report only these, out of "+strings.Join(source.Orchestrators(), ", ")+". Repeatable or comma-separated.").
		PlaceHolder("NAME").HintOptions(source.Orchestrators()...), &c.Sources, commaSeparated(oneOf(source.Orchestrators())))
	list(f, app.Flag("workload.cgroup", "Also report the cgroups that match, relative to the root. Repeatable.").PlaceHolder("GLOB"), &c.Cgroups, single(glob))
	scalar(f, app.Flag("workload.include", "Report only workloads whose cgroup path matches.").PlaceHolder("REGEXP"), &c.Include, pattern)
	scalar(f, app.Flag("workload.exclude", "Leave out workloads whose cgroup path matches.").PlaceHolder("REGEXP"), &c.Exclude, pattern)
	scalar(f, app.Flag("workload.limit", "How many workloads are reported at most.").Default("10000"), &c.Limit, atLeast(1))
	scalar(f, app.Flag("workload.label-include", "Report only the labels whose keys match, except on Eru's workloads. The default allows those that name a workload or its image. Empty: none.").
		PlaceHolder("REGEXP").Default(adapter.DefaultLabelInclude), &c.Labels.Include, pattern)
	f.labelExclude = scalar(f, app.Flag("workload.label-exclude", "Of those, leave out the labels whose keys match. By default: those that tools set for themselves, apart from the names.").
		PlaceHolder("REGEXP"), &c.Labels.Exclude, pattern)
	scalar(f, app.Flag("workload.label-bytes", "How many bytes of a workload's labels are kept, in whole pairs.").Default("1024"), &c.LabelBytes, atLeast(1))
}

func (f *flagSet) addCollectorFlags() {
	app, c := f.app, &f.config.Sampler
	for _, group := range web.Groups() {
		help := group.Help + " Off by default."
		if group.Default {
			help = group.Help + " On by default."
		}
		f.collectors[group.Signal] = app.Flag("collector."+string(group.Signal), help).Default(strconv.FormatBool(group.Default)).Bool()
	}
	scalar(f, app.Flag("collector.lifecycle.hold", "How long a new app's counters stay at 0, so that a scraper sees them rise.").
		Default("65s"), &c.LifecycleHold, between(0, day))
	scalar(f, app.Flag("collector.lifecycle.retention", "How long an app's counters outlive its last workload.").
		Default("15m"), &c.LifecycleRetention, between(0, 365*day))
	scalar(f, app.Flag("collector.state.limit", "The most workloads that are listed while they are not running. The most recently ended stay.").
		Default("1000"), &c.InactiveLimit, atLeast(1))
	scalar(f, app.Flag("collector.watermarks.hold", "How long a watermark is served at least.").Default("65s"), &c.WatermarkHold, between(0, day))
	scalar(f, app.Flag("collector.watermarks.interval", "The time between two readings for the watermarks, from 100ms to the step, which is the default.").
		PlaceHolder("DURATION"), &c.WatermarkInterval, between(100*time.Millisecond, day))
	scalar(f, app.Flag("collector.histograms.buckets", "The bounds of each workload's cpu histogram, in cores: a list, or MIN..MAX/COUNT for even ones.").
		Default(defaultBuckets), &c.HistogramBounds, buckets)
	scalar(f, app.Flag("collector.disk.budget", "The share of time in which a runtime may be measuring disk space, as 1% or 0.01.").
		Default("1%"), &f.config.Source.DiskBudget, share)
	app.Flag("collector.cadvisor.parents", `Also serve cAdvisor's series of id="/", of slices and of pods. A sum over all series then counts twice.`).BoolVar(&c.Parents)
	labels := web.BreakdownLabels()
	list(f, app.Flag("collector.http.breakdown", "The labels of the http collector. Repeatable or comma-separated. Empty: none.").
		Default(strings.Join(labels, ",")).HintOptions(labels...), &f.config.Web.Breakdown, commaSeparated(oneOf(labels)))
}

func (f *flagSet) addPushFlags() {
	app := f.app
	list(f, app.Flag("metrics.transfers", "Send the eru collector's gauges to these statsd servers. Repeatable or comma-separated.").
		PlaceHolder("HOST:PORT"), &f.config.Transfers, commaSeparated(transfer)).from("ERU_AGENT_METRICS_TRANSFERS", "metrics.transfers")
	app.Flag("otlp.endpoint", "Send OTLP over HTTP to this base URL. The standard OTEL_* variables apply.").PlaceHolder("URL").StringVar(&f.otlpEndpoint)
	app.Flag("otlp.workloads", "Add a resource for each workload to the OTLP exports.").BoolVar(&f.otlpWorkloads)
}
