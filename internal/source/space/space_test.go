package space

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A fakeStore takes for each container the time that its key says, as in "web 20ms".
type fakeStore struct {
	layer adapter.Layer

	mu    sync.Mutex
	busy  time.Duration
	calls map[string]int
}

func (s *fakeStore) Name() string                                     { return "docker" }
func (s *fakeStore) Key(id string, _ *workload.Target) (string, bool) { return id, true }

func (s *fakeStore) Inventory(context.Context) (adapter.Inventory, error) {
	return adapter.Inventory{Roots: []string{s.layer.Root}}, nil
}

func (s *fakeStore) Measure(ctx context.Context, key string) (adapter.Layer, error) {
	name, takes, _ := strings.Cut(key, " ")
	duration, _ := time.ParseDuration(takes)
	began := time.Now()
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy += time.Since(began)
	s.calls[name]++
	layer := s.layer
	layer.Bytes, layer.Time = procfs.Some[uint64](30), time.Now()
	return layer, errors.Join(ctx.Err(), map[string]error{"gone": fs.ErrNotExist, "broken": errors.New("status 500")}[name])
}

// run takes a step every 15 s for that long, and returns the sizes at the last.
func run(t *testing.T, config adapter.Config, store *fakeStore, length time.Duration, keys ...string) (sizes workload.Sizes) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		config.DiskBudget, store.calls = 0.01, map[string]int{}
		m := NewMeter(adapter.NewEnv(config))
		go m.Run(t.Context())
		var containers []Container
		for _, key := range keys {
			containers = append(containers, Container{Store: store, Key: key})
		}
		for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(15 * time.Second) {
			sizes = m.Sizes([]adapter.Store{store}, containers)
		}
	})
	return sizes
}

func TestMeasurementsKeepToTheBudgetAndToOnceAMinute(t *testing.T) {
	const length = 2 * time.Hour
	idle := &fakeStore{}
	run(t, adapter.Config{}, idle, length, "web 1ms")
	if calls := idle.calls["web"]; calls < 115 || calls > 121 {
		t.Errorf("one quick container is measured %d times in two hours", calls)
	}

	var keys []string
	for i := range 100 {
		keys = append(keys, fmt.Sprint(i, " 200ms"))
	}
	busy := &fakeStore{}
	sizes := run(t, adapter.Config{}, busy, length, keys...)
	if busy.busy > length/100 || sizes.Footprints[99] == nil {
		t.Errorf("the daemon was busy for %v, and the last container has %v", busy.busy, sizes.Footprints[99])
	}
}

func TestALargeLayerDelaysNoOthersFirstSize(t *testing.T) {
	keys := []string{"huge 40s", "large 2500ms", "vast 30s"}
	for i := range 37 {
		keys = append(keys, fmt.Sprint(i, " 300ms"))
	}
	for i, footprint := range run(t, adapter.Config{}, &fakeStore{}, 3*time.Minute, keys...).Footprints {
		if footprint == nil {
			t.Errorf("%q has no size after three minutes", keys[i])
		}
	}
}

func TestEndlessNewContainersKeepToTheBudget(t *testing.T) {
	const length = 24 * time.Hour
	store := &fakeStore{calls: map[string]int{}}
	synctest.Test(t, func(t *testing.T) {
		m := NewMeter(adapter.NewEnv(adapter.Config{DiskBudget: 0.01}))
		go m.Run(t.Context())
		for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(15 * time.Second) {
			m.Sizes(nil, []Container{{Store: store, Key: "job 2s", Created: time.Now().Unix()}})
		}
	})
	if share := length / 200; store.busy < share || store.busy > share+quickBurst+quickTimeout {
		t.Errorf("the daemon was busy for %v of a day", store.busy)
	}
}

func TestASlowOrFailingContainerCostsOnlyItsOwnSize(t *testing.T) {
	store := &fakeStore{}
	sizes := run(t, adapter.Config{}, store, time.Hour, "huge 4m", "gone 1ms", "broken 1ms", "hung 100h", "web 1ms")
	var measured []bool
	for _, f := range sizes.Footprints {
		measured = append(measured, f != nil)
	}
	if got := fmt.Sprint(measured); got != "[true false false false true]" || store.calls["web"] < 35 {
		t.Errorf("measured: %s, and the quick one %d times in an hour", got, store.calls["web"])
	}
	if len(sizes.Gaps) != 1 || sizes.Gaps[0].Reason != "docker did not give a size: status 500" {
		t.Errorf("the gaps are %v", sizes.Gaps)
	}
}

