package web

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// These read each output back without any of the code that wrote it.

// series are the samples of a reply, by their name and labels as Prometheus prints them.
type series map[string]*model.Sample

func (s series) add(t *testing.T, metric model.Metric, value float64) {
	t.Helper()
	if le, ok := metric["le"]; ok {
		metric["le"] = model.LabelValue(strconv.FormatFloat(must(strconv.ParseFloat(string(le), 64)), 'g', -1, 64))
	}
	if s[metric.String()] != nil {
		t.Errorf("%s is there twice", metric)
	}
	s[metric.String()] = &model.Sample{Metric: metric, Value: model.SampleValue(value)}
}

func (s series) values() map[string]float64 {
	values := map[string]float64{}
	for key, sample := range s {
		values[key] = float64(sample.Value)
	}
	return values
}

func body(t *testing.T, server *Server, target string, headers ...string) string {
	t.Helper()
	reply := get(server, target, headers...)
	if reply.Code != http.StatusOK {
		t.Fatalf("%s: %d %s", target, reply.Code, reply.Body)
	}
	return reply.Body.String()
}

// openMetricsSample is a line up to its value.
var openMetricsSample = regexp.MustCompile(`(?m)^\w+(\{(\w+="([^"\\\n]|\\.)*",?)*\})? \S+`)

func readPrometheus(t *testing.T, server *Server, target, contentType string) series {
	t.Helper()
	reply, format := body(t, server, target, "Accept", contentType), expfmt.Format(textType)
	switch contentType {
	case protobufType:
		format = protobufType
	case openMetrics:
		// expfmt's parser of this format takes milliseconds a line, so it is left to the end-to-end tests.
		expect(t, "ends in # EOF", strings.HasSuffix(reply, "\n# EOF\n"), true)
		reply = strings.Join(openMetricsSample.FindAllString(reply, -1), "\n") + "\n"
	}
	decoder := expfmt.NewDecoder(strings.NewReader(reply), format)
	read := series{}
	for {
		var family dto.MetricFamily
		if err := decoder.Decode(&family); errors.Is(err, io.EOF) {
			return read
		} else if err != nil {
			t.Fatalf("%s: %v", contentType, err)
		}
		for _, sample := range must(expfmt.ExtractSamples(&expfmt.DecodeOptions{}, &family)) {
			read.add(t, sample.Metric, float64(sample.Value))
		}
	}
}

type object = map[string]any

// labelsOf returns the members of a JSON object but the named ones as a series' labels.
func labelsOf(name string, members object, except ...string) model.Metric {
	metric := model.Metric{model.MetricNameLabel: model.LabelValue(name)}
	for key, value := range members {
		if !slices.Contains(except, key) {
			metric[model.LabelName(key)] = model.LabelValue(value.(string))
		}
	}
	return metric
}

func readJSON(t *testing.T, server *Server, target string) series {
	t.Helper()
	var families []struct {
		Name, Description, Type string
		Value                   float64
		Metrics                 []object
	}
	if err := json.Unmarshal([]byte(body(t, server, target, "Accept", stargateJSON)), &families); err != nil {
		t.Fatal(err)
	}
	read := series{}
	for _, family := range families {
		if family.Description == "" || family.Type != "Gauge" && family.Type != "Counter" {
			t.Errorf("%s has the type %q and the description %q", family.Name, family.Type, family.Description)
		}
		if family.Metrics == nil {
			read.add(t, labelsOf(family.Name, nil), family.Value)
			continue
		}
		sum := 0.0
		for _, metric := range family.Metrics {
			must(time.Parse(time.RFC3339, metric["timestamp"].(string)))
			read.add(t, labelsOf(family.Name, metric, "timestamp", "value"), metric["value"].(float64))
			sum += metric["value"].(float64)
		}
		expect(t, "the sum of "+family.Name, family.Value, sum)
	}
	return read
}

// readVarz returns the values by "name key", with the keys decoded.
func readVarz(t *testing.T, server *Server, target string) map[string]float64 {
	t.Helper()
	read := map[string]float64{}
	for line := range strings.Lines(body(t, server, target)) {
		fields := strings.Fields(line)
		var keys []string
		for _, field := range fields[1:] {
			key, value, labelled := strings.Cut(field, ":")
			if !labelled {
				key, value = "", field
			}
			keys = append(keys, key)
			read[fields[0]+" "+must(url.PathUnescape(key))] = must(strconv.ParseFloat(value, 64))
		}
		if !slices.IsSorted(keys) || len(slices.Compact(keys)) != len(fields)-1 {
			t.Errorf("the keys are not sorted and distinct: %s", line)
		}
	}
	return read
}

func readState(t *testing.T, server *Server, target string) object {
	t.Helper()
	var state object
	if err := json.Unmarshal([]byte(body(t, server, target)), &state); err != nil {
		t.Fatal(err)
	}
	return state
}

func objects(list any) (items []object) {
	for _, item := range list.([]any) {
		items = append(items, item.(object))
	}
	return items
}
