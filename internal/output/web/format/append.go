package format

import (
	"encoding/json"
	"math"
	"strconv"
)

// These append to a buffer what encoding/json would build by reflection, once for each of 200,000 series.

// appendNumber appends the shortest decimal that reads back as value. Whole numbers get no exponent.
func appendNumber(b []byte, value float64) []byte {
	if math.Abs(value) < 1<<53 && value == math.Trunc(value) {
		return strconv.AppendInt(b, int64(value), 10)
	}
	return strconv.AppendFloat(b, value, 'g', -1, 64)
}

func appendJSONNumber(b []byte, value float64) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return append(b, "null"...)
	}
	return appendNumber(b, value)
}

// appendJSONString appends s, which is valid UTF-8, in quotes.
func appendJSONString(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(s) // Any string can be encoded.
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

// appendJSONLabel appends a member of an object, and a comma. A label's name needs no escapes.
func appendJSONLabel(b []byte, name, value string) []byte {
	b = append(append(append(b, '"'), name...), `":`...)
	return append(appendJSONString(b, value), ',')
}

// appendJSONBound appends a bucket's le label as the text format spells it, and a comma.
func appendJSONBound(b []byte, bound float64) []byte {
	return append(strconv.AppendFloat(append(b, `"le":"`...), bound, 'g', -1, 64), `",`...)
}

// appendJSONSample appends a sample's labels and value as the last members of an object, and closes it.
func appendJSONSample(b []byte, s sample, p part) []byte {
	for _, label := range s.GetLabel() {
		b = appendJSONLabel(b, label.GetName(), label.GetValue())
	}
	if p == buckets {
		b = appendJSONBound(b, s.bound)
	}
	return append(appendJSONNumber(append(b, `"value":`...), s.value), '}')
}
