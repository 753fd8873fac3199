package runs

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/workload/internal/saved"
)

// Each NAME.jsonl.gz is what --debug.record-facts wrote on a real node. NAME.txt has a line for each app and cause, with
// how often that has truly happened. Only the apps that it names are compared.
func TestRecordingsGiveTheTrueCauses(t *testing.T) {
	files, _ := filepath.Glob("testdata/recordings/*.jsonl.gz")
	if len(files) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, file := range files {
		truth, err := os.ReadFile(strings.TrimSuffix(file, ".jsonl.gz") + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprint(filepath.Base(file), "/restarts=", restarts), func(t *testing.T) {
				var got strings.Builder
				for _, c := range replay(t, file, restarts) {
					for _, exits := range c.Causes {
						if strings.Contains("\n"+string(truth), "\n"+c.Appname+" ") {
							fmt.Fprintln(&got, c.Appname, exits.Cause, exits.Count)
						}
					}
				}
				if got.String() != string(truth) {
					t.Errorf("got\n%swant\n%s", &got, truth)
				}
			})
		}
	}
}

// replay returns the counters at the end. With restarts, the exporter is killed after each step.
func replay(t *testing.T, file string, restarts bool) []Counters {
	compressed, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer compressed.Close()
	lines, err := gzip.NewReader(compressed)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, stored: saved.Records{}}
	r.open()
	for decoder := json.NewDecoder(lines); ; {
		var step Step
		if err := decoder.Decode(&step); errors.Is(err, io.EOF) {
			return r.counters
		} else if err != nil {
			t.Fatal(err)
		}
		r.take(&step)
		if restarts {
			r.open()
		}
	}
}
