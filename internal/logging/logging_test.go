package logging

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus/testutil"
)

func TestCountsWhatPassesTheLevel(t *testing.T) {
	var out bytes.Buffer
	logger := New(&out, Config{Level: "warn", Format: "logfmt"})
	level.Info(logger).Log("msg", "quiet")
	level.Warn(logger).Log("msg", "ours")
	Slog(logger).Warn("a library's", "port", 80)
	Slog(logger).Info("quiet")
	level.Error(logger).Log("msg", "bad")

	var lines []string
	for line := range strings.Lines(out.String()) {
		_, afterTime, _ := strings.Cut(line, "Z ")
		lines = append(lines, afterTime)
	}
	if got, want := strings.Join(lines, ""), "level=warn msg=ours\nlevel=warn msg=\"a library's\" port=80\nlevel=error msg=bad\n"; got != want {
		t.Errorf("logged\n%s\nwant, after each time,\n%s", &out, want)
	}
	if err := testutil.CollectAndCompare(logger.Messages, strings.NewReader(`
# HELP workload_exporter_log_messages_total Messages written to the log.
# TYPE workload_exporter_log_messages_total counter
workload_exporter_log_messages_total{level="debug"} 0
workload_exporter_log_messages_total{level="info"} 0
workload_exporter_log_messages_total{level="warn"} 2
workload_exporter_log_messages_total{level="error"} 1
`)); err != nil {
		t.Error(err)
	}
}

func FuzzAMessageIsOneHarmlessLine(f *testing.F) {
	for _, seed := range []string{"web", "\x1b[2J", "a\nlevel=error", "\u009b31m", "\x9b", "\u202egpj.exe", "\x7f\r", "\U000e0041", `\` + "\u0085", "数据库"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		for _, format := range Formats() {
			var out bytes.Buffer
			level.Warn(New(&out, Config{Format: format})).Log("name", name, "err", errors.New(name))
			line, ended := strings.CutSuffix(out.String(), "\n")
			if !ended || !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
				t.Fatalf("%s: %q", format, &out)
			}
			if format == "json" && utf8.ValidString(name) {
				var record struct{ Name string }
				if err := json.Unmarshal(out.Bytes(), &record); err != nil || record.Name != name {
					t.Fatalf("%s reads back as %q, %v", line, record.Name, err)
				}
			}
		}
	})
}
