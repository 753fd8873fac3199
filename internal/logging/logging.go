// Package logging builds the program's logger, and keeps what repeats out of the log.
package logging

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus"
	sloggokit "github.com/tjhop/slog-gokit"
)

// Levels lists the values of Config.Level.
func Levels() []string { return []string{"debug", "info", "warn", "error"} }

// Formats lists the values of Config.Format.
func Formats() []string { return []string{"logfmt", "json"} }

// Config says what is logged, and how.
type Config struct {
	Level, Format string
}

// Logger is a go-kit logger that counts what it writes.
type Logger struct {
	log.Logger
	// Messages collects the count of messages by level.
	Messages prometheus.Collector
}

// New returns a logger that writes lines to w. No value can put a control character in them.
func New(w io.Writer, config Config) *Logger {
	w = log.NewSyncWriter(Harmless(w))
	lines := log.NewLogfmtLogger(w)
	if config.Format == "json" {
		lines = log.NewJSONLogger(w)
	}
	lines = log.With(lines, "ts", log.TimestampFormat(func() time.Time { return time.Now().UTC() }, "2006-01-02T15:04:05.000Z"))

	messages := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "workload_exporter_log_messages_total",
		Help: "Messages written to the log.",
	}, []string{"level"})
	for _, name := range Levels() {
		messages.WithLabelValues(name)
	}
	counted := log.LoggerFunc(func(keyvals ...any) error {
		for _, item := range keyvals {
			if severity, ok := item.(level.Value); ok {
				messages.WithLabelValues(severity.String()).Inc()
				break
			}
		}
		return lines.Log(keyvals...)
	})
	least := level.ParseDefault(config.Level, level.InfoValue())
	return &Logger{Logger: level.NewFilter(counted, level.Allow(least)), Messages: messages}
}

// Slog adapts logger for libraries that take a slog.Logger.
func Slog(logger log.Logger) *slog.Logger {
	return slog.New(bareHandler{sloggokit.NewGoKitHandler(logger, slog.LevelDebug)})
}

// bareHandler leaves out slog's time and caller, so that a library's lines look like the program's.
type bareHandler struct{ slog.Handler }

func (h bareHandler) Handle(ctx context.Context, record slog.Record) error {
	record.Time, record.PC = time.Time{}, 0
	return h.Handler.Handle(ctx, record)
}
