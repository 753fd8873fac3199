package client

import (
	"slices"
	"strings"
)

type column struct {
	title string
	right bool
	// spare, unless it is zero, is the column's turn to be left out of a table that is too wide.
	spare int
	// name marks the one that is shortened once all that is spare has gone.
	name bool
}

type cell struct {
	text string
	tone tone
}

func cells(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i].text = text
	}
	return row
}

// table adds rows, below the titles if there are any. It changes the rows. text/tabwriter would count a wide character
// as one column, and a colour as several.
func (s *screen) table(indent string, columns []column, rows [][]cell) {
	if columns[0].title != "" {
		titles := make([]cell, len(columns))
		for i, c := range columns {
			titles[i] = cell{c.title, strong}
		}
		rows = slices.Insert(rows, 0, titles)
	}
	widths := make([]int, len(columns))
	for _, row := range rows {
		for i := range row {
			row[i].text = plain(untied(row[i].text))
			widths[i] = max(widths[i], columnsOf(row[i].text))
		}
	}
	gap := fit(columns, widths, s.columns-len(indent))
	for _, row := range rows {
		line, pad := indent, 0
		for i, c := range row {
			if widths[i] == 0 {
				continue
			}
			text := shorten(c.text, widths[i])
			before, after := 0, max(0, widths[i]-columnsOf(text))
			if columns[i].right {
				before, after = after, 0
			}
			pad += before
			if text != "" {
				line, pad = line+strings.Repeat(" ", pad)+s.paint(c.tone, text), 0
			}
			pad += after + gap
		}
		s.lines = append(s.lines, line)
	}
}

// fit narrows the widths to the room, and returns the gap between columns. A column that is left out has no width.
func fit(columns []column, widths []int, room int) (gap int) {
	const leastName = 8
	excess := func(gap int) int {
		total := -gap
		for _, w := range widths {
			total += w + min(w, 1)*gap
		}
		return total - room
	}
	for turn := 1; turn <= len(columns) && excess(1) > 0; turn++ {
		if i := slices.IndexFunc(columns, func(c column) bool { return c.spare == turn }); i >= 0 {
			widths[i] = 0
		}
	}
	if excess(2) <= 0 {
		return 2
	}
	name := slices.IndexFunc(columns, func(c column) bool { return c.name })
	if name >= 0 && excess(1) > 0 {
		widths[name] = max(min(widths[name], leastName), widths[name]-excess(1))
	}
	for i := len(widths) - 1; i > 0 && excess(1) > 0; i-- {
		if i != name {
			widths[i] = 0
		}
	}
	return 1
}
