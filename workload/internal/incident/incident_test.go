package incident

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/workload/internal/phasetest"
)

var start = time.Unix(1_800_000_000, 0)

func exit(id, appname, cause string, after time.Duration) Incident {
	return Incident{Who: Who{ID: id, App: App{Appname: appname}}, Time: start.Add(after), Count: 1, Kind: Exit, Cause: cause}
}

func TestRepeatsFoldIntoTheLatest(t *testing.T) {
	l := NewLog(log.NewNopLogger())
	for _, one := range []Incident{
		exit("1", "web", "error", 0), exit("2", "db", "error", time.Minute), exit("3", "web", "oom", 2*time.Minute),
		exit("4", "web", "error", 9*time.Minute), exit("5", "web", "error", 18*time.Minute), exit("late", "web", "error", 17*time.Minute),
		exit("6", "web", "error", 29*time.Minute),
	} {
		l.Add(one, start)
	}
	list, _ := l.EndStep(start)
	var got []string
	for _, one := range list {
		got = append(got, fmt.Sprint(one.ID, " ", one.Count, " ", one.Time.Sub(one.FirstTime)))
	}
	phasetest.Equal(t, "incidents", got, []string{"2 1 0s", "3 1 0s", "5 4 18m0s", "6 1 0s"})
}

func TestTheListAndItsLogAreBounded(t *testing.T) {
	var lines bytes.Buffer
	l := NewLog(log.NewLogfmtLogger(&lines))
	l.EndStep(start)
	for i := range maxIncidents + 5 {
		l.Add(exit("id", fmt.Sprint(i), "error", time.Duration(i)*time.Second), start)
	}
	list, changed := l.EndStep(start)
	phasetest.Equal(t, "kept, changed and oldest", fmt.Sprint(len(list), changed, " ", list[0].App.Appname), "1000 true 5")
	phasetest.Equal(t, "since", l.Since(), start.Add(4*time.Second))
	phasetest.Equal(t, "lines", strings.Count(lines.String(), "\n"), logBurst)

	lines.Reset()
	l.Add(exit("id", "last", "error", time.Hour), start.Add(time.Hour))
	phasetest.Equal(t, "the next line", lines.String(), "level=info msg=Incident kind=exit cause=error id=id appname=last earlier_not_logged=975\n")
	list, _ = l.EndStep(start.Add(maxAge + time.Hour))
	phasetest.Equal(t, "kept after a week", len(list), 1)
}
