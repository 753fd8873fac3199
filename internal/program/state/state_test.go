package state

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-kit/log"
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/workload"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// opened is a File with what it had, and what it has logged.
type opened struct {
	*File
	records workload.Records
	logged  bytes.Buffer
}

func open(path string) *opened {
	o := &opened{}
	o.File = Open(path, func(records workload.Records, _ func(workload.Records)) error {
		o.records = maps.Clone(records)
		return nil
	}, log.NewLogfmtLogger(log.NewSyncWriter(&o.logged)))
	return o
}

// saveOnce opens the file, saves, and closes it.
func saveOnce(path string, changes workload.Records) *opened {
	o := open(path)
	o.Save(changes)
	o.Close()
	return o
}

// numbered are so many records of one value.
func numbered(count, value int) workload.Records {
	records := workload.Records{}
	for i := range count {
		records[strconv.Itoa(i)] = fmt.Appendf(nil, "%0200d", value)
	}
	return records
}

func holds(t *testing.T, path string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s has changed (%v)", path, err)
	}
}

func (o *opened) has(t *testing.T, want workload.Records) {
	t.Helper()
	if !maps.EqualFunc(o.records, want, bytes.Equal) || o.logged.Len() > 0 {
		t.Errorf("got %d records, want %d, and logged %q", len(o.records), len(want), &o.logged)
	}
}

func (o *opened) warnedOnce(t *testing.T, about string) {
	t.Helper()
	if text := o.logged.String(); strings.Count(text, "level=warn") != 1 || !strings.Contains(text, about) {
		t.Errorf("want one warning with %q, got:\n%s", about, text)
	}
}

func TestChangesComeBack(t *testing.T) {
	path := t.TempDir() + "/state"
	saveOnce(path, workload.Records{"a": {1}, "b": {2}, "never": nil})
	saveOnce(path, workload.Records{"a": nil, "c": {3}})
	saveOnce(path, nil).has(t, workload.Records{"b": {2}, "c": {3}})
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is %v (%v)", info, err)
	}
}

func TestAnOldFileIsMigratedInPlace(t *testing.T) {
	document, err := os.ReadFile("../../../workload/testdata/state-v2.json")
	must(t, err)
	path := t.TempDir() + "/state.json"
	must(t, os.WriteFile(path, document, 0o600))
	migrated := saveOnce(path, nil).records
	if len(migrated) < 5 {
		t.Fatalf("only %d records", len(migrated))
	}
	saveOnce(path, nil).has(t, migrated)
}

func TestDamagedFilesAreAllKept(t *testing.T) {
	path := t.TempDir() + "/state"
	saveOnce(path, numbered(300, 7))
	whole, err := os.ReadFile(path)
	must(t, err)
	zeroed := bytes.Clone(whole)
	clear(zeroed[2*os.Getpagesize():])
	for i, damaged := range [][]byte{
		[]byte(`{"version":1,"workl`), {}, whole[:100], whole[:os.Getpagesize()], whole[:3*os.Getpagesize()], whole[:10*os.Getpagesize()+17], zeroed,
		bytes.Replace(whole, []byte("0007"), []byte("0008"), 1),
	} {
		must(t, os.WriteFile(path, damaged, 0o600))
		saveOnce(path, numbered(1, 1)).warnedOnce(t, "moved aside")
		holds(t, strings.TrimSuffix(fmt.Sprint(path, ".damaged.", i+1), ".1"), damaged)
		saveOnce(path, nil).has(t, numbered(1, 1))
	}
}

func TestANewerFileIsLeftUntouched(t *testing.T) {
	document, database := t.TempDir()+"/state.json", t.TempDir()+"/state"
	must(t, os.WriteFile(document, []byte(`{"version":9}`), 0o600))
	db, err := openDatabase(database, false)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error {
		_, err := tx.CreateBucket([]byte("v9"))
		return err
	}))
	must(t, db.Close())
	for _, path := range []string{document, database} {
		before, err := os.ReadFile(path)
		must(t, err)
		saveOnce(path, numbered(1, 1)).warnedOnce(t, "version 9")
		holds(t, path, before)
	}
}

func TestAFileThatAnotherExporterUsesIsLeftUntouched(t *testing.T) {
	path := t.TempDir() + "/state"
	saveOnce(path, numbered(1, 1))
	first := open(path)
	first.Save(numbered(1, 2))
	saveOnce(path, numbered(1, 3)).warnedOnce(t, "another exporter")
	first.Close()
	saveOnce(path, nil).has(t, numbered(1, 2))
}

func TestWhatIsNoFileIsLeftUntouched(t *testing.T) {
	path := t.TempDir() + "/fifo"
	must(t, unix.Mkfifo(path, 0o600))
	saveOnce(path, numbered(1, 1)).warnedOnce(t, "not a regular file")
	if info, err := os.Stat(path); err != nil || info.Mode().Type() != os.ModeNamedPipe {
		t.Errorf("it has been replaced: %v", err)
	}
}

func TestWhatAFullDiskRefusesIsWrittenLater(t *testing.T) {
	path := t.TempDir() + "/state"
	saveOnce(path, numbered(1, 1))
	o := open(path)

	// A limit on the size of files makes a write fail half way, as a full disk does.
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 40_000, Max: limit.Max}))
	o.Save(numbered(1000, 2))
	o.Save(numbered(1, 2))
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
	o.Close()

	o.warnedOnce(t, "Cannot save")
	if !strings.Contains(o.logged.String(), "saved again") {
		t.Errorf("the end of the failures is not logged: %s", &o.logged)
	}
	saveOnce(path, nil).has(t, numbered(1000, 2))
}

func TestAKillInTheMiddleOfASaveLeavesAllOfItOrNone(t *testing.T) {
	const variable, count = "STATE_TEST_SAVE_FOREVER", 300
	if path := os.Getenv(variable); path != "" {
		saveOnce(path, numbered(count, 0))
		o := open(path)
		fmt.Println("saved")
		for i, deadline := 0, time.Now().Add(time.Minute); time.Now().Before(deadline); i++ {
			o.Save(numbered(count, i))
		}
	}
	path := t.TempDir() + "/state"
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		saver := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		saver.Env = append(os.Environ(), variable+"="+path)
		out, err := saver.StdoutPipe()
		must(t, err)
		must(t, saver.Start())
		_, err = bufio.NewReader(out).ReadString('\n')
		must(t, err)
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		must(t, saver.Process.Kill())
		if saver.Wait() == nil {
			t.Fatal("the saver ended by itself")
		}
		o := saveOnce(path, nil)
		value, err := strconv.Atoi(string(o.records["0"]))
		must(t, err)
		o.has(t, numbered(count, value))
	}
}
