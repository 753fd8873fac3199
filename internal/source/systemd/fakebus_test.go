package systemd_test

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/internal/source/systemd"
)

const (
	systemdOwner = ":1.1"
	prefix       = "org.freedesktop.systemd1."
)

// properties are a unit's, of both its interfaces.
type properties map[string]any

type job struct {
	ID   uint32
	Path dbus.ObjectPath
}

type manner int

const (
	answers manner = iota
	hangs
	hangsUp
	// hangsAtAnExit leaves the question for a run's figures unanswered.
	hangsAtAnExit
	// hangsUpAfterTheList tells of a change when it is first asked about a unit, and then hangs up.
	hangsUpAfterTheList
	denies
	lacksSystemd
)

// A fakeBus is a system bus and the systemd behind it, for one client at a time.
type fakeBus struct {
	mu                           sync.Mutex
	client                       net.Conn
	manner                       manner
	units                        map[string]properties
	requests, questionsAboutRuns int
	// clock is the time of the latest change, in microseconds.
	clock uint64
}

func serveBus(n *sourcetest.Node) *fakeBus {
	b := &fakeBus{units: map[string]properties{}}
	listener := n.Listen(n.Setting(systemd.Socket))
	n.TB.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			b.do(func() { b.client = client })
			b.serve(client)
		}
	}()
	return b
}