// newHost returns the config of a host with these files, whose /var/lib is a mount with that device number.
func newHost(t *testing.T, device func(actual uint64) uint64, files map[string]string) adapter.Config {
	t.Helper()
	root := t.TempDir()
	var stat unix.Stat_t
	if err := unix.Stat(root, &stat); err != nil {
		t.Fatal(err)
	}
	files["/proc/1/mountinfo"] = fmt.Sprintf("1 0 9:9 / / rw - ext4 /dev/root rw\n2 1 %d:%d / /var/lib rw - xfs /dev/data rw\n3 1 9:8 / /var/lib/dock rw - xfs /dev/other rw\n",
		unix.Major(device(stat.Dev)), unix.Minor(device(stat.Dev)))
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(root+name), 0o755), os.WriteFile(root+name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return adapter.Config{RootFS: root, Paths: procfs.Paths{Proc: root + "/proc"}, NodeFileSystems: true}
}

func TestLogsAndTheStoragesFileSystem(t *testing.T) {
	const log = "/var/lib/docker/c/0.log"
	files := map[string]string{log: "12345", log + ".1.gz": "123", "/var/lib/docker/c/0.logger": "1", "/var/lib/docker/c/1.log": "1"}
	layer := adapter.Layer{Root: "/var/lib/docker", LogFile: log}
	sizes := run(t, newHost(t, func(actual uint64) uint64 { return actual }, files), &fakeStore{layer: layer}, time.Minute, "web 1ms")
	if f := sizes.Footprints[0]; f.Log != procfs.Some[uint64](8) || f.Storage == nil || f.Storage.Device != "/dev/data" || f.Storage.Size == 0 {
		t.Errorf("the footprint is %+v, on %+v", f, f.Storage)
	}
	if len(sizes.Storages) != 1 || len(sizes.FileSystems) != 1 || len(sizes.Gaps) > 0 {
		t.Errorf("got %+v and the gaps %v", sizes.Space, sizes.Gaps)
	}

	// In a container, the folder can be the container's own. And a user's daemon can name anyone's file.
	layer.LogOwner = procfs.Some(uint32(os.Getuid() + 1))
	sizes = run(t, newHost(t, func(actual uint64) uint64 { return actual + 1 }, files), &fakeStore{layer: layer}, time.Minute, "web 1ms")
	if f := sizes.Footprints[0]; f.Log.OK || f.Storage != nil || !f.Layer.OK || len(sizes.Storages)+len(sizes.FileSystems) > 0 {
		t.Errorf("the footprint is %+v, beside %+v", f, sizes.Space)
	}
	if len(sizes.Gaps) != 1 || !strings.Contains(sizes.Gaps[0].Reason, "not the host's") {
		t.Errorf("the gaps are %v", sizes.Gaps)
	}
}

func TestStorageInAFolderThatOnlyRootMayEnter(t *testing.T) {
	const closed = "/var/lib/containerd"
	config := newHost(t, func(actual uint64) uint64 { return actual }, map[string]string{closed + "/overlayfs/layer": ""})
	if err := errors.Join(os.Chmod(filepath.Dir(config.RootFS), 0o755), os.Chmod(config.RootFS+closed, 0)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Chmod(config.RootFS+closed, 0o700) })
	measured := make(chan workload.FileSystem)
	go func() {
		runtime.LockOSThread()   // The thread ends with the goroutine.
		_ = unix.Setfsuid(65534) // Any user but root is shut out already.
		found, err := (&Meter{env: &adapter.Env{Config: config}}).statFileSystem(t.Context(), closed+"/overlayfs")
		if err != nil {
			t.Error(err)
		}
		measured <- found
	}()
	if found := <-measured; found.Device != "/dev/data" || found.Size == 0 {
		t.Errorf("got %+v", found)
	}
}

func TestALogBehindALinkOnTheHostItself(t *testing.T) {
	config := newHost(t, func(actual uint64) uint64 { return actual }, map[string]string{"/pods/0.log": "12345"})
	link := config.RootFS + "/web.log"
	if err := os.Symlink(config.RootFS+"/pods/0.log", link); err != nil {
		t.Fatal(err)
	}
	config.RootFS = "/"
	sizes := run(t, config, &fakeStore{layer: adapter.Layer{LogFile: link}}, time.Minute, "web 1ms")
	if log := sizes.Footprints[0].Log; log != procfs.Some[uint64](5) {
		t.Errorf("the log has %+v bytes, want 5", log)
	}
}
