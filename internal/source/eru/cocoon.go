package eru

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Cocoon follows the daemon that supervises Eru's VMs. It claims nothing: it says which of them are down.
var Cocoon = adapter.Runtime{
	Name: "cocoon", Orchestrators: []string{Orchestrator}, Settings: []*adapter.Setting{CocoonSocket},
	New: func(e *adapter.Env) adapter.Adapter {
		d := cocoonOf(e).daemon
		return adapter.Adapter{Clients: d.Clients(), Status: func() workload.SourceStatus { return d.Status(false) }}
	},
}

type cocoon struct {
	env    *adapter.Env
	daemon *daemon.Daemon

	mu sync.Mutex
	// running is by Eru id, and nil while the daemon does not answer.
	running map[string]bool
	deleted daemon.Recent[bool]
}

var cocoonOf = adapter.OncePerEnv(func(e *adapter.Env) *cocoon {
	c := &cocoon{env: e}
	c.daemon = daemon.New(e, "cocoon", e.Settings.Get(CocoonSocket), c.session)
	return c
})

// stopped is false for a VM that the daemon has said nothing of, which leaves the word to its cgroup.
func (c *cocoon) stopped(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if running, listed := c.running[id]; listed {
		return !running
	}
	deleted, _ := c.deleted.Get(id)
	return deleted
}

// session needs the event stream alone, which opens with the full list.
func (c *cocoon) session(ctx context.Context) error {
	defer c.reset(nil)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(c.env.RequestTimeout, func() { cancel(errors.New("no list of VMs in time")) })
	defer deadline.Stop()

	stream, err := c.daemon.Get(ctx, "/v1/events")
	if err != nil {
		return err
	}
	defer stream.Body.Close()
	return daemon.StreamError(c.read(stream.Body, func() {
		deadline.Stop()
		c.daemon.SetUp()
	}))
}

type cocoonVM struct {
	Name, State string
	Live        bool
}

func (vm cocoonVM) runs() bool {
	return vm.State == "running" && vm.Live
}

func (c *cocoon) read(stream io.Reader, synced func()) error {
	return readServerSentEvents(stream, func(name string, data []byte) error {
		if name != "sync" && name != "change" {
			return nil
		}
		var message struct {
			VMs  []cocoonVM
			Type string
			VM   cocoonVM
		}
		if err := json.Unmarshal(data, &message); err != nil {
			return err
		}
		if name == "change" {
			return c.change(message.VM, message.Type == "DELETED")
		}
		running := make(map[string]bool, len(message.VMs))
		for _, vm := range message.VMs {
			running[vm.Name] = vm.runs()
		}
		c.reset(running)
		synced()
		return nil
	})
}

func (c *cocoon) reset(running map[string]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running, c.deleted = running, daemon.Recent[bool]{}
}

func (c *cocoon) change(vm cocoonVM, deleted bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.running == nil:
		return errors.New("a change came before the list of VMs")
	case len(vm.Name) > limits.MaxNameBytes:
		return limits.ErrNamesTooLong
	case deleted:
		delete(c.running, vm.Name)
		c.deleted.Put(vm.Name, true)
	case len(c.running) >= limits.MaxContainers:
		return limits.ErrTooManyContainers
	default:
		c.running[vm.Name] = vm.runs()
	}
	return nil
}

// readServerSentEvents calls handle for each event of a text/event-stream. It returns io.EOF at the end.
func readServerSentEvents(stream io.Reader, handle func(name string, data []byte) error) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, limits.MaxMessageBytes)
	tooLarge := fmt.Errorf("an event is %w", limits.ErrTooLarge)
	var name string
	var data []byte
	for lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(lines.Bytes()) == 0:
			if len(data) > 0 {
				if err := handle(name, data); err != nil {
					return err
				}
			}
			name, data = "", nil
		case string(field) == "event":
			name = string(value)
		case string(field) == "data":
			data = append(append(data, value...), '\n')
			if len(data) > limits.MaxMessageBytes {
				return tooLarge
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLarge
	}
	return cmp.Or(lines.Err(), io.EOF)
}
