package manual_test

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// testsIn returns the names of the tests in a folder and below it.
func testsIn(t *testing.T, folder string) []string {
	t.Helper()
	var names []string
	declaration := regexp.MustCompile(`(?m)^func (Test\w+)\(t `)
	for _, name := range files(t) {
		if strings.HasPrefix(name, folder+"/") && strings.HasSuffix(name, "_test.go") {
			for _, match := range declaration.FindAllStringSubmatch(read(t, name), -1) {
				names = append(names, match[1])
			}
		}
	}
	return names
}

// These blocks cannot run here, since they need root or a runtime, or would run this test again.
func TestMarkedCommandsHaveTheirTestsAndTargets(t *testing.T) {
	for _, b := range readManual(t).blocks(t, "sh") {
		names, isTied := strings.CutPrefix(b.mark, "test: ")
		switch {
		case isTied:
			checkTie(t, b, strings.Split(names, ", "))
		case b.mark == "make":
			for _, command := range b.commands() {
				checkMake(t, b.place, command)
			}
		case b.mark != "":
			t.Errorf("%s: the mark %q means nothing", b.place, b.mark)
		}
	}
}

func checkTie(t *testing.T, b block, names []string) {
	t.Helper()
	tests := testsIn(t, "e2e")
	for _, name := range names {
		if !slices.Contains(tests, name) {
			t.Errorf("%s: e2e has no %s", b.place, name)
		}
	}
	for _, name := range regexp.MustCompile(`deploy/[\w./-]*\w`).FindAllString(b.code, -1) {
		if _, err := fs.Stat(checkout(t), name); err != nil {
			t.Errorf("%s: %v", b.place, err)
		}
	}
}

func checkMake(t *testing.T, place, command string) {
	t.Helper()
	words := strings.Fields(command)
	if words[0] != "make" {
		t.Errorf("%s: %q is no call of make", place, command)
		return
	}
	makefile, variables := read(t, "Makefile"), map[string]string{}
	for _, word := range words[1:] {
		name, value, isVariable := strings.Cut(word, "=")
		if isVariable {
			variables[name] = value
		} else if !strings.Contains(makefile, "\n"+word+":") {
			t.Errorf("%s: the Makefile has no target %s", place, word)
		}
	}
	folder := "e2e"
	if suite := variables["SUITE"]; suite != "" {
		folder += "/vm/" + suite
	}
	selection, err := regexp.Compile(strings.Trim(variables["RUN"], `'"`))
	harness.Must(t, err)
	if !slices.ContainsFunc(testsIn(t, folder), selection.MatchString) {
		t.Errorf("%s: %q selects no test", place, command)
	}
}
