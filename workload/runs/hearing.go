package runs

import (
	"slices"
	"time"
)

// forever stands for the end of what still lasts.
var forever = time.Unix(1<<40, 0)

// A span is a time from and to, both included.
type span struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

func (s span) overlaps(other span) bool {
	return !s.From.After(other.To) && !other.From.After(s.To)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earlier passes over a zero time.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// hearing is when each source has been heard.
type hearing map[string]heardSource

type heardSource struct {
	// Spans are apart, and oldest first.
	Spans  []span    `json:"spans"`
	Listed time.Time `json:"listed,omitzero"`
}

// add reports whether the statement has opened a gap, and whether it says more than that a step has passed.
func (h hearing) add(one Heard) (gap, news bool) {
	const maxSpans = 32
	source, joined := h[one.Source], span{one.Since, one.Until}
	before := len(source.Spans)
	news = one.Listed.After(source.Listed) || one.Until.Sub(h.until(one.Source)) > maxWait || !h.covers(one.Source, span{one.Since, one.Since})
	source.Spans = slices.DeleteFunc(source.Spans, func(s span) bool {
		if !s.overlaps(joined) {
			return false
		}
		if s.From.Before(joined.From) {
			joined.From = s.From
		}
		joined.To = later(joined.To, s.To)
		return true
	})
	source.Spans = append(source.Spans, joined)
	slices.SortFunc(source.Spans, func(a, b span) int { return a.From.Compare(b.From) })
	gap = before > 0 && len(source.Spans) > before
	h[one.Source] = heardSource{Spans: source.Spans[max(0, len(source.Spans)-maxSpans):], Listed: later(source.Listed, one.Listed)}
	return gap, news
}

// until is zero for a source that has never been heard.
func (h hearing) until(source string) time.Time {
	if spans := h[source].Spans; len(spans) > 0 {
		return spans[len(spans)-1].To
	}
	return time.Time{}
}

func (h hearing) covers(source string, wanted span) bool {
	return slices.ContainsFunc(h[source].Spans, func(s span) bool { return !s.From.After(wanted.From) && !s.To.Before(wanted.To) })
}

// lags reports whether a source that can be asked has yet to catch up with a time.
func (h hearing) lags(source string, at time.Time) bool {
	until := h.until(source)
	return !until.IsZero() && until.Before(at)
}
