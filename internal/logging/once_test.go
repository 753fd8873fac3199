package logging

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-kit/log"
)

func TestACauseIsNewOnceUntilItIsForgotten(t *testing.T) {
	var c Causes
	got := []bool{c.First("a"), c.First("a"), c.First("b")}
	c.Forget("a")
	got = append(got, c.First("a"), c.First("b"))
	if want := []bool{true, false, true, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCausesFromOutsideTakeBoundedMemory(t *testing.T) {
	var c Causes
	for i := range 2*maxCauses + 1 {
		if !c.First(strconv.Itoa(i)) || len(c.seen) > maxCauses {
			t.Fatalf("cause %d was not new, or %d are kept", i, len(c.seen))
		}
	}
}

func TestAnOutageLogsItsTwoEnds(t *testing.T) {
	var lines strings.Builder
	outage := Outage{Logger: log.NewLogfmtLogger(&lines), Began: "down", Ended: "up"}
	for _, err := range []error{nil, io.EOF, io.ErrClosedPipe, nil, nil, io.EOF} {
		outage.Note(err)
	}
	if want := "level=warn msg=down err=EOF\nlevel=info msg=up\nlevel=warn msg=down err=EOF\n"; lines.String() != want {
		t.Errorf("got\n%swant\n%s", &lines, want)
	}
}
