package web

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// maxUnsentBytes bounds what the kernel queues for a client that does not read. Left alone it queues megabytes, and
// charges them to the exporter's memory limit. What is on its way does not count, so a long link is no slower.
const maxUnsentBytes = 64 << 10

// A socket is a client's connection, below any TLS. Closing TLS itself writes to the peer, which may not be reading.
type socket struct{ net.Conn }

func newSocket(conn net.Conn) socket {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return socket{conn}
}

type socketKey struct{}

// withSocket is an http.Server's ConnContext. The options fail on sockets other than TCP's, which do without them.
func withSocket(ctx context.Context, conn net.Conn) context.Context {
	s := newSocket(conn)
	s.control(func(fd int) {
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsentBytes)
		// The end of a reply stays in the kernel after the socket is closed, for minutes if nobody takes it.
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(stallTimeout.Milliseconds()))
	})
	return context.WithValue(ctx, socketKey{}, s)
}

// socketOf returns the zero socket for a request that came by no connection.
func socketOf(r *http.Request) socket {
	s, _ := r.Context().Value(socketKey{}).(socket)
	return s
}

// hasUnread reports whether the client has sent something that the server has not yet had the time to read.
func (s socket) hasUnread() bool {
	unread := 0
	s.control(func(fd int) { unread, _ = unix.IoctlGetInt(fd, unix.SIOCINQ) })
	return unread > 0
}

// silenceInBacklog is how long the client of a new connection has been connected, if it has sent nothing yet.
// Counting that in gets a scraper past a backlog of silent clients in one silenceTimeout, however long it is.
func (s socket) silenceInBacklog() (silence time.Duration) {
	s.control(func(fd int) {
		if info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil && info.Bytes_received == 0 {
			silence = time.Duration(info.Last_data_recv) * time.Millisecond
		}
	})
	return silence
}

// reset ends the connection with an error at the client. An orderly close is how a whole reply ends in HTTP/1.0.
func (s socket) reset() {
	if s.Conn == nil {
		return
	}
	s.control(func(fd int) { _ = unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}) })
	_ = s.Close()
}

// control does nothing for a socket that is closed.
func (s socket) control(use func(fd int)) {
	if conn, ok := s.Conn.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { use(int(fd)) })
		}
	}
}
