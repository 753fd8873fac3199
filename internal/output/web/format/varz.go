package format

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	dto "github.com/prometheus/client_model/go"
)

// idLabel names the workload of a series.
const idLabel = "containerID"

// Varz writes imetrics' line format.
func Varz(w *bufio.Writer, families Families) error {
	var line varzLine
	for family := range families {
		if partsOf(family.GetType())[0] != whole || strings.HasSuffix(family.GetName(), "_info") {
			continue
		}
		_, _ = w.WriteString(family.GetName())
		labelled := len(family.GetMetric()[0].GetLabel()) > 0
		for _, entry := range line.entriesOf(family) {
			b := append(w.AvailableBuffer(), ' ')
			if labelled {
				b = append(append(b, entry.key...), ':')
			}
			_, _ = w.Write(appendNumber(b, whole.value(entry.metric)))
		}
		if err := w.WriteByte('\n'); err != nil {
			return err
		}
	}
	return nil
}

type varzEntry struct {
	key    []byte
	metric *dto.Metric
}

// varzLine holds the memory that one family after another is sorted in.
type varzLine struct {
	keys    []byte
	ends    []int
	entries []varzEntry
}

func (l *varzLine) entriesOf(family *dto.MetricFamily) []varzEntry {
	l.keys, l.entries, l.ends = l.keys[:0], l.entries[:0], l.ends[:0]
	for _, metric := range family.GetMetric() {
		l.keys = appendVarzKey(l.keys, metric, false)
		l.ends = append(l.ends, len(l.keys))
	}
	// Keys that were cut while the buffer grew would hold on to each of its earlier copies.
	start := 0
	for i, metric := range family.GetMetric() {
		l.entries, start = append(l.entries, varzEntry{l.keys[start:l.ends[i]], metric}), l.ends[i]
	}
	clear(l.entries[len(l.entries):cap(l.entries)])
	byKey := func(a, b varzEntry) int { return bytes.Compare(a.key, b.key) }
	slices.SortFunc(l.entries, byKey)

	// The values ("a_b", "c") and ("a", "b_c") join to one key. Such series are told apart by encoding their own underscores.
	clashed := false
	for rest := l.entries; len(rest) > 0; {
		n := 1
		for n < len(rest) && bytes.Equal(rest[0].key, rest[n].key) {
			n++
		}
		for i := 0; n > 1 && i < n; i++ {
			rest[i].key, clashed = appendVarzKey(nil, rest[i].metric, true), true
		}
		rest = rest[n:]
	}
	if clashed {
		slices.SortFunc(l.entries, byKey)
	}
	return l.entries
}

func appendVarzKey(b []byte, metric *dto.Metric, encodeUnderscores bool) []byte {
	id, ofWorkload := labelValue(metric, idLabel)
	b = appendVarzValue(b, id, encodeUnderscores)
	first := !ofWorkload
	_, hasAppname := labelValue(metric, "appname")
	// workload_info and workload_state have a name, and have always had the namespace in their keys.
	_, hasName := labelValue(metric, "name")
	for _, label := range metric.GetLabel() {
		if ofWorkload && (impliedByID(label.GetName()) || label.GetName() == "namespace" && !hasName) {
			continue
		}
		// An app's keys are older than its namespace, and stay as they were where it has none.
		if hasAppname && !ofWorkload && label.GetName() == "namespace" && label.GetValue() == "" {
			continue
		}
		if !first {
			b = append(b, '_')
		}
		first = false
		b = appendVarzValue(b, label.GetValue(), encodeUnderscores)
	}
	return b
}

func impliedByID(label string) bool {
	switch label {
	case idLabel, "hostname", "appname", "entrypoint", "orchestrator", "labels", "pod", "owner_kind":
		return true
	}
	return false
}

// appendVarzValue percent-encodes what would break the line. Distinct values stay distinct.
func appendVarzValue(b []byte, value string, encodeUnderscores bool) []byte {
	for _, r := range value {
		special := r <= ' ' || r == ':' || r == '%' || r == '_' && encodeUnderscores ||
			r > '~' && (unicode.IsSpace(r) || !unicode.IsGraphic(r))
		if !special {
			b = utf8.AppendRune(b, r)
			continue
		}
		for _, c := range []byte(string(r)) {
			b = fmt.Appendf(b, "%%%02X", c)
		}
	}
	return b
}
