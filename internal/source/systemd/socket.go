package systemd

import (
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A socket can tell whether anything is on its way, without asking the other end.
type socket struct {
	net.Conn
	lastRead atomic.Pointer[time.Time]
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.lastRead.Store(new(time.Now()))
	return n, err
}

// isQuiet also wants a moment of silence, since a bus that has a backlog hands it over piece by piece.
func (s *socket) isQuiet() bool {
	const silence = 100 * time.Millisecond
	conn, ok := s.Conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	unread := -1
	_ = raw.Control(func(fd uintptr) { unread, err = unix.IoctlGetInt(int(fd), unix.SIOCINQ) })
	return err == nil && unread == 0 && time.Since(*s.lastRead.Load()) >= silence
}
