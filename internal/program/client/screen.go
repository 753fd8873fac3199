package client

import (
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"
	"golang.org/x/text/width"
)

// A tone is the parameter of the terminal's sequence for it.
type tone string

const (
	normal  tone = ""
	strong  tone = "1"
	grave   tone = "31"
	warning tone = "33"
)

const defaultColumns = 80

// A screen gathers lines that fit its width. All text passes through plain on its way in.
type screen struct {
	columns int
	// rows is zero unless the output is a terminal.
	rows   int
	colour bool
	zone   *time.Location
	lines  []string
}

func screenOf(out *os.File) *screen {
	s := &screen{columns: defaultColumns, zone: time.Local}
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 {
		s.columns = columns
	}
	size, err := unix.IoctlGetWinsize(int(out.Fd()), unix.TIOCGWINSZ)
	if err != nil || os.Getenv("TERM") == "dumb" {
		return s
	}
	s.rows, s.colour = 24, os.Getenv("NO_COLOR") == ""
	// A serial console has no size.
	if size.Col > 0 && size.Row > 0 {
		s.columns, s.rows = int(size.Col), int(size.Row)
	}
	return s
}

func (s *screen) String() string {
	return strings.Join(s.lines, "\n") + "\n"
}

func (s *screen) paint(t tone, text string) string {
	if !s.colour || t == normal {
		return text
	}
	return "\x1b[" + string(t) + "m" + text + "\x1b[m"
}

func (s *screen) blank() {
	s.lines = append(s.lines, "")
}

// say adds a paragraph.
func (s *screen) say(t tone, text string) {
	s.hang(t, "", text)
}

// hang adds a paragraph that begins after lead, and whose other lines are indented as far. lead must be plain.
func (s *screen) hang(t tone, lead, text string) {
	if text != "" && 2*columnsOf(lead) > s.columns {
		lead, text = "", strings.TrimSpace(lead)+" "+text
	}
	room := s.columns - columnsOf(lead)
	for rest := plain(text); rest != ""; lead = strings.Repeat(" ", columnsOf(lead)) {
		line := head(rest, room)
		if gap := strings.LastIndexByte(head(rest, room+1), ' '); line != rest && gap > 0 {
			line = rest[:gap]
		}
		rest = strings.TrimLeft(rest[len(line):], " ")
		s.lines = append(s.lines, lead+s.paint(t, untied(line)))
	}
}

// plain spells out every character that is not drawn, such as a line feed, an escape or one that reorders text.
func plain(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func runeColumns(r rune) int {
	if unicode.In(r, unicode.Mn, unicode.Me) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

func columnsOf(text string) (columns int) {
	for _, r := range text {
		columns += runeColumns(r)
	}
	return columns
}

// head returns as much of text as fits, and at least one character.
func head(text string, columns int) string {
	for i, r := range text {
		columns -= runeColumns(r)
		if columns < 0 && i > 0 {
			return text[:i]
		}
	}
	return text
}

// shorten cuts out the middle, since replicas differ at the end.
func shorten(text string, columns int) string {
	if columnsOf(text) <= columns {
		return text
	}
	start, end := head(text, columns/2), []rune(text)
	for excess := columnsOf(text) + columnsOf(start) + 1 - columns; excess > 0 && len(end) > 0; end = end[1:] {
		excess -= runeColumns(end[0])
	}
	return start + "…" + string(end)
}
