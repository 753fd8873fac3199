package sourcetest

import (
	"fmt"
	"strings"
	"testing"
)

// Growth benchmarks an input that has a limit at a large but usual size, and at ten times that.
func Growth(b *testing.B, input string, usual int, prepare func(b *testing.B, size int) (work func())) {
	for _, size := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprint(input, "=", size), func(b *testing.B) {
			work := prepare(b, size)
			for b.Loop() {
				work()
			}
		})
	}
}

// ManyLabels returns so many labels.
func ManyLabels(count int) map[string]string {
	labels := map[string]string{}
	for i := range count {
		labels[fmt.Sprintf("example.com/%04d", i)] = "yes"
	}
	return labels
}

// Numbered joins what entry makes of count container ids.
func Numbered(count int, separator string, entry func(id string) string) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = entry(fmt.Sprintf("%064x", i))
	}
	return strings.Join(entries, separator)
}
