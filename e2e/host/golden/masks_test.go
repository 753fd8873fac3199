package golden_test

import "regexp"

// A mask hides what differs from one run to the next: the clock, the build and the exporter's own process.
type mask struct{ pattern, replacement string }

var (
	scrapeMasks = []mask{
		// Go's families change with its version, so one stands for all.
		{`(?m)^(# \w+ )?go_([^g]|gc_|gom).*\n`, ""},
		// The test asks /-/ready until it answers, so the requests vary.
		{`(?m)^(workload_exporter_)?http_.*\n`, ""},
		{`(?m)^((go_|process_|workload_exporter_last_step_|container_last_seen)\w*(\{.*\})?) .*$`, "$1 *"},
		{`(?m)^(workload_exporter_build_info)\{.*\}`, "$1{*}"},
		{`(?m)( # \{.*\} \S+) \S+$`, "$1 *"}, // An exemplar's time.
	}
	stateMasks = []mask{
		{`("(version|time|age_seconds|open_files|resident_bytes|last_oom_kill|container_last_seen|workload_exporter_last_step_\w+)":)["\d][^,}]*`, `$1"*"`},
	}
	otlpMasks = []mask{
		// Workloads start just after the node's boot at 1700000000, and their times stay.
		{`(imeUnixNano":)"(1[89]|17[1-9]|2)\d+"`, `$1"*"`},
		{`("version":|"service.version","value":\{"stringValue":)"[^"]*"`, `$1"*"`},
		{`("name":"(container.uptime|workload.node.exporter_\w+)".*"as(Int|Double)":)[^,}]+`, `$1"*"`},
	}
)

func masked(text string, masks []mask) string {
	for _, m := range masks {
		text = regexp.MustCompile(m.pattern).ReplaceAllString(text, m.replacement)
	}
	return text
}
