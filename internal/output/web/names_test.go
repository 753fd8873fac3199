package web

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// A spoiler adds a suffix to every string of a value. It goes by reflection, so that no new field can be forgotten.
type spoiler struct {
	suffix string
	seen   map[any]bool
}

// spoil gives each empty list of structs an element, so that its strings are served too. invented says that v is part
// of such an element, in which every value is then made known.
func (s spoiler) spoil(v reflect.Value, invented bool) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[string](): // Named string types have the program's own words.
		v.SetString(v.String() + s.suffix)
	case v.Kind() == reflect.Bool && invented:
		v.SetBool(true)
	case v.Kind() == reflect.Pointer:
		if v.IsNil() && invented {
			v.Set(reflect.New(v.Type().Elem()))
		}
		if !v.IsNil() && !s.seen[v.Interface()] {
			s.seen[v.Interface()] = true
			s.spoil(v.Elem(), invented)
		}
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			s.spoil(field, invented)
		}
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		if v.Kind() == reflect.Slice && v.Len() == 0 && v.Type().Elem().Kind() == reflect.Struct {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			invented = true
		}
		for i := range v.Len() {
			s.spoil(v.Index(i), invented)
		}
	}
}

func TestNoStringOfASnapshotSpoilsAReply(t *testing.T) {
	const marker = "spoilt"
	snapshot := sampleNode(t, 2)
	spoiler{marker + "\x00\xff\"\\\n", map[any]bool{}}.spoil(reflect.ValueOf(snapshot).Elem(), false)
	server := newTestServer(t, Config{}, snapshot)

	for _, contentType := range []string{textType, openMetrics, protobufType} {
		spoilt := 0
		for _, sample := range readPrometheus(t, server, "/metrics", contentType) {
			for name, value := range sample.Metric {
				spoilt += strings.Count(string(value), marker)
				if !isText(string(value)) {
					t.Errorf("%s: %s has %s=%q, which lacks text.Valid", contentType, sample.Metric["__name__"], name, value)
				}
			}
		}
		expect(t, contentType+" has the names", spoilt > 0, true)
	}
	expect(t, "OpenMetrics with its exemplars is text", isText(body(t, server, "/metrics", "Accept", openMetrics)), true)
	for path, route := range server.routes {
		if route.kind != dataRoute {
			continue
		}
		reply := get(server, path, "Accept", "application/json")
		isJSON := reply.Header().Get("Content-Type") == "application/json"
		if !isText(reply.Body.String()) || isJSON && !json.Valid(reply.Body.Bytes()) {
			t.Errorf("%s is spoilt: %.2000q", path, reply.Body)
		}
	}
}

func isText(s string) bool {
	return utf8.ValidString(s) && !strings.Contains(s, "\x00")
}
