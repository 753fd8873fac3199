// Command promreceiver is Prometheus 3's OTLP receiver with its default settings, for the tests. In place of a
// database it has a file, to which it appends each committed request as a line of JSON.
//
//	promreceiver ADDRESS FILE
package main

import (
	"context"
	"encoding/json"
	"log"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/prometheus/config"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/storage/remote"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: promreceiver ADDRESS FILE")
	}
	file, err := os.OpenFile(os.Args[2], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("POST /api/v1/otlp/v1/metrics", remote.NewOTLPWriteHandler(slog.Default(), nil, database{file},
		func() config.Config { return config.DefaultConfig }, remote.OTLPOptions{LookbackDelta: 5 * time.Minute}))
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}

type database struct{ file *os.File }

func (d database) AppenderV2(context.Context) storage.AppenderV2 { return &transaction{file: d.file} }

// A sample of a native histogram has the histogram's count as its value.
type sample struct {
	Labels          map[string]string
	StartTime, Time int64
	Value           float64
}

type transaction struct {
	file    *os.File
	samples []sample
}

func (t *transaction) Append(_ storage.SeriesRef, series labels.Labels, start, at int64, value float64,
	native *histogram.Histogram, _ *histogram.FloatHistogram, _ storage.AppendV2Options,
) (storage.SeriesRef, error) {
	if native != nil {
		if err := native.Validate(); err != nil {
			return 0, err
		}
		value = float64(native.Count)
	}
	t.samples = append(t.samples, sample{series.Map(), start, at, value})
	return 0, nil
}

func (t *transaction) Commit() error { return json.NewEncoder(t.file).Encode(t.samples) }
func (*transaction) Rollback() error { return nil }