func (b *fakeBus) do(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

func (b *fakeBus) serve(client net.Conn) {
	defer client.Close()
	in := bufio.NewReader(client)
	for _, answer := range []string{"REJECTED EXTERNAL\r\n", "OK 0123\r\n", ""} {
		_, _ = in.ReadString('\n')
		_, _ = io.WriteString(client, answer)
	}
	for {
		call, err := dbus.DecodeMessage(in)
		if err != nil {
			return
		}
		b.do(func() { b.reply(call) })
	}
}

func (b *fakeBus) reply(call *dbus.Message) {
	b.requests++
	if slices.Contains(call.Body, "MemoryPeak") {
		b.questionsAboutRuns++
	}
	headers := map[dbus.HeaderField]any{dbus.FieldReplySerial: call.Serial()}
	switch body, failure := b.answer(call); {
	case b.manner == hangs, b.manner == hangsAtAnExit && slices.Contains(call.Body, "MemoryPeak"):
	case b.manner == hangsUp:
		_ = b.client.Close()
	case b.manner == hangsUpAfterTheList && call.Headers[dbus.FieldMember].Value() == "Get":
		for name, unit := range b.units {
			b.announce(systemdOwner, name, unit)
		}
		_ = b.client.Close()
	case failure != "":
		headers[dbus.FieldErrorName] = "org.freedesktop.DBus.Error." + failure
		b.send(dbus.TypeError, headers, failure)
	default:
		b.send(dbus.TypeMethodReply, headers, body...)
	}
}

func (b *fakeBus) answer(call *dbus.Message) (body []any, failure string) {
	switch member := call.Headers[dbus.FieldMember].Value(); {
	case member == "Hello":
		return []any{":1.9"}, ""
	case member == "GetNameOwner" && b.manner == lacksSystemd:
		return nil, "NameHasNoOwner"
	case member == "GetNameOwner":
		return []any{systemdOwner}, ""
	case member == "Subscribe" && b.manner == denies:
		return nil, "AccessDenied"
	case member == "ListUnitsByPatterns":
		return []any{b.list(call.Body[0].([]string), call.Body[1].([]string))}, ""
	case member == "Get":
		for name, unit := range b.units {
			path, value := call.Headers[dbus.FieldPath].Value(), unit[call.Body[1].(string)]
			if value != nil && (path == systemd.PathOf(name) || path == systemd.PathOf(hex.EncodeToString(unit["InvocationID"].([]byte)))) {
				return []any{dbus.MakeVariant(value)}, ""
			}
		}
		return nil, "UnknownObject"
	}
	return nil, ""
}

type row struct {
	Name, Description, Load, Active, Sub, Following string
	Path                                            dbus.ObjectPath
	JobID                                           uint32
	JobType                                         string
	JobPath                                         dbus.ObjectPath
}

func (b *fakeBus) list(states, patterns []string) (rows []row) {
	for name, unit := range b.units {
		if len(states) > 0 && unit["ActiveState"] != states[0] || len(patterns) > 0 && !strings.HasSuffix(name, patterns[0][1:]) {
			continue
		}
		rows = append(rows, row{Name: name, Active: unit["ActiveState"].(string), Sub: unit["SubState"].(string), Path: systemd.PathOf(name), JobPath: "/"})
	}
	return rows
}

func (b *fakeBus) send(kind dbus.Type, headers map[dbus.HeaderField]any, body ...any) {
	message := &dbus.Message{Type: kind, Headers: map[dbus.HeaderField]dbus.Variant{}, Body: body}
	if len(body) > 0 {
		headers[dbus.FieldSignature] = dbus.SignatureOf(body...)
	}
	for field, value := range headers {
		message.Headers[field] = dbus.MakeVariant(value)
	}
	if b.client != nil {
		_ = message.EncodeTo(b.client, binary.LittleEndian) // The client may have left.
	}
}

func (b *fakeBus) signal(sender string, path dbus.ObjectPath, name string, body ...any) {
	dot := strings.LastIndexByte(name, '.')
	b.send(dbus.TypeSignal, map[dbus.HeaderField]any{
		dbus.FieldSender: sender, dbus.FieldPath: path, dbus.FieldInterface: name[:dot], dbus.FieldMember: name[dot+1:],
	}, body...)
}

func (b *fakeBus) managerSays(member string, body ...any) {
	b.do(func() { b.signal(systemdOwner, "/org/freedesktop/systemd1", prefix+"Manager."+member, body...) })
}

func (b *fakeBus) announce(sender, name string, unit properties) {
	changed := map[string]dbus.Variant{}
	for key, value := range unit {
		changed[key] = dbus.MakeVariant(value)
	}
	for _, kind := range []string{map[bool]string{false: "Service", true: "Timer"}[strings.HasSuffix(name, ".timer")], "Unit"} {
		b.signal(sender, systemd.PathOf(name), "org.freedesktop.DBus.Properties.PropertiesChanged", prefix+kind, changed, []string{})
	}
}

// A step is a state, as "active/running", and what else changes with it.
type step struct {
	state   string
	changes properties
}

var (
	start   = step{"active/running", properties{"Result": "success", "ExecMainCode": int32(0), "ExecMainStatus": int32(0), "Job": job{0, "/"}}}
	stopJob = properties{"Job": job{77, "/job/77"}}
)

func exits(state, result string, status int32) step {
	return step{state, properties{"Result": result, "ExecMainCode": int32(1), "ExecMainStatus": status}}
}

func dies(state, result string, signal int32) step {
	return step{state, properties{"Result": result, "ExecMainCode": int32(2), "ExecMainStatus": signal}}
}

func (s step) with(more properties) step {
	s.changes = maps.Collect(maps.All(s.changes))
	maps.Copy(s.changes, more)
	return s
}

func (b *fakeBus) tick() uint64 {
	b.clock = max(b.clock+1, uint64(time.Now().UnixMicro()))
	return b.clock
}

// play takes a unit through some steps, before it answers any question. A step with no state is no change of state.
func (b *fakeBus) play(name string, steps ...step) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.units[name] == nil {
		b.units[name] = properties{
			"Slice": "system.slice", "Type": "simple", "UnitFileState": "enabled", "Delegate": false, "NRestarts": uint32(0), "InvocationID": []byte{},
			"ActiveState": "inactive", "SubState": "dead", "NotifyAccess": "none", "RuntimeMaxUSec": uint64(math.MaxUint64),
		}
	}
	unit := b.units[name]
	for _, s := range steps {
		switch code := s.changes["ExecMainCode"]; {
		case code == int32(0):
			maps.Copy(unit, properties{"InvocationID": fmt.Appendf(nil, "%016d", b.tick()), "ConditionTimestamp": b.tick(), "ConditionResult": true})
			maps.Copy(unit, properties{"MainPID": uint32(9), "ExecMainStartTimestamp": b.tick(), "ExecMainExitTimestamp": uint64(0)})
		case code != nil:
			maps.Copy(unit, properties{"MainPID": uint32(0), "ExecMainExitTimestamp": b.tick()})
		}
		maps.Copy(unit, s.changes)
		b.announce(systemdOwner, name, unit) // systemd sends what has changed so far, before it changes the state.
		if s.state != "" {
			b.enter(unit, s.state)
			b.announce(systemdOwner, name, unit)
		}
	}
}

func (b *fakeBus) enter(unit properties, state string) {
	isIn := func(states ...any) bool { return slices.Contains(states, unit["ActiveState"]) }
	wasDown, wasActive, now := isIn("inactive", "failed"), isIn("active"), b.tick()
	unit["ActiveState"], unit["SubState"], _ = strings.Cut(state, "/")
	down, active := isIn("inactive", "failed"), isIn("active")
	for name, happens := range map[string]bool{
		"StateChange": true, "InactiveExit": wasDown && !down, "InactiveEnter": down && !wasDown, "ActiveEnter": active && !wasActive, "ActiveExit": wasActive && !active,
	} {
		if happens {
			unit[name+"Timestamp"] = now
		}
	}
	if down {
		unit["MainPID"], unit["Job"] = uint32(0), job{0, "/"}
	}
}

func (b *fakeBus) now() (now uint64) {
	b.do(func() { now = b.tick() })
	return now
}

func (b *fakeBus) timeOf(name, property string) (at time.Time) {
	b.do(func() { at = time.UnixMicro(int64(b.units[name][property].(uint64))).UTC() })
	return at
}
