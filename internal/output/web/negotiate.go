package web

import (
	"mime"
	"strconv"
	"strings"
)

// A variant is a media type or a content coding. In a request's header its name may have wildcards.
type variant struct {
	name   string
	params map[string]string
}

func parseVariant(s string) (variant, error) {
	name, params, err := mime.ParseMediaType(s)
	return variant{name, params}, err
}

// specificity says how closely v, from a request, describes offer. Zero: it does not cover it.
func (v variant) specificity(offer variant) int {
	family, wild := strings.CutSuffix(v.name, "/*")
	switch {
	case family == "*":
		return 1
	case wild && strings.HasPrefix(offer.name, family+"/"):
		return 2
	case v.name != offer.name:
		return 0
	}
	// Other parameters, such as charset and escaping, make no difference to what is sent.
	closeness := 3
	for _, key := range []string{"version", "proto", "encoding"} {
		wanted, offered := v.params[key], offer.params[key]
		if wanted == "" || offered == "" {
			continue
		}
		if wanted != offered {
			return 0
		}
		closeness++
	}
	return closeness
}

// A match is what a header says of one offer.
type match struct {
	quality               float64
	specificity, position int
}

func (m match) beats(other match) bool {
	switch {
	case m.quality != other.quality:
		return m.quality > other.quality
	case min(m.specificity, 3) != min(other.specificity, 3):
		return m.specificity > other.specificity
	default:
		return m.position < other.position
	}
}

// negotiate returns the index of the offer that an Accept or Accept-Encoding header likes best, by RFC 9110's
// rules, or -1 if it allows none. Of equals the first wins. Elements that do not parse are ignored.
func negotiate(header string, offers []variant) int {
	matches := make([]match, len(offers))
	for position, element := range splitElements(header) {
		wanted, err := parseVariant(element)
		if err != nil {
			continue
		}
		quality := 1.0
		if q, given := wanted.params["q"]; given {
			quality, err = strconv.ParseFloat(q, 64)
			if err != nil || !(quality >= 0 && quality <= 1) {
				continue
			}
		}
		for i, offer := range offers {
			if specificity := wanted.specificity(offer); specificity > matches[i].specificity {
				matches[i] = match{quality, specificity, position}
			}
		}
	}
	best := -1
	for i, m := range matches {
		if m.quality > 0 && (best < 0 || m.beats(matches[best])) {
			best = i
		}
	}
	return best
}

// splitElements cuts a header at the commas outside quotes.
func splitElements(header string) []string {
	var elements []string
	start, quoted := 0, false
	for i := 0; i < len(header); i++ {
		switch c := header[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			elements = append(elements, header[start:i])
			start = i + 1
		}
	}
	return append(elements, header[start:])
}
