package state

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/workload"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type starts int

// Discover tells of one start for each of that many apps.
func (s starts) Discover() (d workload.Discovery) {
	for i := range int(s) {
		d.Events = append(d.Events, workload.Event{Kind: workload.Started, ID: fmt.Sprint(i), App: workload.App{Appname: fmt.Sprint(i)}})
	}
	return d
}

// open makes a node beside path, and restores a sampler of it.
func open(t *testing.T, path string, source starts) (*File, *bytes.Buffer) {
	t.Helper()
	node := simnode.New(filepath.Dir(path)+"/../node", func(err error) { must(t, err) })
	sampler, err := workload.NewSampler(workload.Config{
		Paths: node.Paths(), Source: source, Step: time.Second, Signals: []workload.Signal{workload.LifecycleSignal}, LifecycleRetention: time.Hour,
	})
	must(t, err)
	logged := &bytes.Buffer{}
	return Open(path, sampler, log.NewLogfmtLogger(logged)), logged
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func warnedOnce(t *testing.T, logged *bytes.Buffer, about string) {
	t.Helper()
	if text := logged.String(); strings.Count(text, "level=warn") != 1 || !strings.Contains(text, about) {
		t.Errorf("want one warning with %q, got:\n%s", about, text)
	}
}

func TestCountersAreSavedEveryMinuteAndComeBack(t *testing.T) {
	path := t.TempDir() + "/state.json"
	synctest.Test(t, func(t *testing.T) {
		f, _ := open(t, path, 1)
		f.sampler.Step()
		f.sampler.Step()
		ctx, cancel := context.WithTimeout(t.Context(), 61*time.Second)
		defer cancel()
		f.Run(ctx)

		info, err := os.Stat(path)
		must(t, err)
		f, logged := open(t, path, 0)
		if apps := f.sampler.Step().Apps; len(apps) != 2 || apps[1].Starts.Value != 1 || logged.Len() > 0 || info.Mode() != 0o600 {
			t.Errorf("got %+v from a file of mode %v, and logged %q", apps, info.Mode(), logged)
		}
	})
}

func TestAStepIsSavedOnlyIfItChangedACounter(t *testing.T) {
	path := t.TempDir() + "/state.json"
	synctest.Test(t, func(t *testing.T) {
		f, _ := open(t, path, 1)
		go f.Run(t.Context())
		saves := func(snapshot *workload.Snapshot) bool {
			f.Offer(snapshot)
			synctest.Wait()
			return os.Remove(path) == nil
		}
		saves(f.sampler.Step())
		if started := f.sampler.Step(); !saves(started) || saves(started) {
			t.Error("want one save for a start, and none for a step without one")
		}
	})
}

func TestDamagedFilesAreAllKept(t *testing.T) {
	path := t.TempDir() + "/state.json"
	for _, damage := range []string{`{"version":1,"workl`, ""} {
		must(t, os.WriteFile(path, []byte(damage), 0o600))
		f, logged := open(t, path, 0)
		f.Save()
		warnedOnce(t, logged, "moved aside")
	}
	holds(t, path+".damaged", `{"version":1,"workl`)
	holds(t, path+".damaged.2", "")
	if _, logged := open(t, path, 0); logged.Len() > 0 {
		t.Errorf("the new file does not open: %s", logged)
	}
}

func TestANewerFileIsLeftUntouched(t *testing.T) {
	path := t.TempDir() + "/state.json"
	must(t, os.WriteFile(path, []byte(`{"version":999}`), 0o600))
	f, logged := open(t, path, 0)
	f.Save()
	holds(t, path, `{"version":999}`)
	warnedOnce(t, logged, "version 999")
}

func TestWhatIsNoFileIsLeftUntouched(t *testing.T) {
	path := t.TempDir() + "/fifo"
	must(t, unix.Mkfifo(path, 0o600))
	f, logged := open(t, path, 0)
	f.Save()
	warnedOnce(t, logged, "not a regular file")
	if info, err := os.Stat(path); err != nil || info.Mode().Type() != os.ModeNamedPipe {
		t.Errorf("it has been replaced: %v", err)
	}
}

func TestAFullDiskKeepsTheOldFile(t *testing.T) {
	path := t.TempDir() + "/state.json"
	f, logged := open(t, path, 100)
	f.Save()
	old, err := os.ReadFile(path)
	must(t, err)
	f.sampler.Step()
	f.sampler.Step()

	// A limit on the size of files makes a write fail half way, as a full disk does.
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1000, Max: limit.Max}))
	f.Save()
	f.Save()
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
	holds(t, path, string(old))
	warnedOnce(t, logged, "Cannot save")

	f.Save()
	if f, _ := open(t, path, 0); len(f.sampler.Step().Apps) != 101 {
		t.Error("saving did not resume")
	}
	if !strings.Contains(logged.String(), "saved again") {
		t.Errorf("the end of the failures is not logged: %s", logged)
	}
}

func TestAKillInTheMiddleOfASaveLeavesAFileThatOpens(t *testing.T) {
	const variable, apps = "STATE_TEST_SAVE_FOREVER", 300
	if path := os.Getenv(variable); path != "" {
		f, _ := open(t, path, apps)
		f.sampler.Step()
		f.sampler.Step()
		f.Save()
		data, err := os.ReadFile(path)
		must(t, err)
		fmt.Println("saved")
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
			must(t, replace(path, data))
		}
	}
	path := t.TempDir() + "/state.json"
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		saver := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		saver.Env = append(os.Environ(), variable+"="+path)
		out, err := saver.StdoutPipe()
		must(t, err)
		must(t, saver.Start())
		_, err = bufio.NewReader(out).ReadString('\n')
		must(t, err)
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
		must(t, saver.Process.Kill())
		if saver.Wait() == nil {
			t.Fatal("the saver ended by itself")
		}
		if f, logged := open(t, path, 0); len(f.sampler.Step().Apps) != apps+1 || logged.Len() > 0 {
			t.Fatalf("the file does not open whole: %s", logged)
		}
	}
}
