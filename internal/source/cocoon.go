package source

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

	"github.com/workloadexporter/workload_exporter/workload"
)

// cocoon follows the daemon that supervises Eru's VMs. It claims nothing: it says which of them are down.
type cocoon struct {
	daemon *daemon

	mu sync.Mutex
	// running is by Eru id, and nil while the daemon does not answer.
	running map[string]bool
	deleted recent[bool]
}

func newCocoon(e *env) *cocoon {
	c := &cocoon{}
	c.daemon = newDaemon(e, "cocoon", e.CocoonSocket, c.session)
	return c
}

func (*cocoon) match(*cgroup) *claim            { return nil }
func (c *cocoon) connection() *daemon           { return c.daemon }
func (c *cocoon) status() workload.SourceStatus { return c.daemon.status(false) }

// stopped is false for a VM that the daemon has said nothing of, which leaves the word to its cgroup.
func (c *cocoon) stopped(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if running, listed := c.running[id]; listed {
		return !running
	}
	deleted, _ := c.deleted.get(id)
	return deleted
}

// session needs the event stream alone, which opens with the full list.
func (c *cocoon) session(ctx context.Context) error {
	defer c.reset(nil)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(c.daemon.env.requestTimeout, func() { cancel(errors.New("no list of VMs in time")) })
	defer deadline.Stop()

	stream, err := c.daemon.get(ctx, "/v1/events")
	if err != nil {
		return err
	}
	defer stream.Body.Close()
	return streamError(c.read(stream.Body, func() {
		deadline.Stop()
		c.daemon.setUp()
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
	c.running, c.deleted = running, recent[bool]{}
}

func (c *cocoon) change(vm cocoonVM, deleted bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.running == nil:
		return errors.New("a change came before the list of VMs")
	case len(vm.Name) > maxNameBytes:
		return errNamesTooLong
	case deleted:
		delete(c.running, vm.Name)
		c.deleted.put(vm.Name, true)
	case len(c.running) >= maxContainers:
		return errTooManyContainers
	default:
		c.running[vm.Name] = vm.runs()
	}
	return nil
}

// readServerSentEvents calls handle for each event of a text/event-stream. It returns io.EOF at the end.
func readServerSentEvents(stream io.Reader, handle func(name string, data []byte) error) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessageBytes)
	tooLarge := fmt.Errorf("an event is %w", errTooLarge)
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
			if data = append(append(data, value...), '\n'); len(data) > maxMessageBytes {
				return tooLarge
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLarge
	}
	return cmp.Or(lines.Err(), io.EOF)
}
