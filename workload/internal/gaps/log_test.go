package gaps

import (
	"bytes"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/go-kit/log"
)

func TestEverySubjectHasANameAndItsErrorsAreCounted(t *testing.T) {
	l, list := NewLog(log.NewNopLogger()), &List{}
	for subject := range subjectCount {
		list.Add(subject, errors.New("broken"))
	}
	l.Settle(list, "a", "/a")
	counts := map[string]uint64{}
	for subject, count := range l.ReadErrors() {
		counts[subject.String()] = count
	}
	for subject := range subjectCount {
		if name := subject.String(); name == "" || subject != Rates && counts[name] != 1 {
			t.Errorf("subject %d is called %q and has %d errors", subject, name, counts[name])
		}
	}
}

func TestACauseIsLoggedOnceForItsScope(t *testing.T) {
	for scope, want := range map[Scope]int{PerWorkload: 3, PerTopLevelCgroup: 2, PerNode: 1} {
		var lines bytes.Buffer
		l, cause := NewLog(log.NewLogfmtLogger(&lines)), &Cause{Reason: "broken", Level: Warning, Once: scope}
		for _, cgroup := range []string{"/a/1", "/a/2", "/b/1"} {
			var list List
			for range 2 {
				list.Reset()
				list.Add(CPU, cause)
				l.Settle(&list, "id", cgroup)
				l.Flush()
			}
		}
		if got := strings.Count(lines.String(), "broken"); got != want {
			t.Errorf("scope %d gave %d lines, want %d", scope, got, want)
		}
	}
}

func TestOneCauseExplainsASubjectsOtherAbsentFiles(t *testing.T) {
	var list List
	list.Add(Memory, &Cause{Reason: "off", AbsentFile: true, WholeSubject: true})
	list.Add(Memory, &fs.PathError{Op: "read", Path: "memory.stat", Err: fs.ErrNotExist})
	list.Add(Memory, errors.New("garbled"))
	l := NewLog(log.NewNopLogger())
	if gaps, _ := l.Settle(&list, "a", "/a"); len(gaps) != 2 || gaps[0].Reason != "off" || gaps[1].Reason != "garbled" {
		t.Errorf("got %+v", gaps)
	}
	if _, changed := l.Settle(&list, "a", "/a"); changed {
		t.Error("the same errors count as a change")
	}
}
